import { expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";

const requesting = (requests: Record<string, string>) => ({
  containers: [{ name: "main", resources: { requests } }],
});

test("a request for a pool leaves the role, since no node offers it", () => {
  const { role, marks, gate } = translated(
    pod("pod", { spec: requesting({ cpu: "1", "berth.dev/qpu": "2" }) }),
  );
  expect(role.requests).toEqual({ cpu: 1000, pods: 1 });
  expect(marks!.pools).toEqual({ each: { qpu: 2 }, once: {}, require: {} });
  expect(gate).toBeUndefined();
});

test("a pod that asks for no units has no pool marks", () => {
  const annotations = { "berth.dev/required-topology": "rack" };
  expect(
    translated(pod("pod", { annotations, spec: requesting({ "berth.dev/qpu": "0" }) })).marks!.pools,
  ).toBeUndefined();
});

test("the gang's resources and attributes come from the owner too, unless the pod has its own", () => {
  const annotations = {
    "berth.dev/group-resources": "matlab=2, qpu = 1",
    "berth.dev/require-vendor": "ionq",
    "berth.dev/require-region": "eu",
  };
  const owner = { ...job("train", 2), metadata: { name: "train", annotations } };
  const own = pod("pod", { annotations: { "berth.dev/require-vendor": "iqm" } });
  expect(translated(ownedBy(owner, own), asOwner(owner)).marks!.pools).toEqual({
    each: {},
    once: { matlab: 2, qpu: 1 },
    require: { vendor: "iqm", region: "eu" },
  });
});
