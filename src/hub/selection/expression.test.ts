import { expect, test } from "vitest";
import { MOST } from "../limits.ts";
import { Expression, toCel } from "./expression.ts";

const STATE = {
  price: 0.5,
  nodes: 7,
  region: "eu-north",
  zones: ["a", "b"],
  sizes: [4, 8],
  limits: { jobs: 10, constructor: 1 },
  many: Array.from({ length: 200 }, (_, i) => i),
  long: "x".repeat(100_000),
};

function evaluate(source: string, type: "bool" | "double"): unknown {
  const scope = { state: toCel(STATE), job: toCel({ nodes: 2 }), assigned: 3, unreported: 1, wait: 60 };
  const result = new Expression(source, type).evaluate(scope, { steps: MOST.expressionSteps });
  return result instanceof Error ? result.message : result;
}

test.each([
  ["state.price * job.nodes + 1", 2],
  ["state.nodes / 2", 3.5],
  ["state.nodes % 2", 1],
  ["size(state.zones) * 0.5", 1],
  ["int(state.price + 2) + 0.25", 2.25],
  ["state.sizes[1] - assigned", 5],
  ["state.?discount.orValue(4)", 4],
  ["max(wait / 60, unreported + 1)", 2],
  ["state.limits.constructor", 1],
  ["state.price < 1 ? -1 : 1e3", -1],
])("%s is %d", (source, value) => {
  expect(evaluate(source, "double")).toBe(value);
});

test.each([
  "assigned < state.limits.jobs",
  "state.nodes == 7 && state.nodes == 7.0",
  "8 in state.sizes && 'a' in state.zones && 'jobs' in state.limits",
  "state.region.startsWith('eu') && !has(state.missing)",
  "state.sizes.exists(size, size >= job.nodes * 4)",
  "state.sizes.map(n, n * 2) == [8, 16]",
  "state['region'] + '-1' == \"eu-north-1\"",
  "state.missing > 1 || true",
])("%s is true", (source) => {
  expect(evaluate(source, "bool")).toBe(true);
});

test.each([
  ["state.price <", /at character 14$/],
  ["assigned < 3 && stat.price < 1", /stat.*at character 17$/],
  ["assigned + 1", /must give true or false/],
  ["1 + 2 < 'three'", /number < string/],
  ["state.region.matches('(a+)+$')", /there is no method matches/],
  ["_weigh(1) > 0", /there is no function _weigh/],
  [Array(200).fill("true").join(" && "), /maxAstNodes/],
])("%s is refused", (source, fault) => {
  expect(() => new Expression(source, "bool")).toThrow(fault);
});

test.each([
  ["state.missing", /missing/],
  ["state.region * 2", /string \* number/],
  ["state.region", /does not give a number/],
  ["state.price / 0", /does not give a number/],
])("%s is an error on this cluster alone", (source, fault) => {
  expect(evaluate(source, "double")).toMatch(fault);
});

test.each([
  "state.many.all(a, state.many.all(b, state.many.all(c, a + b + c >= 0)))",
  "state.many.exists(a, state.many.exists(b, state.many.exists(c, false))) || true",
  "state.many.all(a, !(state.long + state.long).contains('y'))",
  "state.many.all(a, state.many == state.many)",
])("%s runs out of steps", (source) => {
  expect(evaluate(source, "bool")).toBe("it takes more than 10000 steps");
});
