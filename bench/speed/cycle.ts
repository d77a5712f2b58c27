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
  const runs = async (nodes: number): Promise<CycleFigures[]> => {
    const all: CycleFigures[] = [];
    while (all.length < rounds) all.push(await measureApart(sibling("full-cluster"), `${nodes}`));
    return all;
  };
  const of = (all: CycleFigures[], key: keyof CycleFigures): number[] => all.map((figures) => figures[key]);
  const describe = (nodes: number, all: CycleFigures[]): string =>
    `${nodes} nodes, ${10 * nodes} waiting pods in ${all[0]!.waitingGroups} groups, ` +
    `${(100 * all[0]!.gpusInUse).toFixed(0)}% of GPUs in use, ${all[0]!.startsPerCycle.toFixed(1)} starts a cycle: ` +
    `median ${spread(of(all, "medianMs"), 1)} ms, p99 ${spread(of(all, "p99Ms"), 1)} ms, peak ${spread(of(all, "peakMiB"))} MiB`;

  const small = await runs(1000);
  yield describe(1000, small);
  const large = await runs(10_000);
  yield describe(10_000, large);
  const [p99, peak] = [median(of(large, "p99Ms")), Math.max(...of(large, "peakMiB"))];
  const growth = median(of(large, "meanMs")) / median(of(small, "meanMs"));
  yield `p99 ${p99.toFixed(0)} ms ${against("50 ms", p99 <= 50)}, ${peak.toFixed(0)} MiB ${against("1 GiB", peak < 1024)}`;
  yield `ten times the size costs ${growth.toFixed(1)} × the mean cycle ${against("15 ×", growth <= 15)}`;
}
