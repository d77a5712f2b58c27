import { against, measureApart, median, percent, sibling, spread } from "./figures.ts";

export interface CycleFigures {
  readonly medianMs: number;
  readonly p99Ms: number;
  readonly meanMs: number;
  readonly peakMiB: number;
  readonly startsPerCycle: number;
  readonly gpusInUse: number;
  readonly waitingGroups: number;
}

export interface TenantFigures extends Pick<CycleFigures, "startsPerCycle" | "gpusInUse" | "waitingGroups"> {
  readonly cpuMs: number;
  readonly evictionsPerCycle: number;
}

/** Node takes the last of its limits. */
const TWO_CLUSTERS_HEAP = "--max-old-space-size=2048";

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

/** The same cycle under fair share, with the jobs coming from one tenant or from a tree of a thousand. */
export async function* tenants(rounds: number): AsyncGenerator<string> {
  const ratios: number[] = [];
  while (ratios.length < rounds) {
    const [one, tree] = await measureApart<[TenantFigures, TenantFigures]>(
      TWO_CLUSTERS_HEAP,
      sibling("tenant-cycles"),
    );
    ratios.push(tree.cpuMs / one.cpuMs);
    for (const [
      name,
      { cpuMs, startsPerCycle, evictionsPerCycle, gpusInUse, waitingGroups },
    ] of Object.entries({ one, tree }))
      yield `${name}: ${cpuMs.toFixed(0)} ms of CPU, ${startsPerCycle.toFixed(1)} starts and ${evictionsPerCycle.toFixed(1)} evictions a cycle; ${percent(gpusInUse, 0)} of GPUs in use, ${waitingGroups} groups waiting`;
  }
  yield `the tree costs ${spread(ratios, 2)} × the mean cycle of one tenant ${against("2 ×", median(ratios) <= 2)}`;
}

async function runs(rounds: number, nodes: number): Promise<CycleFigures[]> {
  const all: CycleFigures[] = [];
  while (all.length < rounds) all.push(await measureApart(sibling("full-cluster"), `--nodes=${nodes}`));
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
