import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "./duration.ts";

test.each([
  ["90s", 90_000],
  ["1h30m", 5_400_000],
  ["1.5h", 5_400_000],
  [" 2d ", 172_800_000],
  ["0s", 0],
])("%j is %d ms", (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(["", "90", "abc", "-5m", "30m1h", "1h 30m", "5M", "1e3s", "999999999d"])(
  "%j is no duration",
  (text) => expect(parseDuration(text)).toBeUndefined(),
);

test.each([
  [0, 4, "0s"],
  [59_600, 4, "1m"],
  [90_061_000, 4, "1d1h1m1s"],
  [90_061_000, 2, "1d1h"],
])("%d ms in %d units is %s", (ms, units, text) => expect(formatDuration(ms, units)).toBe(text));
