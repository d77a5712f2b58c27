import { setTimeout as sleep } from "node:timers/promises";
import { Arena, inParallel, NODES } from "./arena.ts";
import type { ContenderName } from "./contenders.ts";
import { against, median, spread } from "./figures.ts";

const SIZE = 64;
const GANGS_PER_ROUND = 5;
const WARM_UP_GANGS = 3;
/** For each gang to find the cluster idle. */
const PAUSE_MS = 1500;

type Create = (pod: (index: number) => Promise<unknown>) => Promise<void>;

const ARRIVALS: Record<string, Create> = {
  "all at once": (pod) => inParallel(SIZE, pod),
  "in the Job controller's doubling batches": async (pod) => {
    for (let made = 0; made < SIZE; made = 2 * made + 1) {
      await inParallel(Math.min(made + 1, SIZE - made), (i) => pod(made + i));
    }
  },
};

/** One gang on an idle cluster, from its last pod created to its last pod bound. */
export async function* latency(rounds: number): AsyncGenerator<string> {
  yield `a ${SIZE}-pod gang on ${NODES} idle nodes, last pod created to last pod bound`;
  for (const [arrival, create] of Object.entries(ARRIVALS)) {
    const kube = await measure("kube-scheduler", create, rounds * GANGS_PER_ROUND);
    const berth = await measure("Berth", create, rounds * GANGS_PER_ROUND);
    const verdict = against("no slower", median(berth) <= median(kube));
    yield `created ${arrival}: Berth ${spread(berth)} ms, kube-scheduler ${spread(kube)} ms ${verdict}`;
  }
}

function measure(name: ContenderName, create: Create, gangs: number): Promise<number[]> {
  return Arena.use(async (arena) => {
    const contender = await arena.admit(name);
    const delays: number[] = [];
    try {
      for (let gang = 1; gang <= WARM_UP_GANGS + gangs; gang++) {
        await sleep(PAUSE_MS);
        await create((index) => arena.createPod(`gang-${gang}`, SIZE, index));
        const createdAt = performance.now();
        await arena.bound(gang * SIZE);
        delays.push(arena.boundAt.at(-1)! - createdAt);
      }
    } finally {
      await contender.stop();
    }
    return delays.slice(WARM_UP_GANGS);
  });
}
