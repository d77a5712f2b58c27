import { describe, expect, it } from "vitest";
import { FAILING, GPU, TRUE, written } from "./selector.fixture.ts";
import { evaluateSelector } from "./selector.ts";

const answer = (short: string, device = GPU) => evaluateSelector(written(short), device);
const failure = (message: string) => ({ error: expect.stringContaining(message) });
const gpuWith = (name: string, value) => ({
  ...GPU,
  attributes: { ...GPU.attributes, [`gpu.example.com/${name}`]: value },
});

describe.each(Object.entries(TRUE))("%s", (_, expressions) => {
  it.each(expressions)("%s", (expression) => {
    expect(answer(expression)).toBe(true);
    expect(answer(`(${expression}) == false`)).toBe(false);
  });
});

it.each(FAILING)("fails on %s", (expression, message) => {
  expect(answer(expression)).toEqual(failure(message));
});

it.each([
  ['true || ip("10.0.0.1").family() == 4', "Berth has no method family that takes 0 arguments"],
  ['isURL("a")', "Berth has no function isURL that takes 1 argument"],
  ['duration("1s") == duration("1s")', "Berth has no function duration"],
  ['b"a" == b"a"', "Berth has no bytes"],
  ['"%e".format([1.0]) == ""', "Berth cannot format double with %e"],
])("names what it lacks for %s", (expression, message) => {
  expect(answer(expression)).toEqual(failure(message));
});

it("has the includes() of Kubernetes 1.36", () => {
  expect(answer('A.index.includes(3) && !A.model.includes("H100") && [1, 2].includes(2)')).toBe(true);
});

describe("cost", () => {
  /** Binds `x` to `first`, and then again and again to `next`. */
  const grown = (first: string, next: string, times: number, last: string) =>
    `cel.bind(x, ${first}, ${`cel.bind(x, ${next}, `.repeat(times)}${last}${")".repeat(times + 1)}`;
  const long = (last: string) => grown('"aaaaaaaa"', "x + x", 14, last);

  it.each(
    Object.entries({
      "nested loops": `cel.bind(l, lists.range(100), ${"l.all(i, ".repeat(6)}true${")".repeat(7)}`,
      "loops that absorb errors": "cel.bind(l, lists.range(500), l.all(i, l.all(j, A.missing)))",
      "a term that || could do without": "size(lists.range(2000000)) == 0 || true",
      "a huge range": "size(lists.range(9223372036854775807)) > 0",
      "a string that doubles": grown('"ab"', "x + x", 40, "x == x"),
      "a list that doubles": grown("[1]", "x + x", 40, "size(x) > 0"),
      "comparing a list that shares its halves": grown("[1]", "[x, x]", 60, "x == x"),
      "flattening such a list": grown("[1]", "[x, x]", 60, "size(x.flatten(99)) > 0"),
      "replacing each character with the whole": long('x.replace("a", x) == ""'),
      "a long separator": long('x.split("").join(x) == ""'),
      "formatting a long string often": long('x.replace("a", "%s").format(x.split("").map(c, x)) == ""'),
      "searching for a long string": long('x.contains(x.substring(65536) + "b")'),
      "sets of many items": "sets.equivalent(lists.range(5000), lists.range(5000))",
      "many distinct items": "size(lists.range(5000).distinct()) > 0",
      "a pattern that expands": `A.model.matches("${"a{1000}".repeat(1000)}")`,
      "a group that expands": `A.model.matches("(${"ab".repeat(1000)}){1000}")`,
      "wide ranges that ignore case": `A.model.matches(r"(?i)${"[b-\\x{1e900}]".repeat(500)}")`,
      "a large pattern on a long string": long('x.matches("a{1000}b")'),
      "many matches that each read to the end": long('size(x.findAll("a*b|a")) > 0'),
      "many patterns": 'lists.range(9000).all(i, "a".matches("a|" + string(i)))',
    }),
  )("stops %s", (_, expression) => {
    expect(answer(expression)).toEqual({ error: "it takes more than 1000000 steps" });
  });

  it("allows a long chain and a long list", () => {
    const numbers = Array.from({ length: 600 }, (_, i) => 602 - i);
    expect(answer(`cel.bind(i, A.index, ${numbers.map((n) => `i == ${n}`).join(" || ")})`)).toBe(true);
    expect(answer(`A.index in [${numbers}, ${numbers}]`)).toBe(true);
  });

  it.each([
    [`${"true && ".repeat(1300)}true`, "it is longer than 10240 characters"],
    [`${"1+".repeat(5000)}1 > 0`, "it is nested more than 250 deep"],
    [`${"(".repeat(5000)}true${")".repeat(5000)}`, "Berth cannot parse it"],
  ])("refuses text that is too long or deep (%#)", (expression, message) => {
    expect(answer(expression)).toEqual(failure(message));
  });

  const overDevices = (expression: string, count: number) =>
    Array.from({ length: count }, (_, i) => answer(expression, gpuWith("uuid", `GPU-${i}`)));

  it("pays once for devices that differ only in what is not read", () => {
    expect(new Set(overDevices("size(lists.range(500000)) > A.index", 80_000))).toEqual(new Set([true]));
  });

  it("keeps evaluating a cheap one", () => {
    const answers = overDevices('A.uuid.matches("^GPU-[0-9]*7$")', 20_000);
    expect(answers).toEqual(answers.map((_, i) => i % 10 === 7));
  });
});

describe("remembered answers", () => {
  it.each([
    ["A.x == 1", gpuWith("x", 1), gpuWith("x", "1")],
    ['A.x != "1.0.0"', gpuWith("x", { version: "1.0.0" }), gpuWith("x", "1.0.0")],
    ["A.x.major() == 1", gpuWith("x", { version: "1.0.0" }), gpuWith("x", { version: "2.0.0" })],
    ["has(A.x)", gpuWith("x", false), GPU],
    ["size(A) == 5", GPU, gpuWith("x", 1)],
    ["A[A.x] == 3", gpuWith("x", "index"), gpuWith("x", "model")],
    ["has(C.memory)", GPU, { ...GPU, driver: "other.example.com" }],
    ["C.memory.asInteger() > 1", GPU, { ...GPU, capacity: { memory: { value: 1000 } } }],
    ["device.allowMultipleAllocations", { ...GPU, shareable: true }, GPU],
  ])("tell devices apart for %s", (expression, matching, other) => {
    const answers = [matching, other, matching, other].map((device) => answer(expression, device));
    expect(answers).toEqual([true, false, true, false]);
  });

  it("stay right when many selectors have pushed them out", () => {
    const all = Array.from({ length: 900 }, (_, i) => `A.index == ${i}${" ".repeat(10_000)}`);
    expect([...all, all[3]].flatMap((it, i) => (answer(it) === true ? [i] : []))).toEqual([3, 900]);
  });
});
