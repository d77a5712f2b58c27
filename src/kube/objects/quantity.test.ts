import { describe, expect, test } from "vitest";
import { parseMillis, readMillis, toAmounts } from "./quantity.ts";

describe("a quantity is read exactly, in thousandths", () => {
  test.for<[string, string, bigint]>([
    ["a whole number", "2", 2000n],
    ["thousandths", "250m", 250n],
    ["a fraction that a double cannot hold", "1.1", 1100n],
    ["no digit before the point", ".5", 500n],
    ["no digit after it", "+5.", 5000n],
    ["a decimal suffix", "129M", 129_000_000_000n],
    ["a binary suffix", "1.5Ki", 1_536_000n],
    ["an exponent", "12e3", 12_000_000n],
    ["E before digits is an exponent", "1E3", 1_000_000n],
    ["E alone is exa", "1E", 10n ** 21n],
    ["more digits than a double has", "9007199254740993", 9_007_199_254_740_993_000n],
    ["less than a thousandth is rounded up", "100n", 1n],
    ["however much less", "1e-999999999", 1n],
    ["zero stays zero", "0Gi", 0n],
  ])("%s: %s", ([, text, millis]) => expect(parseMillis(text)).toBe(millis));
});

test.for(["", ".", "Gi", "abc", "-1", "1K", "1gi", "1GB", "1 Gi", "1,5", "1e", "1e3Ki"])(
  "%j is not a quantity",
  (text) => expect(parseMillis(text)).toBeUndefined(),
);

describe("amounts", () => {
  test("are thousandths of a CPU, and whole units of all else, rounded up", () => {
    const list = { cpu: "1.5", memory: "1500m", "nvidia.com/gpu": "2" };
    expect(toAmounts(readMillis(list), "request")).toEqual({ cpu: 1500, memory: 2, "nvidia.com/gpu": 2 });
  });

  test("are in the same order however they were written", () => {
    expect(Object.keys(toAmounts(readMillis({ memory: "1", cpu: "1" }), "request"))).toEqual([
      "cpu",
      "memory",
    ]);
  });

  test("stay exact when they are absurd, and such a request fits no node", () => {
    const { memory: asked } = toAmounts(readMillis({ memory: "8Ei" }), "request");
    const { memory: offered } = toAmounts(readMillis({ memory: "1e999999999" }), "capacity");
    expect(asked).toBeGreaterThan(offered!);
    expect(Number.isSafeInteger(asked)).toBe(true);
  });
});
