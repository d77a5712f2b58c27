import { setTimeout as sleep } from "node:timers/promises";
import { blipDrill, outageDrill, preemptionDrill, withBystander } from "./drills.ts";
import type { Replica } from "./fleet.ts";
import type { Stage } from "./stage.ts";
import { type Blow, recover, restartApiServer, restartPostgres, strikeLeader } from "./strikes.ts";

/** Gangs arrive over about as long as a round lasts. */
const ROUND_MS = 12_000;
const ROUNDS_PER_OUTAGE = 10;

export interface Plan {
  readonly gangs: number;
  /** How often the leader is killed or paused. */
  readonly strikes: number;
}

export interface Toll {
  /** How long each take-over took, in milliseconds. */
  readonly takeOvers: Record<Blow, number[]>;
  outages: number;
  drills: number;
  /** The promises that the drills saw broken. */
  readonly violations: string[];
}

/** @param veteran is only ever paused, so that one process lives through it all */
export async function storm(
  stage: Stage,
  plan: Plan,
  veteran: Replica,
  say: (line: string) => void,
): Promise<Toll> {
  const { fleet, workload, customer, nodes, random } = stage;
  const toll: Toll = { takeOvers: { kill: [], pause: [], stop: [] }, outages: 0, drills: 0, violations: [] };
  const recoveries: Promise<void>[] = [];
  const strike = async (blow: Blow): Promise<void> => {
    await sleep(random.int(0, 4000));
    // The one before last, so that there is always a standby and yet a strike can follow close on a take-over.
    await recoveries.at(-2);
    const leader = await fleet.leader();
    const dealt = leader === veteran ? "pause" : blow;
    const tookMs = await strikeLeader(fleet, leader, dealt);
    toll.takeOvers[dealt].push(tookMs);
    say(
      `${dealt}: ${Math.round(tookMs)} ms; ${workload.completed.size} of ${workload.submitted.length} gangs done`,
    );
    recoveries.push(recover(fleet, leader, dealt));
  };
  const handOver = async (): Promise<void> => {
    if ((await fleet.leader()) !== veteran) await strike("stop");
  };
  const outages = async (): Promise<void> => {
    // Every other outage of the database outlasts the leader's row.
    await restartPostgres(stage, toll.outages++ % 2 === 0 ? 0 : 12_000);
    await fleet.leader();
    await restartApiServer(stage, 0);
  };
  const record = (broken: readonly string[]): void => {
    toll.violations.push(...broken);
    say(`drills: ${broken.join("; ") || "no promise is broken"}`);
  };
  const drills = async (): Promise<void> => {
    await Promise.all(recoveries);
    record((await Promise.all([blipDrill(stage), preemptionDrill(stage)])).flat());
    await nodes.withNoOtherLoss(async () => record(await outageDrill(stage, toll.drills++)));
  };
  const trouble = async (round: number): Promise<void> => {
    await strike(round % 4 === 3 ? "pause" : "kill");
    if (round % ROUNDS_PER_OUTAGE === 0) await outages();
    if (round % ROUNDS_PER_OUTAGE === 1) await drills();
    if (round % 3 === 2) await handOver();
  };

  const calm = new AbortController();
  const rounds = async (): Promise<void> => {
    const dueBy = (round: number): number => Math.round((plan.gangs * round) / plan.strikes);
    for (let round = 0; round < plan.strikes; round++)
      await Promise.all([workload.submitSome(dueBy(round + 1) - dueBy(round), ROUND_MS), trouble(round)]);
    await Promise.all(recoveries);
  };
  const inBackground = () => [
    nodes.churn(calm.signal),
    nodes.keepFlapping(calm.signal),
    customer.hold(calm.signal),
  ];
  const evictions = await withBystander(stage, () =>
    Promise.all([...inBackground(), rounds().finally(() => calm.abort())]),
  );
  toll.violations.push(...evictions);
  return toll;
}
