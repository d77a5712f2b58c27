import { expect, it } from "vitest";
import { groupBy } from "../../src/core/base/collections.ts";
import { MINUTE } from "../../src/core/base/duration.ts";
import { startControlPlane } from "../../src/sandbox/control-plane.ts";
import { askBerth, askKubeScheduler, create } from "./device-oracle/ask.ts";
import { explain } from "./device-oracle/disputes.ts";
import { generate, type Pair } from "./device-oracle/generate.ts";
import { breachesOf } from "./device-oracle/judge.ts";

const FIRST_SEED = Number(process.env.BERTH_ORACLE_SEED ?? 1);
const PAIRS = Number(process.env.BERTH_ORACLE_PAIRS ?? 200);
/** kube-scheduler goes through every slice and every claim for each pod. */
const PER_CLUSTER = 1000;

async function compare(pairs: readonly Pair[]) {
  const plane = await startControlPlane({ controllers: [], allDeviceFeatures: true });
  try {
    await create(plane.client, pairs);
    const ours = await askBerth(plane.client, pairs);
    const theirs = await askKubeScheduler(plane, pairs);
    return pairs.map((pair, i) => ({ pair, berth: ours[i]!, kube: theirs[i]! }));
  } finally {
    await plane.stop();
  }
}

it("agrees with kube-scheduler on whether claims fit a node, or shows that kube-scheduler is wrong", {
  timeout: Math.ceil(PAIRS / PER_CLUSTER) * 10 * MINUTE,
}, async () => {
  const pairs = Array.from({ length: PAIRS }, (_, i) => generate(FIRST_SEED + i));
  const results: Awaited<ReturnType<typeof compare>> = [];
  while (pairs.length > 0) results.push(...(await compare(pairs.splice(0, PER_CLUSTER))));

  const byOutcome = groupBy(results, ({ pair, berth, kube }) => {
    const breaches = typeof berth === "string" ? [] : breachesOf(pair, berth);
    if (breaches.length > 0) return `WRONG: in Berth's allocation, ${breaches[0]}`;
    if (typeof berth === typeof kube) return typeof berth === "string" ? "both refuse" : "both allocate";
    return explain(pair, berth, kube) ?? "WRONG: a dispute of no known kind";
  });
  console.info(Array.from(byOutcome, ([outcome, { length }]) => `${length}\t${outcome}`).join("\n"));
  const wrong = [...byOutcome].flatMap(([outcome, all]) =>
    outcome.startsWith("WRONG") ? all.map(({ pair }) => `${pair.name}: ${outcome}`) : [],
  );
  expect(wrong).toEqual([]);
  // Or the pairs would be too easy, or too hard, to show anything.
  for (const outcome of ["both refuse", "both allocate"])
    expect(byOutcome.get(outcome)?.length, outcome).toBeGreaterThan(PAIRS / 4);
});
