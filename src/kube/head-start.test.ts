import { expect, test } from "vitest";
import { HeadStart } from "./head-start.ts";

test("an engine hears what it missed and then what follows, and its end stops the reading", async () => {
  let reading: { report(event): void; signal: AbortSignal };
  const headStart = new HeadStart(async (report, signal) => {
    reading = { report, signal };
  }, new AbortController().signal);
  const [heard, term] = [[], new AbortController()];
  reading.report("before");
  await headStart.handOver((event) => heard.push(event), term.signal);
  reading.report("after");
  expect([heard, reading.signal.aborted]).toEqual([["before", "after"], false]);
  term.abort();
  expect(reading.signal.aborted).toBe(true);
});
