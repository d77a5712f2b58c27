import { against, measureApart, median, sibling, spread } from "./figures.ts";

export interface CycleFigures {
  readonly medianMs: number;
  readonly p99Ms: number;
  readonly meanMs: number;
  readonly peakMiB: number;
  readonly startsPerCycle: number;
  readonly gpusInUse: number;
  readonly waitingGroups: number;
}

/** The cost of a cycle on a large, full cluster with a long line, and how it grows. */
export async function* cycle(rounds: number): AsyncGenerator<string> {
  const small = await runs(rounds, 1000);
  yield describe(1000, small);
  const large = await runs(rounds, 10_000);
  yield describe(10_000, large);
  const [p99, peak] = [median(of(large, "p99Ms")), Math.max(...of(large, "peakMiB"))];
  const growth = median(of(large, "meanMs")) / median(of(small, "meanMs"));
  yield `p99 ${p99.toFixed(0)} ms ${against("50 ms", p99 <= 50)}, ${peak.toFixed(0)} MiB ${against("1 GiB", peak < 1024)}`;
  yield `ten times the size costs ${growth.toFixed(1)} × the mean cycle ${against("15 ×", growth <= 15)}`;
}

/** The same cycle under fair share, with the jobs coming from one tenant or from a thousand. */
export async function* tenants(rounds: number): AsyncGenerator<string> {
  const means: number[] = [];
  for (const count of [1, 1000]) {
    const all = await runs(rounds, 10_000, count);
    means.push(median(all.map(({ meanMs }) => meanMs)));
    yield `${count} tenants on ${describe(10_000, all)}`;
  }
  const ratio = means[1]! / means[0]!;
  yield `1,000 tenants cost ${ratio.toFixed(2)} × the mean cycle of one ${against("2 ×", ratio <= 2)}`;
}

async function runs(rounds: number, nodes: number, tenants = 0): Promise<CycleFigures[]> {
  const all: CycleFigures[] = [];
  while (all.length < rounds)
    all.push(await measureApart(sibling("full-cluster"), `--nodes=${nodes}`, `--tenants=${tenants}`));
  return all;
}

function of(all: CycleFigures[], key: keyof CycleFigures): number[] {
  return all.map((figures) => figures[key]);
}

export function describe(nodes: number, all: CycleFigures[]): string {
  return (
    `${nodes} nodes, ${10 * nodes} waiting pods in ${all[0]!.waitingGroups} groups, ` +
    `${(100 * all[0]!.gpusInUse).toFixed(0)}% of GPUs in use, ${all[0]!.startsPerCycle.toFixed(1)} starts a cycle: ` +
    `median ${spread(of(all, "medianMs"), 1)} ms, p99 ${spread(of(all, "p99Ms"), 1)} ms, peak ${spread(of(all, "peakMiB"))} MiB`
  );
}
