import { expect, test } from "vitest";
import { request } from "../../../test/support/devices.ts";
import { GPU, TestHub } from "../dispatch/test-hub.fixture.ts";

const named = (name) => `${name}.deviceclass.resource.k8s.io/devices`;
const state = (capacity, classes?) => ({ berth: { classes, nodes: [{ count: 2, capacity }] } });
const CLUSTERS = {
  plugin: state({ [GPU]: 8 }),
  extended: state({ [GPU]: 8 }, { gpu: GPU }),
  small: state({ [named("gpu")]: 2 }),
  mig: state({ [named("mig")]: 7 }),
};
const claiming = (request, more = {}) => ({
  resourceClaims: [{ name: "c", spec: { devices: { requests: [request] } }, ...more }],
});
const either = ["gpu", "mig"].map((name) => ({ name, deviceClassName: name, count: 4 }));

test.for<[string, object, string[]]>([
  ["one device", claiming(request()), ["extended", "small"]],
  ["four", claiming(request({ count: 4 })), ["extended"]],
  ["alternatives", claiming({ name: "r", firstAvailable: either }), ["extended", "mig"]],
  [
    "a share",
    { ...claiming(request({ capacity: { requests: { memory: "1Gi" } } })), count: 20 },
    ["extended", "small"],
  ],
  [
    "a shared claim",
    { ...claiming(request(), { resourceClaimName: "one" }), count: 20 },
    ["extended", "small"],
  ],
  ["an amount of a class", { requests: { [named("gpu")]: "4" } }, ["extended"]],
  ["an extended resource", { requests: { [GPU]: "4" } }, ["extended", "plugin"]],
])("a job that asks for %s suits the clusters with that class", ([, role, suited]) => {
  const hub = new TestHub(CLUSTERS);
  const verdicts = hub.verdicts(
    hub.submit({ shapes: [{ name: "s", roles: [{ count: 2, requests: {}, ...role }] }] }),
  );
  expect(
    Object.keys(verdicts)
      .filter((name) => !verdicts[name].startsWith("unfit"))
      .sort(),
  ).toEqual(suited);
});
