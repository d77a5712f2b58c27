import { claimFor, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { nodeOf } from "../../sim/job.ts";
import { cpus, GPU } from "./stage.fixture.ts";

export const NIC = "nic.deviceclass.resource.k8s.io/devices";
export const MODEL = "example.com/model";
export const ROOT = "example.com/root";
export const isModel = (model) => [`device.attributes["example.com"].model == "${model}"`];

export const node = (name, devices, counters?) =>
  withInventory(nodeOf(name, { cpu: 64_000 }), { devices, counters });
export const gpuNodes = (count, each, traits?) =>
  Array.from({ length: count }, (_, i) => node(`n${i}`, devicesIn(`n${i}`, GPU, each, traits)));
export const claim = (count, request = {}) =>
  claimFor("gpus", [{ name: "gpu", class: GPU, count, ...request }]);
export const asking = (...claims) => withClaims(cpus(1), ...claims);
export const mixed = (i) => ({ attributes: { [MODEL]: i < 2 ? "h100" : "t4" } });

export const allocated = (stage) =>
  [...stage.cluster.claims.all.values()].filter(({ allocation }) => allocation);
export const idsIn = (claims) =>
  claims
    .flatMap(({ allocation }) => allocation.devices.map(({ id }) => id.replace("example.com/", "")))
    .sort();
export const devicesOf = (stage, name) =>
  idsIn(allocated(stage).filter(({ uid }) => uid.startsWith(`${name}.`)));
const deviceOn = (pool, i) => ({ id: `example.com/${pool}/gpu-${i}`, request: "gpu", class: GPU, part: 1 });
export const foreignClaim = (stage, node, i, users = []) =>
  stage.cluster.claims.put({
    uid: "foreign",
    namespace: "other",
    name: "foreign",
    allocation: { devices: [deviceOn(node, i)] },
    node,
    users,
  });
