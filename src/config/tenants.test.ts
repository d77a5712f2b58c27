import { expect, test } from "vitest";
import { DAY, HOUR } from "../core/base/duration.ts";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { loadConfig, parseConfig, settingsFrom } from "./config.ts";

const sharingIn = (text: string) => settingsFrom(parseConfig(text)).sharing;

test("nothing is shared until a tenant is listed, or the order is by fair share", () => {
  expect(sharingIn("usageHalfLife: 1h\ntenants:")).toBeUndefined();
  expect(sharingIn("order: fairshare")).toEqual({ tenants: [], fair: true, halfLifeMs: DAY });
});

test("a tenant's quantities, pools and time limits are read", () => {
  const sharing = sharingIn(`
    usageHalfLife: 7d
    pools: [{name: campus, type: matlab, capacity: 4}]
    tenants:
      - name: vision
        namespaces: [vision, vision-dev]
        weight: 2
        guaranteed: {nvidia.com/gpu: 8, cpu: 500m}
        limit: {nvidia.com/gpu: 8, memory: 1Ki, berth.dev/matlab: 2}
        defaultTimeLimit: 1h
        longestTimeLimit: 1d
      - {name: nlp, namespaces: [nlp]}`);
  expect(sharing).toEqual({
    fair: false,
    halfLifeMs: 7 * DAY,
    tenants: [
      {
        name: "vision",
        namespaces: ["vision", "vision-dev"],
        weight: 2,
        guaranteed: { "nvidia.com/gpu": 8, cpu: 500 },
        limit: { "nvidia.com/gpu": 8, memory: 1024, "berth.dev/matlab": 2 },
        defaultTimeLimitMs: HOUR,
        longestTimeLimitMs: DAY,
      },
      { name: "nlp", namespaces: ["nlp"], weight: 1, guaranteed: {}, limit: {} },
    ],
  });
});

test.for([
  [{ name: "a" }, "tenants.1.name: another tenant is called a"],
  [{ namespaces: ["b", "a"] }, "tenants.1.namespaces: a belongs to tenant a already"],
  [{ namespaces: [] }, "tenants.1.namespaces: must list a namespace"],
  [{ namespaces: ["team-*"] }, "tenants.1.namespaces.0: is not the name of a namespace"],
  [{ weight: 0 }, "tenants.1.weight: must be above 0"],
  [{ guaranteed: { cpu: 3 }, limit: { cpu: "2500m" } }, "guaranteed.cpu: is above its limit of 2500m"],
  [{ limit: { gpu: 1 } }, "limit.gpu: is not a resource such as"],
  [{ defaultTimeLimit: "2h", longestTimeLimit: "1h" }, "defaultTimeLimit: is above longestTimeLimit"],
] as const)("a second tenant with %j is refused", ([fields, cause]) => {
  const tenants = [
    { name: "a", namespaces: ["a"] },
    { name: "b", namespaces: ["b"], ...fields },
  ];
  expect(() => parseConfig(JSON.stringify({ tenants }))).toThrow(cause);
});

test("a tenant may name a spare pool, as the sandbox's are, and the file's own replace those", async () => {
  const file = scratchFolder().write(
    "berth.yaml",
    `pools: [{name: own, type: qpu, capacity: 1}]
tenants: [{name: vision, namespaces: [vision], limit: {berth.dev/matlab: 2}}]`,
  );
  const spare = ["matlab", "qpu"].map((type) => ({ name: `spare-${type}`, type, capacity: 4 }));
  expect((await loadConfig(file, spare)).pools.map(({ name }) => name)).toEqual(["own", "spare-matlab"]);
});
