import { expect, test } from "vitest";
import { HOUR } from "../../core/base/duration.ts";
import { conditionFor, saysMuchTheSame } from "./condition.ts";

const wait = { reason: "Resources", message: "No room." };
const messageOf = (latest, reserved = false) =>
  conditionFor({ wait, estimate: { at: HOUR, reserved, assumed: false, range: { earliest: 0, latest } } })
    .message;

test("a pod is told the range of a guess, and not that of a promise", () => {
  expect(messageOf(2 * HOUR)).toMatch(/between 1970-01-01T00:00:00Z and 1970-01-01T02:00:00Z\.$/);
  expect(messageOf(HOUR, true)).toMatch(/start by 1970-01-01T01:00:00Z\.$/);
});

test("a range that has moved is no news", () => {
  expect(saysMuchTheSame(messageOf(2 * HOUR), messageOf(9 * HOUR), 0)).toBe(true);
});
