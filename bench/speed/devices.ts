import { Arena, inParallel, NODES } from "./arena.ts";
import type { Gpus } from "./busy-cluster.ts";
import { USUAL } from "./busy-cluster.ts";
import type { ContenderName } from "./contenders.ts";
import { cyclesOf, describe } from "./cycle.ts";
import { against, median, spread } from "./figures.ts";
import type { CycleFigures } from "./full-cluster.ts";

const PODS = 2400;
const GANG = 16;
const CYCLE_NODES = 10_000;

/** Allocating devices to a backlog, and binding it, on a real API server. */
export async function* claims(rounds: number): AsyncGenerator<string> {
  const [kube, berth]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    kube.push(await drain("kube-scheduler"));
    berth.push(await drain("Berth"));
  }
  const ratio = median(berth) / median(kube);
  yield `${NODES} nodes of 8 devices, ${PODS} waiting pods with a claim each, in gangs of ${GANG}, first write to last binding`;
  yield `kube-scheduler: ${spread(kube)} pods/s`;
  yield `Berth: ${spread(berth)} pods/s, ${ratio.toFixed(1)} × kube-scheduler ${against("3 ×", ratio >= 3)}`;
}

/** The cycle on a large, full cluster whose GPUs are claimed, beside the same jobs with a device plugin. */
export async function* devices(rounds: number): AsyncGenerator<string> {
  const run = (gpus: Gpus): Promise<CycleFigures[]> =>
    cyclesOf(rounds, { nodes: CYCLE_NODES, ...USUAL, gpus });
  const [plain, claimed] = [await run("plain"), await run("claimed")];
  const meanOf = (all: CycleFigures[]): number => median(all.map(({ meanMs }) => meanMs));
  const ratio = meanOf(claimed) / meanOf(plain);
  yield `plain nvidia.com/gpu: ${describe(plain)}`;
  yield `claims: ${describe(claimed)}`;
  yield `claims cost ${ratio.toFixed(2)} × the mean cycle of the plain resource ${against("2 ×", ratio <= 2)}`;
}

/** In pods a second. */
function drain(name: ContenderName): Promise<number> {
  const play = async (arena: Arena): Promise<number> => {
    await inParallel(PODS, (i) => arena.createPod(`gang-${Math.floor(i / GANG)}`, GANG, i % GANG));
    await arena.claimsMade();
    const contender = await arena.admit(name);
    try {
      const rate = await arena.rateOf(PODS);
      const allocated = await arena.allocatedDevices();
      if (allocated !== PODS) throw new Error(`${name} gave ${PODS} pods ${allocated} different devices`);
      return rate;
    } finally {
      await contender.stop();
    }
  };
  return Arena.use(play, { claims: true });
}
