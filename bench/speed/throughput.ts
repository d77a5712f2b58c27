import { Arena, type ContenderName, inParallel, NODES } from "./arena.ts";
import { against, measureApart, median, sibling, spread } from "./figures.ts";

const PODS = 4800;
const GANG = 16;

/** Binding a backlog on a real API server, and the part of that which is deciding. */
export async function* throughput(rounds: number): AsyncGenerator<string> {
  const rates: Record<ContenderName, number[]> = {
    "bare binder": [],
    "kube-scheduler": [],
    Berth: [],
    "Berth, embedded database": [],
  };
  const deciding = { "kube-scheduler": [] as number[], Berth: [] as number[] };
  for (let round = 0; round < rounds; round++) {
    for (const name of Object.keys(rates) as ContenderName[]) {
      const { rate, metrics } = await drain(name);
      rates[name].push(rate);
      if (metrics) deciding["kube-scheduler"].push(algorithmMicroseconds(metrics));
    }
    deciding.Berth.push(await measureApart<number>(sibling("decide"), `${PODS}`, `${GANG}`));
  }

  yield `${NODES} nodes, ${PODS} waiting pods in gangs of ${GANG}, first binding to last`;
  for (const [name, values] of Object.entries(rates)) yield `${name}: ${spread(values)} pods/s`;
  for (const name of ["Berth", "Berth, embedded database"] as const) {
    const ofBare = median(rates[name]) / median(rates["bare binder"]);
    const ofKube = median(rates[name]) / median(rates["kube-scheduler"]);
    yield `${name}: ${(100 * ofBare).toFixed(0)}% of the bare binder ${against("70%", ofBare >= 0.7)}, ` +
      `${ofKube.toFixed(1)} × kube-scheduler ${against("2.5 ×", ofKube >= 2.5)}`;
  }
  for (const [name, values] of Object.entries(deciding))
    yield `${name} decides in ${spread(values, 1)} µs a pod`;
  const faster = median(deciding["kube-scheduler"]) / median(deciding.Berth);
  yield `deciding is ${faster.toFixed(0)} × faster ${against("50 ×", faster >= 50)}`;
}

function drain(name: ContenderName): Promise<{ rate: number; metrics?: string }> {
  return Arena.use(async (arena) => {
    await inParallel(PODS, (i) => arena.createPod(`gang-${Math.floor(i / GANG)}`, GANG, i % GANG));
    const contender = await arena.admit(name);
    try {
      return { rate: await arena.rateOf(PODS), metrics: await contender.metrics?.() };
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
