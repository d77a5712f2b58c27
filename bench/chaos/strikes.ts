import { setTimeout as sleep } from "node:timers/promises";
import type { Fleet, Replica } from "./fleet.ts";
import type { Stage } from "./stage.ts";
import { insist, PODS } from "./workload.ts";

const SIGNALS = { kill: "SIGKILL", pause: "SIGSTOP", stop: "SIGTERM" } as const;

/** A refusal is logged a little after it is given. */
const LOG_LAG_MS = 5000;

export type Blow = keyof typeof SIGNALS;

/** Returns how long it was until another replica had made a plan. */
export async function strikeLeader(fleet: Fleet, leader: Replica, blow: Blow): Promise<number> {
  const struckAt = performance.now();
  leader.process.signal(SIGNALS[blow]);
  fleet.withdraw(leader);
  await fleet.leader();
  return performance.now() - struckAt;
}

/** Makes the fleet whole again. One that was paused wakes just as its successor is binding. */
export async function recover(fleet: Fleet, struck: Replica, blow: Blow): Promise<void> {
  if (blow !== "pause") return void (await fleet.add());
  struck.process.signal("SIGCONT");
  await fleet.enlist(struck);
}

export async function restartPostgres({ postgres }: Stage, downMs: number): Promise<void> {
  await postgres.stopServer();
  await sleep(downMs);
  await postgres.startServer();
}

export async function restartApiServer({ plane, restarts }: Stage): Promise<void> {
  const from = Date.now();
  await plane.stopApiServer();
  await plane.startApiServer();
  restarts.push([from, Date.now() + LOG_LAG_MS]);
}

/** Takes one node after another away with its pods, and brings it back under the same name. Returns how many. */
export async function churnNodes(stage: Stage, signal: AbortSignal): Promise<number> {
  const { plane, nodes, join, random } = stage;
  let count = 0;
  for (; !signal.aborted; count++) {
    const name = random.pick(nodes);
    const itsPods = `${PODS}?fieldSelector=spec.nodeName%3D${name}`;
    await insist(`${name} to go`, () => plane.client.delete(`/api/v1/nodes/${name}`));
    await insist(`${name}'s pods to go`, () => plane.client.delete(itsPods, { gracePeriodSeconds: 0 }));
    await sleep(random.int(1000, 5000));
    await join(name);
    await sleep(random.int(5000, 15_000), undefined, { signal }).catch(() => {});
  }
  return count;
}
