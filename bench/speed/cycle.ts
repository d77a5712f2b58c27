import { USUAL } from "./busy-cluster.ts";
import { against, measureApart, median, percent, sibling, spread } from "./figures.ts";
import type { CycleCase, CycleFigures } from "./full-cluster.ts";

export interface TenantFigures extends Pick<CycleFigures, "startsPerCycle" | "gpusInUse" | "waitingGroups"> {
  readonly cpuMs: number;
  readonly evictionsPerCycle: number;
}

/** Node takes the last of its limits. */
const TWO_CLUSTERS_HEAP = "--max-old-space-size=2048";

/** What is left of the target's 1.5 GiB beside the young generation, code and buffers. */
const MILLION_HEAP = "--max-old-space-size=1400";

/** The cost of a cycle on a large, full cluster with a long line. */
export async function* cycle(rounds: number): AsyncGenerator<string> {
  const cases = {
    "Plain gangs": {},
    "The usual mix": USUAL,
    "The usual mix, with tenants": { ...USUAL, tenants: true },
  };
  for (const [name, options] of Object.entries(cases)) {
    const all = await cyclesOf(rounds, { nodes: 10_000, ...options });
    const [typical, slow] = [median(of(all, "medianMs")), median(of(all, "p99Ms"))];
    yield `${name}: ${describe(all)} ${against("10 ms", typical <= 10)} ${against("30 ms", slow <= 30)}`;
  }
}

/** The same with ten times the line, nine tenths of which has no pods yet. */
export async function* million(rounds: number): AsyncGenerator<string> {
  const all = await cyclesOf(
    rounds,
    { nodes: 10_000, cycles: 200, ...USUAL, backlog: 100, dormant: 0.9, deletesFinished: true },
    MILLION_HEAP,
  );
  const [slow, peak] = [median(of(all, "p99Ms")), median(of(all, "peakMiB"))];
  yield `${describe(all)} ${against("100 ms", slow <= 100)} ${against("1.5 GiB", peak <= 1536)}`;
}

/** What it costs that every gang has a pod rule. */
export async function* rules(rounds: number): AsyncGenerator<string> {
  const [plain, ruled] = [
    await cyclesOf(rounds, { nodes: 1000 }),
    await cyclesOf(rounds, { nodes: 1000, ruled: 1 }),
  ];
  const ratio = median(of(ruled, "meanMs")) / median(of(plain, "meanMs"));
  yield `No rules: ${describe(plain)}`;
  yield `Rules: ${describe(ruled)}`;
  yield `rules cost ${ratio.toFixed(2)} × the mean cycle ${against("2 ×", ratio <= 2)}`;
}

export async function* conservative(rounds: number): AsyncGenerator<string> {
  for (const [nodes, targetMs] of [
    [1000, 100],
    [10_000, 1000],
  ] as const) {
    const all = await cyclesOf(rounds, { nodes, cycles: 30, ...USUAL, strategy: "conservative" });
    yield `${nodes} nodes: ${describe(all)} ${against(`${targetMs} ms`, median(of(all, "medianMs")) <= targetMs)}`;
  }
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

export async function cyclesOf(
  rounds: number,
  terms: CycleCase,
  ...flags: string[]
): Promise<CycleFigures[]> {
  const all: CycleFigures[] = [];
  while (all.length < rounds)
    all.push(await measureApart(...flags, sibling("full-cluster"), JSON.stringify(terms)));
  return all;
}

function of(all: CycleFigures[], key: keyof CycleFigures): number[] {
  return all.map((figures) => figures[key]);
}

export function describe(all: CycleFigures[]): string {
  return (
    `${all[0]!.waitingGroups} groups waiting, ${all[0]!.forecasts} forecasts, ` +
    `${(100 * all[0]!.gpusInUse).toFixed(0)}% of GPUs in use, ${all[0]!.startsPerCycle.toFixed(1)} starts a cycle: ` +
    `median ${spread(of(all, "medianMs"), 1)} ms, p99 ${spread(of(all, "p99Ms"), 1)} ms, ` +
    `starts committed after ${spread(of(all, "committedMs"), 1)} ms, peak ${spread(of(all, "peakMiB"))} MiB`
  );
}
