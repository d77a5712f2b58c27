import { setTimeout as sleep } from "node:timers/promises";
import type { Fleet, Replica } from "./fleet.ts";
import type { Stage } from "./stage.ts";

const SIGNALS = { kill: "SIGKILL", pause: "SIGSTOP", stop: "SIGTERM" } as const;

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

export async function restartApiServer({ plane }: Stage, downMs: number): Promise<void> {
  await plane.stopApiServer();
  await sleep(downMs);
  await plane.startApiServer();
}
