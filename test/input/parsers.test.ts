import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import { formatDuration, LONGEST_DURATION_MS, parseDuration } from "../../src/core/base/duration.ts";
import { gangsIn } from "../../src/kube/manifests/manifest.ts";
import { isQuantity, parseMillis, toAmounts } from "../../src/kube/objects/quantity.ts";
import { formatSelector, parseSelector } from "../../src/kube/objects/selector-text.ts";
import { translated } from "../../src/kube/objects.fixture.ts";
import { parseProviderConfig } from "../../src/providers/config.ts";
import { flexlm, parseLmstat } from "../../src/providers/kinds/flexlm.ts";
import { parseRlmstat } from "../../src/providers/kinds/rlm.ts";
import { readJobs, readNodes } from "../../src/sim/traces/berth-csv.ts";
import { readSwf } from "../../src/sim/traces/swf.ts";
import { Table } from "../../src/sim/traces/table.ts";
import { pod } from "../support/manifests.ts";
import { ROUNDS, SEED } from "./seed.ts";

function always<T>(input: fc.Arbitrary<T>, check: (value: T) => void, runs = 500): void {
  fc.assert(fc.property(input, check), { seed: SEED, numRuns: runs * ROUNDS });
}

const sample = (path: string): string => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const ODD = [
  "",
  " ",
  "\0",
  "\ud800",
  "é",
  "-1",
  "0",
  "1.5",
  "1e999",
  "9".repeat(30),
  "constructor",
  "__proto__",
];
const PUNCTUATION = ["\n", ",", '"', ";", ":", "[]", "{}", "[", "null", "true", "*a", "- "];

/** Random bytes would seldom get past a parser's first check, so texts are mostly made of its own words. */
function madeOf(...words: string[]): fc.Arbitrary<string> {
  const word = fc.oneof(
    { arbitrary: fc.constantFrom(...words), weight: 8 },
    { arbitrary: fc.constantFrom(...ODD), weight: 1 },
  );
  const text = fc.string({ unit: word, maxLength: 6 });
  return fc.oneof(text, text, text, fc.string({ unit: "binary" }));
}

/** A good text with a few of its words replaced, and now and then cut short. */
function spoiled(text: string): fc.Arbitrary<string> {
  const pieces = text.replace(/^#.*\n/gm, "").split(/([\w./-]+)/);
  const edit = fc.tuple(fc.nat(pieces.length - 1), fc.constantFrom(...ODD, ...PUNCTUATION));
  const length = fc.option(fc.nat(text.length), { freq: 2 });
  return fc.tuple(fc.array(edit, { minLength: 1, maxLength: 3 }), length).map(([edits, cut]) => {
    const replaced = new Map(edits);
    return pieces
      .map((piece, i) => replaced.get(i) ?? piece)
      .join("")
      .slice(0, cut ?? undefined);
  });
}

/** Nothing if it is refused in words that were written for the user. */
function valueOrRefusal<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError || error instanceof SyntaxError)
      throw error;
    expect((error as Error).message).toMatch(/[a-z]+ [a-z]+/);
    return undefined;
  }
}

function expectFinite(value: unknown): void {
  JSON.stringify(value, (key, item) => {
    if (typeof item === "number" && !Number.isFinite(item)) throw new Error(`${key} is ${item}`);
    return item;
  });
}

describe("values", () => {
  test("a duration is whole and in range, or is refused", () =>
    always(madeOf("1", "90", "999999999", ".5", "d", "h", "m", "s"), (text) => {
      const ms = parseDuration(text) ?? 0;
      expect(Number.isInteger(ms) && ms >= 0 && ms <= LONGEST_DURATION_MS).toBe(true);
    }));

  test("a duration reads back as it was written", () =>
    always(fc.integer({ min: 0, max: LONGEST_DURATION_MS / 1000 }), (seconds) => {
      expect(parseDuration(formatDuration(seconds * 1000))).toBe(seconds * 1000);
    }));

  test("a quantity makes an exact amount, or is refused", () =>
    always(madeOf("1", "25", ".", "e", "E", "+", "-", "m", "n", "k", "Gi", "Ei"), (text) => {
      if (!isQuantity(text)) return;
      const millis = parseMillis(text)!;
      const amounts = toAmounts(new Map(["cpu", "memory"].map((name) => [name, millis])), "request");
      for (const amount of Object.values(amounts))
        expect(Number.isSafeInteger(amount) && amount >= 0).toBe(true);
    }));

  test("a selector reads back as it was written, or is refused", () =>
    always(madeOf("rack", "a.b/c", "=", "!=", "!", ",", " in (", " notin (", "r1,r2)", ")"), (text) => {
      const selector = parseSelector(text);
      if (selector) expect(parseSelector(formatSelector(selector))).toEqual(selector);
    }));
});

test("any marks give a gang, or a reason that it waits", () => {
  const names = `group group-size group-resources time-limit preemptible required-topology hold requeue-on-exit
    bad-node-on-exit coordination role release longest-wait observe require-vendor require-__proto__ gruop`;
  const name = fc.constantFrom(...names.split(/\s+/).map((it) => `berth.dev/${it}`));
  const value = madeOf("2", "1h", "true", "shared", "producer", "matlab=", "constructor=", ",");
  always(fc.dictionary(name, value, { maxKeys: 3 }), (annotations) => {
    const base = pod("pod", {});
    const { marks, timeLimitMs, gate } = translated({
      ...base,
      metadata: { ...base.metadata, annotations },
    });
    expectFinite([marks, timeLimitMs]);
    expect(marks).toBeDefined();
    if (gate) expect(gate.message).toMatch(/berth\.dev\/|webhook/);
  });
});

describe("a file gives a value or a clear refusal", () => {
  const CONFIG = `
strategy: hybrid
reservationDepth: 4
topologyLevels: [zone, rack]
nodeSelector: { batch: "yes" }
assumedDuration: 2h
standby: { lookAhead: 5m, share: 0.5 }
tenants:
  - { name: lab, namespaces: [vision], weight: 2, guaranteed: { cpu: 8 }, limit: { cpu: 16, berth.dev/matlab: 1 } }
pools:
  - { name: qpu, type: qpu, capacity: 2, attributes: { vendor: ibm } }
  - { name: ansys, type: ansys, push: { ttl: 1m } }
  - { name: matlab, type: matlab, provider: { url: "http://127.0.0.1:9090/matlab", timeout: 1m } }
`;
  const lines = (text: string): string[] => text.trimEnd().split("\n");
  const nodesIn = (text: string) => readNodes(new Table(lines(text)));
  const NODES = sample("examples/traces/nodes.csv");
  const head = (path: string): string => lines(sample(path)).slice(0, 30).join("\n");

  test.each<[string, string, (text: string) => unknown]>([
    ["the config", CONFIG, (text) => settingsFrom(parseConfig(text))],
    [
      "a provider's config",
      sample("examples/providers/flexlm.yaml"),
      (text) => parseProviderConfig(flexlm, text),
    ],
    // The API checks the rest of its shape.
    [
      "a manifest",
      sample("examples/2-training.yaml"),
      (text) => gangsIn(text).map(({ shape }) => shape.roles.map(({ count }) => count)),
    ],
    ["a table of nodes", NODES, nodesIn],
    [
      "a table of jobs",
      head("examples/traces/jobs.csv"),
      (text) => readJobs(new Table(lines(text)), nodesIn(NODES)),
    ],
    ["an SWF log", head("examples/traces/small.swf"), (text) => readSwf(lines(text))],
  ])("%s", (_, good, parse) => {
    expect(parse(good)).toBeDefined();
    always(spoiled(good), (text) => expectFinite(valueOrRefusal(() => parse(text))), 100);
  });
});

test.each([
  ["lmstat", parseLmstat],
  ["rlmstat", parseRlmstat],
])("each feature in any output of %s has whole counts, or a reason that it has none", (program, parse) =>
  always(
    spoiled(sample(`test/providers/fixtures/${program}.txt`)),
    (text) => {
      for (const seats of parse(text).features.values()) {
        if (typeof seats === "string") expect(seats).not.toBe("");
        else expect([seats.total, seats.inUse].every((n) => Number.isSafeInteger(n) && n >= 0)).toBe(true);
      }
    },
    200,
  ),
);
