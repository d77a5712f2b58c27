import { afterEach, expect, test, vi } from "vitest";
import { ANSWER_TTL_MS, AnswerCache, MAX_ANSWERS } from "./answer-cache.ts";

afterEach(() => vi.useRealTimers());

test("an answer is shared until it expires", async () => {
  vi.useFakeTimers();
  const cache = new AnswerCache<string>();
  const ask = (answer: string) => cache.get("question", async () => answer);
  expect(await Promise.all([ask("first"), ask("second")])).toEqual(["first", "first"]);
  vi.advanceTimersByTime(ANSWER_TTL_MS);
  expect(await ask("third")).toBe("third");
});

test("a failure is not remembered", async () => {
  const cache = new AnswerCache<string>();
  await expect(cache.get("question", () => Promise.reject(new Error("down")))).rejects.toThrow("down");
  expect(await cache.get("question", async () => "up")).toBe("up");
});

test("the oldest answer makes room", async () => {
  vi.useFakeTimers();
  const cache = new AnswerCache<string>();
  for (let i = 0; i <= MAX_ANSWERS; i++) await cache.get(i, async () => "old");
  expect(await cache.get(MAX_ANSWERS, async () => "new")).toBe("old");
  expect(await cache.get(0, async () => "new")).toBe("new");
});
