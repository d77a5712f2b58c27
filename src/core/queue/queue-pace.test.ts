import { expect, test } from "vitest";
import { MINUTE } from "../base/duration.ts";
import { QueuePace } from "./queue-pace.ts";

/** A queue that loses one place a minute, from position 100. */
function watched(minutes) {
  const pace = new QueuePace();
  for (let minute = 0; minute <= minutes; minute++) pace.observe(minute * MINUTE, 100 - minute);
  return pace;
}

test("knows nothing before a position is seen, and that the front is no wait", () => {
  expect(new QueuePace().untilMs(0, 1)).toBeUndefined();
  expect(watched(99).untilMs(99 * MINUTE, 1)).toBe(0);
});

test("learns a steady pace, and errs on the early side", () => {
  const minutes = watched(59).untilMs(59 * MINUTE, 1) / MINUTE;
  expect(minutes).toBeGreaterThan(30);
  expect(minutes).toBeLessThan(40);
});

test("a queue that has stalled moves the estimate back", () => {
  const pace = watched(10);
  expect(pace.untilMs(60 * MINUTE, 1)).toBeGreaterThan(5 * pace.untilMs(10 * MINUTE, 1));
});
