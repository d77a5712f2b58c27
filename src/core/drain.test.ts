import { expect, test } from "vitest";
import { Drain } from "./drain.ts";
import { MINUTE } from "./duration.ts";

/** A queue that loses one place a minute, from position 100. */
function watched(minutes) {
  const drain = new Drain();
  for (let minute = 0; minute <= minutes; minute++) drain.observe(minute * MINUTE, 100 - minute);
  return drain;
}

test("knows nothing before a position is seen, and that the front is no wait", () => {
  expect(new Drain().untilMs(0, 1)).toBeUndefined();
  expect(watched(99).untilMs(99 * MINUTE, 1)).toBe(0);
});

test("learns a steady pace, and errs on the early side", () => {
  const minutes = watched(59).untilMs(59 * MINUTE, 1) / MINUTE;
  expect(minutes).toBeGreaterThan(30);
  expect(minutes).toBeLessThan(40);
});

test("a queue that has stalled moves the estimate back", () => {
  const drain = watched(10);
  expect(drain.untilMs(60 * MINUTE, 1)).toBeGreaterThan(5 * drain.untilMs(10 * MINUTE, 1));
});
