import { expect, test } from "vitest";
import { DAY, HOUR } from "../core/base/duration.ts";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { loadConfig, parseConfig, settingsFrom } from "./config.ts";
import { liftsALimit } from "./limits.ts";

const H100 = { name: "h100", nodeSelector: { model: "h100" } };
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
  [{ parent: "lab" }, "tenants.1.parent: no tenant is called lab"],
  [{ parent: "b" }, "tenants.1.parent: makes a loop: b under b"],
  [{ limit: { "cpu@arm": 1 } }, 'tenants.1.limit.cpu@arm: no flavor is called "arm"'],
  [{ guaranteed: { "cpu@": 1 } }, 'tenants.1.guaranteed.cpu@: no flavor is called ""'],
  [{ budget: { per: "day", hours: { "cpu@arm": 1 } } }, "tenants.1.budget.hours.cpu@arm: no flavor"],
  [{ limit: { "berth.dev/matlab@h100": 1 } }, "limit.berth.dev/matlab@h100: a pool is on no node"],
  [{ guaranteed: { "cpu@h100": 3 }, limit: { cpu: 2 } }, "guaranteed.cpu@h100: is above its limit of 2"],
  [
    { budget: { per: "year", hours: { cpu: 1 } } },
    "tenants.1.budget.per: must be day, week, month or quarter",
  ],
  [{ budget: { per: "day", hours: {} } }, "tenants.1.budget.hours: must name a resource"],
  [
    { budget: { per: "day", hours: { cpu: "10h" } } },
    "tenants.1.budget.hours.cpu: must be a number of hours",
  ],
  [
    { budget: { per: "day", hours: { cpu: "30m" } } },
    "tenants.1.budget.hours.cpu: must be a number of hours",
  ],
  [{ budget: { per: "day", hours: 5000 } }, "tenants.1.budget.hours: must be by resource, such as"],
  [
    { guaranteed: { cpu: 2, "cpu@h100": 3 } },
    "guaranteed.cpu@h100: is above its guarantee of 2 on all flavors",
  ],
  [{ longestTimeLimit: "0s" }, "and above zero"],
  [{ limit: { gpu: 1 } }, "limit.gpu: is not a resource such as"],
  [{ defaultTimeLimit: "2h", longestTimeLimit: "1h" }, "defaultTimeLimit: is above longestTimeLimit"],
] as const)("a second tenant with %j is refused", ([fields, cause]) => {
  const tenants = [
    { name: "a", namespaces: ["a"] },
    { name: "b", namespaces: ["b"], ...fields },
  ];
  expect(() => parseConfig(JSON.stringify({ flavors: [H100], tenants }))).toThrow(cause);
});

test.for([
  ["tenants: [{name: a, namespaces: [a], limit: {cpu: 1,000}}]", "without commas at line 1, column 53"],
  ["flavors: [{name: a, nodeSelector: {model: [a, b]}}]", "nodeSelector.model: must be one label's value"],
  ["flavors: [{name: a, nodeSelector: {matchLabels: {a: b}}}]", "matchLabels: must be one label's value"],
  ["flavors: [{name: a, nodeLabels: {a: b}}]", "flavors.0.nodeSelector: must be labels, such as"],
] as const)("%s is refused", ([text, cause]) => {
  expect(() => parseConfig(text)).toThrow(cause);
});

test("flavors, a tree, budgets and notice are read, and a flavor's quantity is as its resource's", () => {
  const { layout, holds, longestNoticeMs, sharing } = settingsFrom(
    parseConfig(`
    flavors: [{name: h100, nodeSelector: {model: h100}}]
    longestNotice: 5m
    holds: {mostHeld: {cpu@h100: 2}}
    tenants:
      - name: vision
        parent: research
        namespaces: [vision]
        guaranteed: {cpu@h100: 500m, memory@h100: 1Ki, deviceclass.resource.kubernetes.io/mig@h100: 0.5}
        budget: {per: month, hours: {nvidia.com/gpu@h100: 0.1, cpu: 10k, memory: 64Pi}}
        minRunTime: 0s
      - {name: research, minRunTime: 1h}`),
  );
  expect([layout.flavors.map(({ name }) => name), holds.mostHeld]).toEqual([["h100"], { "cpu@h100": 2000 }]);
  expect(longestNoticeMs).toBe(HOUR / 12);
  expect(sharing.tenants).toMatchObject([
    {
      parent: "research",
      guaranteed: {
        "cpu@h100": 500,
        "memory@h100": 1024,
        "mig.deviceclass.resource.k8s.io/devices@h100": 0.5,
      },
      budget: { per: "month", hours: { "nvidia.com/gpu@h100": 0.1, cpu: 10_000_000, memory: 2 ** 56 } },
      minRunTimeMs: 0,
    },
    { namespaces: [], minRunTimeMs: HOUR },
  ]);
});

test.for([
  [
    "tenants: [{name: c, parent: a, namespaces: [c]}, {name: a, parent: b}, {name: b, parent: a}]",
    /^tenants.1.parent: makes a loop: a under b under a; tenants.2.parent/,
  ],
  [
    "tenants: [{name: a, limit: {cpu: 2}}, {name: b, parent: a}, {name: c, parent: b, namespaces: [c], guaranteed: {cpu: 3}}]",
    "tenants.2.guaranteed.cpu: is above tenant a's limit of 2",
  ],
  ["holds: {mostHeld: {cpu@arm: 1}}", 'holds.mostHeld.cpu@arm: no flavor is called "arm"'],
  [JSON.stringify({ flavors: [H100, H100] }), "flavors.1.name: another flavor is called h100"],
  ["flavors: [{name: any, nodeSelector: {}}]", "flavors.0.nodeSelector: must name a label"],
  ["flavors: [{name: spot, nodeSelector: {spot: true}}]", "flavors.0.nodeSelector.spot: must be text"],
  ["longestNotice: 0s", "longestNotice: must be a duration"],
] as const)("%s is refused", ([text, cause]) => expect(() => parseConfig(text)).toThrow(cause));

test("a tree may have 16 levels", () => {
  const chain = (length) =>
    Array.from({ length }, (_, i) => ({
      name: `t${i}`,
      namespaces: [`t${i}`],
      parent: i ? `t${i - 1}` : undefined,
    }));
  expect(parseConfig(JSON.stringify({ tenants: chain(16) })).tenants).toHaveLength(16);
  expect(() => parseConfig(JSON.stringify({ tenants: chain(17) }))).toThrow(
    "tenants.16.parent: the tree may",
  );
});

test("a tenant that leaves its parent, or loses its budget, has a limit lifted", () => {
  const config = (rest) =>
    parseConfig(`tenants: [{name: lab, namespaces: [lab]}, {name: a, namespaces: [a], ${rest}}]`);
  for (const tie of ["parent: lab", "budget: {per: day, hours: {cpu: 1}}"]) {
    const [tied, free] = [config(tie), config("weight: 1")];
    expect([liftsALimit(tied, free), liftsALimit(free, tied)]).toEqual([true, false]);
  }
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
