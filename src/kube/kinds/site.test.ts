import { describe, expect, test } from "vitest";
import { template } from "../../../test/support/operator-objects.ts";
import { stored } from "../objects.fixture.ts";
import { condition, fedWith, setsOf } from "../workloads/feed.fixture.ts";
import { SiteKind } from "./site.ts";
import { endOf, Kinds } from "./table.ts";

const NAMES = { apiVersion: "example.com/v1", kind: "Solver" };
const CHIEF = { name: "chief", template: "spec.chief", labels: { role: "chief" } };
const RANKS = { name: "ranks", template: "spec.ranks.template", count: "spec.ranks.count", late: true };
const SOLVER = { ...NAMES, plural: "solvers", podSets: [CHIEF, RANKS], suspend: "spec.paused" };

const kindsWith = (entry) => new Kinds([SiteKind.parse({ ...SOLVER, ...entry })]);
const ranks = (count) => ({ ranks: { count, template: template() } });
const solver = (spec = {}, status = {}) => ({
  ...NAMES,
  metadata: { name: "work" },
  spec: { chief: template(), ...ranks(4), ...spec },
  status,
});
const read = (object, entry = {}) => fedWith(kindsWith(entry), object).known.get("work");

describe("a site's kind", () => {
  test.for([
    ["has its pod sets at their paths", {}, ["chief: 1", "ranks: 4, 0 until ready"]],
    ["has one pod where the count is left out", ranks(undefined), ["chief: 1", "ranks: 1, 0 until ready"]],
    ["may have its count as text", ranks("3"), ["chief: 1", "ranks: 3, 0 until ready"]],
    ["lacks a pod set whose template is left out", { ranks: undefined }, ["chief: 1"]],
    ["has no pod sets if a count is no number", ranks("many"), []],
    ["has no pod sets if a count is negative", ranks(-2), []],
  ])("%s", ([, spec, sets]) => {
    expect(setsOf(read(solver(spec)))).toEqual(sets);
  });

  test.for([
    ["succeeds by the usual conditions", {}, condition("Complete"), "Succeeded"],
    ["fails by them", {}, condition("Failed"), "Failed"],
    [
      "may have its own, elsewhere",
      { conditions: "status.run.conditions", succeeded: ["Solved"] },
      { run: condition("Solved") },
      "Succeeded",
    ],
    ["may have a phase", { phase: "status.state", failed: ["Diverged"] }, { state: "Diverged" }, "Failed"],
    ["has no outcome in another phase", { phase: "status.state" }, { state: "Running" }, undefined],
    ["has none if its conditions are no list", {}, { conditions: "Failed" }, undefined],
  ])("%s", ([, entry, status, outcome]) => {
    expect(read(solver({}, status), entry).outcome).toBe(outcome);
  });

  test("is a gang unless its entry says otherwise", () => {
    expect(read(solver()).podSets[0].marks.group).toBe("work");
    expect(read(solver(), { gang: false }).podSets[0].marks.group).toBeUndefined();
  });

  test("is suspended and ended by its own field, if it has one", () => {
    const end = (entry) =>
      endOf(kindsWith(entry).of(NAMES), stored(solver()), { reason: "TimeLimit", message: "" }, 0);
    expect(read(solver({ paused: true })).suspended).toBe(true);
    expect(end({})).toMatchObject([{ patch: { spec: { paused: true } } }]);
    expect(end({ suspend: undefined })).toEqual({ refusal: "its kind cannot be suspended" });
  });

  test("takes the place of a built-in kind of its name", () => {
    const names = { apiVersion: "ray.io/v1", kind: "RayJob" };
    expect(setsOf(read({ ...solver(), ...names }, names))).toEqual(["chief: 1", "ranks: 4, 0 until ready"]);
  });

  test("does so in another version too, but not in another API group", () => {
    const versionsOf = (entry) =>
      kindsWith(entry).all.flatMap(({ name, apiVersion }) => (name === entry.kind ? apiVersion : []));
    expect(versionsOf({ apiVersion: "ray.io/v2", kind: "RayJob" })).toEqual(["ray.io/v2"]);
    expect(versionsOf({ kind: "RayJob" })).toEqual(["ray.io/v1", "example.com/v1"]);
  });
});

test.for([
  ["a count in quotes", { podSets: [{ ...RANKS, count: "4" }] }, "podSets.0.count", /joined by dots/],
  ["no group", { apiVersion: "v1" }, "apiVersion", /a group and a version/],
  ["a kind in lower case", { kind: "solver" }, "kind", /the name of a kind/],
  ["a plural with capitals", { plural: "Solvers" }, "plural", /lower case/],
  ["no pod sets", { podSets: [] }, "podSets", /1 item/],
  ["a JSONPath", { podSets: [{ template: "$.spec.roles[0]" }] }, "podSets.0.template", /joined by dots/],
  [
    "a label that is a number",
    { podSets: [{ ...CHIEF, labels: { rank: 0 } }] },
    "podSets.0.labels.rank",
    /quotes/,
  ],
  ["two pod sets of one name", { podSets: [CHIEF, CHIEF] }, "podSets", /a name of their own/],
  ["pod sets that no labels tell apart", { podSets: [RANKS, CHIEF] }, "podSets", /tell their pods apart/],
  ["a suspend field outside the spec", { suspend: "status.paused" }, "suspend", /under spec/],
  ["an unknown key", { replicas: "spec.count" }, "", /replicas/],
])("an entry with %s is refused", ([, entry, path, message]) => {
  const { issues } = SiteKind.safeParse({ ...SOLVER, ...entry }).error;
  expect(issues.map((issue) => [issue.path.join("."), issue.message])).toEqual([
    [path, expect.stringMatching(message)],
  ]);
});
