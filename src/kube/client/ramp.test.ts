import { expect, onTestFinished, test, vi } from "vitest";
import { Ramp } from "./ramp.ts";

test("requests go in order as places come free or are added, and all do once it is at its top", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [ramp, sent] = [new Ramp(9), []];
  const results = Array.from({ length: 20 }, (_, i) =>
    ramp.run(() => new Promise((_, fail) => sent.push({ i, fail }))).catch((error) => error),
  );
  const sentAfter = async (ms) => {
    await vi.advanceTimersByTimeAsync(ms);
    return sent.length;
  };
  expect(await sentAfter(0)).toBe(6);
  sent[0].fail("refused");
  expect(await results[0]).toBe("refused");
  expect([await sentAfter(0), await sentAfter(10), await sentAfter(20)]).toEqual([7, 8, 20]);
  expect(sent.map(({ i }) => i)).toEqual([...results.keys()]);
});
