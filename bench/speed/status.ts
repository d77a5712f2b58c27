import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { Arena, inParallel, PODS } from "./arena.ts";
import { type ContenderName, withBaseline } from "./contenders.ts";
import { against, mean } from "./figures.ts";
import { type WriteLog, withWriteLog } from "./write-log.ts";

const NODES = 100;
const WAITING_PODS = 3400;
const SIZES = [16, 32, 8, 16, 4, 24];
const LIMITS_MINUTES = [60, 240, 30, 120, 480, 90, 45];
const ENDS_PER_ROUND = 3;
/** Longer than Berth takes to look at every waiting group once. */
const QUIET_MS = 3 * SECOND;
/** Writes that go on for longer are counted only this far. */
const LONGEST_MS = MINUTE / 2;

/** How many waiting pods are written to when one job ends. */
export async function* status(rounds: number): AsyncGenerator<string> {
  yield `${NODES} full nodes and ${WAITING_PODS} waiting pods, status patches in at most 30 s after one gang's end`;
  for (const name of withBaseline("Berth, embedded database")) {
    const patches = await measure(name, rounds * ENDS_PER_ROUND);
    yield `${name}: ${mean(patches).toFixed(0)} (${patches.join(", ")}) ${against("54", mean(patches) <= 54)}`;
  }
}

function measure(name: ContenderName, ends: number): Promise<number[]> {
  const play = async (arena: Arena, log: WriteLog): Promise<number[]> => {
    const gangs = await createGangs(arena, 8 * NODES + WAITING_PODS);
    const contender = await arena.admit(name);
    try {
      const patches: number[] = [];
      let before = await patchesOnceQuiet(log, 2 * MINUTE);
      for (const pods of gangs.slice(0, ends)) {
        const end = { status: { phase: "Succeeded" } };
        await Promise.all(pods.map((pod) => arena.client.patch(`${PODS}/${pod}/status`, end)));
        const after = await patchesOnceQuiet(log, LONGEST_MS);
        patches.push(after - before);
        before = after;
      }
      return patches;
    } finally {
      await contender.stop();
    }
  };
  return withWriteLog((log) => Arena.use((arena) => play(arena, log), { ...log, nodes: NODES }));
}

/** Gives the names of each gang's pods, in the order of the line. */
async function createGangs(arena: Arena, total: number): Promise<string[][]> {
  const pods: { gang: string; size: number; index: number; limit: string }[] = [];
  const gangs: string[][] = [];
  for (let i = 0; pods.length < total; i++) {
    const [size = 1, minutes] = [SIZES[i % SIZES.length], LIMITS_MINUTES[i % LIMITS_MINUTES.length]];
    const gang = `gang-${`${i}`.padStart(4, "0")}`;
    const own = Array.from({ length: size }, (_, index) => ({ gang, size, index, limit: `${minutes}m` }));
    pods.push(...own);
    gangs.push(own.map(({ index }) => `${gang}-${index}`));
  }
  await inParallel(pods.length, async (i) => {
    const pod = pods[i];
    if (pod) await arena.createPod(pod.gang, pod.size, pod.index, { "berth.dev/time-limit": pod.limit });
  });
  return gangs;
}

async function patchesOnceQuiet(log: WriteLog, longestMs: number): Promise<number> {
  const count = async (): Promise<number> => (await log.counts()).get("pods/status") ?? 0;
  const giveUpAt = performance.now() + longestMs;
  for (let last = await count(); ; ) {
    await sleep(QUIET_MS);
    const now = await count();
    if ((now === last && now > 0) || performance.now() >= giveUpAt) return now;
    last = now;
  }
}
