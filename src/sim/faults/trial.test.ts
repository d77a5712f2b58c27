import { afterEach, expect, test, vi } from "vitest";
import { Account } from "../../core/quota/account.ts";
import { Allocations } from "../../engine/allocations.ts";
import { Line } from "../../engine/line.ts";
import { MemoryCluster } from "../memory-cluster.ts";
import { MemoryProvider } from "../memory-outside.ts";
import { runTrial } from "./trial.ts";

const SLOW = { timeout: 120_000 };

async function runSeeds(count, tally = {}) {
  for (let seed = 1; seed <= count; seed++) await runTrial(seed, tally);
  return tally;
}

afterEach(() => vi.restoreAllMocks());

test(
  "the engine stays safe and live through crashes, lost calls, late events and lost nodes",
  SLOW,
  async () => {
    const tally = await runSeeds(100);
    expect(Object.keys(tally)).toEqual(
      expect.arrayContaining([
        "crash",
        "node lost",
        "lease lost",
        "Repairing",
        "Preempted",
        "Requeued",
        "TimeLimit",
        "HoldClaimed",
        "Released",
      ]),
    );
  },
);

test("a seed replays exactly", async () => {
  expect(await runSeeds(5)).toEqual(await runSeeds(5));
});

test.each([
  [
    "a binding that lands after its placement was given up",
    () => vi.spyOn(MemoryCluster.prototype, "fence").mockResolvedValue({ result: "done" }),
    /^seed \d+: n\d is overbooked/,
  ],
  [
    "a gang that is left partly bound",
    () => vi.spyOn(MemoryCluster.prototype, "evict").mockResolvedValue({ result: "done" }),
    /^seed \d+: \w+ has had \d of \d pods/,
  ],
  [
    "a lease that is never given back",
    () => vi.spyOn(MemoryProvider.prototype, "release").mockReturnValue(),
    /leases have leaked/,
  ],
  [
    "a pod that is bound without its lease",
    () => vi.spyOn(MemoryProvider.prototype, "lease").mockReturnValue({ attributes: {} }),
    /running pods need \d of/,
  ],
  [
    "a tenant that is let past its limit",
    () => vi.spyOn(Account.prototype, "excess").mockReturnValue(),
    /tenant \w+ has \d+ of .* past its limit/,
  ],
  [
    "a job that is forgotten",
    () => vi.spyOn(Line.prototype, "ask").mockReturnValue(),
    /could run, but waits/,
  ],
  [
    "room that is never given back",
    () => vi.spyOn(Allocations.prototype, "release").mockReturnValueOnce(),
    /some room has leaked/,
  ],
])("the checkers catch %s", SLOW, async (_, sabotage, complaint) => {
  let message = "";
  for (let seed = 1; seed <= 2000 && !complaint.test(message); seed++) {
    vi.restoreAllMocks();
    sabotage();
    message = await runTrial(seed).then(
      () => "",
      (error) => error.message,
    );
  }
  expect(message).toMatch(complaint);
});
