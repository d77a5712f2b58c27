import { expect, test } from "vitest";
import { parseConfig } from "./config.ts";
import { withExtendedNames } from "./limits.ts";
import { warningsAbout } from "./warnings.ts";

test("a bound on what nothing has is warned of, and not refused", () => {
  const config = parseConfig(`
    pools: [{name: campus, type: matlab, capacity: 1}]
    holds: {mostHeld: {example.com/fpga: 1}}
    tenants:
      - name: vision
        namespaces: [vision]
        limit: {cpu: 1, nvidia.com/gpus: 8, berth.dev/matlab: 1}
        guaranteed: {berth.dev/ansys: 1}`);
  expect(warningsAbout(config, ["cpu", "nvidia.com/gpu"])).toEqual([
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
  expect(warningsAbout(resolved, ["nvidia.com/gpu"])).toEqual([
    "the guarantee of tenant vision names mig.deviceclass.resource.k8s.io/devices, which no node or pool has",
  ]);
});

test.for([
  [{ url: "http://check", tokenFile: "t" }, 1],
  [{ url: "https://check", tokenFile: "t" }, 0],
  [{ url: "http://127.0.0.1:9000", tokenFile: "t" }, 0],
  [{ url: "http://check" }, 0],
])("the prologue %j gives %i warnings", ([prologue, count]) => {
  expect(warningsAbout(parseConfig(JSON.stringify({ prologue })), [])).toHaveLength(count);
});
