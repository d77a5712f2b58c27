import { HOUR } from "../../src/core/base/duration.ts";
import { shapeOf } from "../../src/sim/job.ts";
import { BusyCluster } from "./busy-cluster.ts";
import { against, median, percentile } from "./figures.ts";

const NODES = 5000;
const QUERIES_PER_ROUND = 50;

/** Ten shapes at a time, on a full cluster, where nearly every answer needs an estimate. */
export async function* capacity(rounds: number): AsyncGenerator<string> {
  const busy = new BusyCluster(NODES, {});
  const { world } = busy;
  await busy.warmUp();
  const times: number[] = [];
  let estimates = 0;
  while (times.length < rounds * QUERIES_PER_ROUND) {
    await busy.step();
    const jobs = Array.from({ length: 10 }, () => busy.randomJob());
    const shapes = jobs.map(({ name, pods, topology }) => shapeOf(name, pods, { topology }));
    const began = performance.now();
    const fits = world.scheduler.capacity.query({
      namespace: "default",
      shapes,
      timeLimitMs: HOUR,
      priority: 0,
    });
    await world.run(world.clock.now());
    times.push(performance.now() - began);
    estimates += (await fits).filter(({ estimatedStart }) => estimatedStart !== undefined).length;
  }
  const [typical, slow] = [median(times), percentile(times, 0.95)];
  yield `${NODES} nodes, ten shapes, ${(estimates / times.length).toFixed(1)} of them with an estimate: ` +
    `median ${typical.toFixed(0)} ms ${against("50 ms", typical <= 50)}, p95 ${slow.toFixed(0)} ms`;
}
