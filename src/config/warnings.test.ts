import { expect, test } from "vitest";
import { nodeOf } from "../sim/job.ts";
import { parseConfig } from "./config.ts";
import { withExtendedNames } from "./limits.ts";
import { sharingWarnings, tokenWarnings } from "./warnings.ts";

const GPU = "nvidia.com/gpu";
const node = (name, labels = {}) => nodeOf(name, { cpu: 8000, [GPU]: 8 }, labels);
const FLAVORS = "flavors: [{name: h100, nodeSelector: {model: h100}}, {name: t4, nodeSelector: {model: t4}}]";
const NODES = [node("a", { model: "h100" }), node("b", { model: "t4" })];

test("a bound on what nothing has is warned of, and not refused", () => {
  const config = parseConfig(`
    pools: [{name: campus, type: matlab, capacity: 1}]
    holds: {mostHeld: {example.com/fpga: 1}}
    tenants:
      - name: vision
        namespaces: [vision]
        limit: {cpu: 1, nvidia.com/gpus: 8, berth.dev/matlab: 1}
        guaranteed: {berth.dev/ansys: 1}`);
  expect(sharingWarnings(config, NODES)).toEqual([
    "the limit of tenant vision names nvidia.com/gpus, which no node or pool has",
    "holds.mostHeld names example.com/fpga, which no node or pool has",
    "the guarantee of tenant vision names berth.dev/ansys, which no node or pool has",
  ]);
});

test("a bound on a class, in either spelling, is on what the class counts as", () => {
  const config = parseConfig(`
    tenants:
      - name: vision
        namespaces: [vision]
        limit: {gpu.nvidia.com.deviceclass.resource.k8s.io/devices: 2.5, nvidia.com/gpu: 8}
        guaranteed: {deviceclass.resource.kubernetes.io/mig: 1}`);
  const resolved = withExtendedNames(config, { "gpu.nvidia.com": "nvidia.com/gpu" });
  expect(resolved.tenants[0].limit).toEqual({ "nvidia.com/gpu": 2.5 });
  expect(sharingWarnings(resolved, NODES)).toEqual([
    "the guarantee of tenant vision names mig.deviceclass.resource.k8s.io/devices, which no node or pool has",
  ]);
});

test("a bound on a flavor is judged by that flavor's nodes, under its class's extended name", () => {
  const config = parseConfig(`${FLAVORS}
tenants:
  - name: a
    namespaces: [a]
    limit: {cpu@t4: 1, example.com/fpga@t4: 1}
    budget: {per: day, hours: {deviceclass.resource.kubernetes.io/gpu@h100: 5, memory@h100: 1Gi}}`);
  expect(sharingWarnings(withExtendedNames(config, { gpu: GPU }), NODES)).toEqual([
    "the limit of tenant a names example.com/fpga@t4, which no node or pool has",
    "the budget of tenant a names memory@h100, which no node or pool has",
  ]);
});

test("flavors that overlap are reported once for all their nodes, and so is one that is left with none", () => {
  const config = parseConfig(`
    flavors: [{name: h100, nodeSelector: {model: h100}}, {name: spot, nodeSelector: {spot: "yes"}}]
    holds: {mostHeld: {cpu@spot: 1}}`);
  const nodes = ["a", "b", "c"].map((name) => node(name, { model: "h100", spot: "yes" }));
  expect(sharingWarnings(config, nodes)).toEqual([
    "the flavors h100 and spot overlap on a and 2 other nodes; h100 is listed first, and wins",
    "no node has the flavor spot",
  ]);
});

const [H100, T4, MATLAB] = [`${GPU}@h100`, `${GPU}@t4`, "berth.dev/matlab"];
const ALL = "the guarantees of all tenants add up to";

test.for([
  [{ [H100]: 8 }, { [T4]: 8 }, {}, []],
  [{ [H100]: 6 }, { [H100]: 6, [GPU]: 8 }, {}, [`${ALL} 12 of ${H100}, but the cluster has 8`]],
  [{ [H100]: 8 }, { [GPU]: 9 }, {}, [`${ALL} 17 of ${GPU}, but the cluster has 16`]],
  [{ [MATLAB]: 2 }, { [MATLAB]: 2 }, {}, [`${ALL} 4 of ${MATLAB}, but the cluster has 3`]],
  [{ "berth.dev/qpu": 9 }, {}, {}, []],
  [{ cpu: 1 }, { cpu: 1 }, { guaranteed: { cpu: 17 } }, [`${ALL} 17 of cpu, but the cluster has 16`]],
  [{ [GPU]: 8 }, { [GPU]: 8 }, { guaranteed: { [GPU]: 16 } }, []],
  [
    { [H100]: 4 },
    { [T4]: 4 },
    { limit: { [GPU]: 6 } },
    [`the guarantees within tenant lab add up to 8 of ${GPU}, but its limit is 6`],
  ],
])("guarantees of %j and %j, under a parent with %j, give %j", ([one, other, terms, warnings]) => {
  const tenants = [one, other].map((guaranteed, i) => ({
    name: `t${i}`,
    parent: "lab",
    namespaces: [`t${i}`],
    guaranteed,
  }));
  const config = parseConfig(`${FLAVORS}
pools: [{name: campus, type: matlab, capacity: 4, headroom: 1}, {name: far, type: qpu, push: {ttl: 1m}}]
tenants: ${JSON.stringify([{ name: "lab", ...terms }, ...tenants])}`);
  expect(sharingWarnings(config, NODES)).toEqual(warnings);
});

test.for([
  [{ url: "http://check", tokenFile: "t" }, 1],
  [{ url: "https://check", tokenFile: "t" }, 0],
  [{ url: "http://127.0.0.1:9000", tokenFile: "t" }, 0],
  [{ url: "http://check" }, 0],
])("the prologue %j gives %i warnings", ([prologue, count]) => {
  expect(tokenWarnings(parseConfig(JSON.stringify({ prologue })))).toHaveLength(count);
});
