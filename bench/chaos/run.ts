import { waitFor } from "../../test/support/wait-for.ts";
import { audit, auditHeap, remainsOn } from "./audit.ts";
import { everyDeviceDrill } from "./drills.ts";
import { heapBytesOf, type Replica } from "./fleet.ts";
import { type Servers, type Stage, setStage } from "./stage.ts";
import { type Plan, storm, type Toll } from "./storm.ts";
import { strikeLeader } from "./strikes.ts";

const REPLICAS = 3;
/** Of the storm's gangs: how many more run in calm before it, and again after it. */
const CALM_SHARE = 0.1;
const SETTLE_MS = 300_000;

export interface Result {
  readonly figures: Record<string, number | string>;
  readonly violations: string[];
  /** Of every replica, one after another. */
  readonly logs: string;
}

/** Calm, a storm, and calm again. The first replica leads in both calms, so its heap can be compared. */
export async function runChaos(
  servers: Servers,
  plan: Plan & { seed: number },
  say: (line: string) => void,
): Promise<Result> {
  const began = performance.now();
  // Too few for all of a round's gangs, so that there is a line.
  const stage = await setStage(servers, Math.ceil(plan.gangs / plan.strikes) + 2, plan.seed);
  const { fleet, workload, witness, deviceWitness, customer, desk } = stage;
  try {
    const veteran = await fleet.add();
    const calm = async (): Promise<number> => {
      await workload.submitSome(Math.ceil(plan.gangs * CALM_SHARE));
      await settle(stage);
      return heapBytesOf(veteran);
    };
    const [heapBefore] = await Promise.all([
      calm(),
      ...Array.from({ length: REPLICAS - 1 }, () => fleet.add()),
    ]);
    const toll = await storm(stage, plan, veteran, say);
    await handOverTo(veteran, stage, toll);
    const heapAfter = await calm();

    const calmViolations = audit(await remainsOn(stage));
    // A hold that is left could keep the last gang waiting.
    const unspent = await customer.releaseRest();
    const unclaimable = await everyDeviceDrill(stage);
    if (unclaimable.length === 0) await settle(stage);
    await waitFor("all claims to be freed", () => deviceWitness.allocatedClaims === 0).catch(() => {});

    const remains = await remainsOn(stage);
    const violations = [
      ...witness.violations,
      ...deviceWitness.audit(),
      ...unclaimable,
      ...customer.violations,
      ...toll.violations,
      ...new Set([...calmViolations, ...audit(remains)]),
      ...auditHeap(heapBefore, heapAfter),
      ...fleet.crashes,
    ];
    const figures = {
      minutes: tenths((performance.now() - began) / 60_000),
      nodes: stage.nodes.all.length,
      "gangs completed": workload.completed.size,
      "their pods": workload.pods,
      "groups seen on the event stream": customer.groups.size,
      "gangs that had a lease": desk.served.size,
      ...Object.fromEntries(Object.entries(customer.holds).map(([what, count]) => [`holds ${what}`, count])),
      "holds left unspent": unspent,
      "pods checked for the devices of a claim": deviceWitness.checked.byClaim,
      "pods checked for the devices of a plain resource": deviceWitness.checked.byResource,
      "take-over after SIGKILL": spread(toll.takeOvers.kill),
      "take-over after SIGSTOP": spread(toll.takeOvers.pause),
      "take-over after SIGTERM": spread(toll.takeOvers.stop),
      "restarts of Postgres, and of the API server": toll.outages,
      "drills, each with an outage of over a minute": toll.drills,
      "nodes lost": stage.nodes.toll.lost,
      "node flaps": stage.nodes.toll.flaps,
      "most GPUs bound on a node": witness.peak.gpus,
      "most gangs in the fixed pool": witness.peak.seats,
      "longest partial gang, s": tenths(witness.peak.partialMs / 1000),
      "longest that devices awaited their pod, s": tenths(deviceWitness.longestUnusedMs / 1000),
      "heap before, MiB": tenths(heapBefore / 2 ** 20),
      "heap after, MiB": tenths(heapAfter / 2 ** 20),
    };
    return { figures, violations, logs: remains.logs };
  } finally {
    await stage.clear();
  }
}

/** Stops the others in good order, the leader last. */
async function handOverTo(veteran: Replica, { fleet }: Stage, toll: Toll): Promise<void> {
  const leader = await fleet.leader();
  const standbys = [...fleet.serving].filter((replica) => replica !== veteran && replica !== leader);
  for (const replica of standbys) {
    fleet.withdraw(replica);
    await replica.process.kill("SIGTERM");
  }
  if (leader !== veteran) toll.takeOvers.stop.push(await strikeLeader(fleet, leader, "stop"));
}

/** Gives up quietly, since the audit says better what is left. */
async function settle(stage: Stage): Promise<void> {
  const { workload, witness } = stage;
  const inPlay = (gang: string): boolean => !workload.failed.has(gang);
  const quiet = () =>
    !workload.unfinished.some(inPlay) && ![...witness.pods.values()].some(({ gang }) => inPlay(gang));
  await waitFor("all gangs to end", quiet, { timeoutMs: SETTLE_MS }).catch(() => {});
  await waitFor("Berth to catch up", async () => audit(await remainsOn(stage)).length === 0).catch(() => {});
}

function spread(timesMs: readonly number[]): string {
  const seconds = timesMs.map((ms) => tenths(ms / 1000)).sort((a, b) => a - b);
  return seconds.length > 0
    ? `${seconds.length} times: median ${seconds[seconds.length >> 1]} s, longest ${seconds.at(-1)} s`
    : "none";
}

function tenths(value: number): number {
  return Math.round(value * 10) / 10;
}
