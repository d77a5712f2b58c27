import { afterEach, expect, test, vi } from "vitest";
import { MemoryStore } from "../memory-store.ts";
import { runTrial } from "./trial.ts";

const SLOW = { timeout: 120_000 };

/** The checkers' complaints, and how often each kind of thing happened. */
async function runSeeds(seeds, long = false) {
  const [failures, tally] = [[], {}];
  for (const seed of seeds) {
    for (const [checker, complaint] of await runTrial(seed, { long, tally }))
      failures.push(`seed ${seed}: ${checker}: ${complaint}`);
  }
  return { failures, tally };
}

const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);

afterEach(() => vi.restoreAllMocks());

test(
  "the engine stays safe and live through crashes, lost calls, late events and lost nodes",
  SLOW,
  async () => {
    const { failures, tally } = await runSeeds(upTo(100));
    expect(failures).toEqual([]);
    expect(Object.keys(tally)).toEqual(
      expect.arrayContaining([
        "crash",
        "node lost",
        "lease lost",
        "job suspended",
        "API server out",
        "process paused",
        "Repairing",
        "Preempted",
        "Requeued",
        "TimeLimit",
        "HoldClaimed",
        "Released",
        "RoomKept",
        "Extended",
        "Shortened",
        "Notice",
        "DependencyFailed",
        "job cancelled",
      ]),
    );
  },
);

test("and through weeks of wide gangs, sweeps and nightly runs", SLOW, async () => {
  const { failures, tally } = await runSeeds([4, 5], true);
  expect(failures).toEqual([]);
  expect(tally.Started).toBeGreaterThan(100);
});

test("and through the seeds that have found a fault before", SLOW, async () => {
  const { failures } = await runSeeds([
    49, 698, 971, 1018, 1630, 1941, 3540, 4530, 9605, 1482, 2003, 2150, 2338, 2950, 3005, 3147, 3803, 5418,
    5495, 6990, 7910, 8455, 12310, 15350, 1155, 3140, 3655, 2145, 4175, 5871, 7532, 9916, 11897, 11990, 13269,
    13837, 13985, 8430, 20267, 30505, 31230, 32115, 34710, 35805, 36603, 36613, 37495, 39585, 41060, 42258,
    43164, 43855, 44628, 44843, 44850, 45633, 47449, 49058, 2659, 13909, 14499, 22271, 22750, 16713, 17863,
    18905, 21285, 21512, 23250, 24325, 24335, 26405, 27273, 28480, 30289, 25047, 21516, 47481, 48590, 48982,
  ]);
  expect(failures).toEqual([]);
});

test("a seed replays exactly", async () => {
  const traceOf = async (seed) => {
    const lines = [];
    await runTrial(seed, { trace: (line) => lines.push(line) });
    return lines;
  };
  for (const seed of [4, 5]) expect(await traceOf(seed)).toEqual(await traceOf(seed));
});

test("an exception in the engine is a finding", async () => {
  vi.spyOn(MemoryStore.prototype, "lead").mockRejectedValue(new Error("a bug"));
  expect((await runTrial(1)).get("no-exception")).toMatch(/a bug/);
});
