import { expect, test, vi } from "vitest";
import { RunTimes } from "../engine/group/run-times.ts";
import { learnPastRuns } from "./past-runs.ts";

const run = (id, namespace) => ({
  id,
  namespace,
  name: "job",
  state: "finished",
  requests: {},
  workloads: {},
  startedAt: id,
  endedAt: id + 60_000,
});

test("the first plan waits only for the latest runs, and the older ones follow", async () => {
  const past = Array.from({ length: 1200 }, (_, i) => run(1200 - i, i < 1100 ? "busy" : "nightly"));
  let goOn = () => {};
  const slow = new Promise((resolve) => {
    goOn = () => resolve(undefined);
  });
  const ended = async ({ after, limit }) => {
    if (after) await slow;
    return past.filter(({ id }) => id < (after?.id ?? Infinity)).slice(0, limit);
  };
  const runTimes = new RunTimes();
  const typicalMs = (namespace) => runTimes.predict(run(0, namespace))?.typicalMs;
  await learnPastRuns({ ended }, runTimes, new AbortController().signal, expect.unreachable);
  expect([typicalMs("busy"), typicalMs("nightly")]).toEqual([60_000, undefined]);
  goOn();
  await vi.waitFor(() => expect(typicalMs("nightly")).toBe(60_000));
});
