import { Arena, NODES } from "./arena.ts";
import { type ContenderName, type Cost, withBaseline } from "./contenders.ts";
import { against, measureApart, median, sibling, spread } from "./figures.ts";

export const BACKLOG = { pods: 4800, gang: 16 };

interface Drain {
  readonly rate: number;
  readonly firstBindingMs: number;
  readonly metrics?: string;
  /** Its CPU is counted from the first binding on. */
  readonly cost?: Cost;
}

/** Binding a backlog on a real API server: how soon it begins, how fast it goes, and the part of that which is deciding. */
export async function* throughput(rounds: number): AsyncGenerator<string> {
  const { pods, gang } = BACKLOG;
  const names = withBaseline("bare binder", "kube-scheduler", "Berth", "Berth, embedded database");
  const drains: (Drain & { name: ContenderName })[] = [];
  const planning: number[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const name of names) drains.push({ name, ...(await drain(name)) });
    planning.push(await measureApart<number>(sibling("decide"), `${pods}`, `${gang}`));
  }
  const of = (name: ContenderName, read: (drain: Drain) => number | undefined): number[] =>
    drains.flatMap((each) => (each.name === name ? (read(each) ?? []) : []));
  const rates = (name: ContenderName): number[] => of(name, ({ rate }) => rate);
  const starts = (name: ContenderName): number[] => of(name, ({ firstBindingMs }) => firstBindingMs / 1000);

  yield `${NODES} nodes, ${pods} waiting pods in gangs of ${gang}, first binding to last`;
  for (const name of names)
    yield `${name}: ${spread(rates(name))} pods/s, the first ${spread(starts(name), 2)} s after launch`;
  for (const name of names.slice(2)) {
    const ofBare = median(rates(name)) / median(rates("bare binder"));
    const ofKube = median(rates(name)) / median(rates("kube-scheduler"));
    const stalls = of(name, ({ cost }) => cost?.stallMs);
    yield `${name}: ${(100 * ofBare).toFixed(0)}% of the bare binder ${against("90%", ofBare >= 0.9)}, ` +
      `${ofKube.toFixed(1)} × kube-scheduler ${against("2.5 ×", ofKube >= 2.5)}, ` +
      `first binding ${against("2 s", median(starts(name)) <= 2)}`;
    yield `${name}: ${spread(of(name, ({ cost }) => cost && (1000 * cost.cpuMs) / pods))} µs of CPU a pod, ` +
      `longest stall ${spread(stalls)} ms ${against("50 ms", median(stalls) <= 50)}`;
  }
  const kube = of("kube-scheduler", ({ metrics = "" }) => algorithmMicroseconds(metrics));
  yield `kube-scheduler decides in ${spread(kube, 1)} µs a pod, and Berth in ${spread(planning, 1)}`;
  const faster = median(kube) / median(planning);
  yield `deciding is ${faster.toFixed(0)} × faster ${against("50 ×", faster >= 50)}`;
}

function drain(name: ContenderName): Promise<Drain> {
  return Arena.use(async (arena) => {
    await arena.createGangs(BACKLOG.pods, BACKLOG.gang);
    const launchedAt = performance.now();
    const contender = await arena.admit(name);
    try {
      await arena.bound(1);
      const before = await contender.cost?.();
      const rate = await arena.rateOf(BACKLOG.pods);
      const after = await contender.cost?.();
      return {
        rate,
        firstBindingMs: Math.min(...arena.boundAt) - launchedAt,
        metrics: await contender.metrics?.(),
        cost: before && after && { cpuMs: after.cpuMs, stallMs: Math.max(before.stallMs, after.stallMs) },
      };
    } finally {
      await contender.stop();
    }
  });
}

function algorithmMicroseconds(metrics: string): number {
  const read = (part: string): number =>
    Number(
      new RegExp(`^scheduler_scheduling_algorithm_duration_seconds_${part} (.+)$`, "m").exec(metrics)![1],
    );
  return (1e6 * read("sum")) / read("count");
}
