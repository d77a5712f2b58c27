import { expect, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { translated } from "../objects.fixture.ts";

const CHOOSE = "berth.dev/choose-backend";
const POLICY = "fluence.flux-framework.org/select-policy";
const PICKED = "fluence.flux-framework.org/backend";

const read = (annotations) =>
  translated(pod("pod", { annotations: { "berth.dev/group-resources": "qpu=1", ...annotations } }));

test.for([
  [{ [CHOOSE]: "soonest" }, { by: "soonest" }],
  [{ [CHOOSE]: "cheapest, 90m" }, { by: "cheapest", withinMs: 5_400_000 }],
  [{ [CHOOSE]: "cheapest", [POLICY]: "min-queue" }, { by: "cheapest" }],
  [{ [POLICY]: "online-only, min-queue, min-cost" }, { by: "soonest" }],
  [{ [POLICY]: "min-cost" }, { by: "cheapest" }],
  [{ [POLICY]: "require:min_qubits=50,min-cost" }, undefined],
])("%j chooses %j", ([annotations, choice]) => {
  const { marks, gate } = read(annotations);
  expect([marks.pools.choose, gate]).toEqual([choice, undefined]);
});

test.for(["", "fastest", "soonest,2h", "cheapest,", "cheapest,2", "cheapest,0s", "cheapest,1h,2h"])(
  "the choice %j holds the gang, and says what is allowed",
  (text) => {
    expect(read({ [CHOOSE]: text }).gate.message).toMatch(/choose-backend is .* must be soonest, cheapest/);
  },
);

test("the backend that Fluence's plugin has picked is required, and the one that a binding has written is not", () => {
  const picked = { [POLICY]: "max-qubits", [PICKED]: "garnet" };
  expect(read(picked).marks.pools.require).toEqual({ backend: "garnet" });
  expect(read({ ...picked, "berth.dev/backend": "garnet" }).marks.pools.require).toEqual({});
  expect(read({ [PICKED]: "garnet" }).marks.pools.require).toEqual({});
});
