import { setTimeout as sleep } from "node:timers/promises";
import type { V1Job, V1Pod } from "@kubernetes/client-node";
import { pod, type Shape } from "../../test/support/manifests.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { auditSurvivors, auditVictim } from "./audit.ts";
import { WITH_SLICE } from "./device-witness.ts";
import { claiming } from "./devices.ts";
import { STEADY, STEADY_TAINT } from "./nodes.ts";
import { type Stage, URGENT } from "./stage.ts";
import { recover, restartApiServer } from "./strikes.ts";
import { GPUS_PER_NODE, INDEX } from "./witness.ts";
import { insist, JOBS, PODS } from "./workload.ts";

// Each drill stages one trouble that must cost nobody anything, and returns the promises that were broken.

/** Longer than the minute that Berth gives a gang that has lost a pod. */
const OUTAGE_MS = 65_000;
/** Time enough for Berth to see a change, and to do any harm. */
const REACTION_MS = 5000;
const PATIENCE = { timeoutMs: 60_000, pollMs: 500 };
/** After an outage, the Job controller may take minutes to catch up. That time is not Berth's. */
const CONTROLLER_PATIENCE = { ...PATIENCE, timeoutMs: 360_000 };
const START = "sandbox.berth.dev/start";

/** A gang that runs on a steady node through all of `storm`, and must lose no pod. */
export async function withBystander(stage: Stage, storm: () => Promise<unknown>): Promise<string[]> {
  const gang = await stage.workload.submitKept(2, on(STEADY.calm, 1));
  const before = await bound(stage, gang, 2);
  await storm();
  const after = await podsOf(stage, gang);
  stage.workload.letEnd(gang);
  return auditSurvivors("no cause", before, after);
}

/** A node is NotReady for a second while a gang is still pulling its image there. */
export async function blipDrill(stage: Stage): Promise<string[]> {
  const { plane, workload, nodes } = stage;
  const gang = await workload.submitKept(2, { ...on(STEADY.calm, 1), annotations: { [START]: "stalls" } });
  const before = await bound(stage, gang, 2);
  await nodes.flap(STEADY.calm);
  await sleep(REACTION_MS);
  const broken = auditSurvivors("a blip", before, await podsOf(stage, gang));

  for (const { metadata } of before) {
    const pulled = { metadata: { annotations: { [START]: "runs" } } };
    await insist("an image to arrive", () => plane.client.patch(`${PODS}/${metadata?.name}`, pulled));
  }
  workload.letEnd(gang);
  return broken;
}

/** A Job that may not fail even once is preempted. That it completes afterwards is for the audit to see. */
export async function preemptionDrill(stage: Stage): Promise<string[]> {
  const { plane, workload } = stage;
  const half = on(STEADY.contested, GPUS_PER_NODE / 2);
  const victim = await workload.submitKept(2, half);
  const gangs = [victim];
  try {
    await bound(stage, victim, 2);
    const urgent = await workload.submitKept(2, {
      ...half,
      spec: { ...half.spec, priorityClassName: URGENT },
    });
    gangs.push(urgent);
    await bound(stage, urgent, 2);
    await sleep(REACTION_MS);
    return auditVictim(await plane.client.get<V1Job>(`${JOBS}/${victim}`));
  } catch {
    const last = gangs.at(-1) ?? victim;
    return [`not bound within a minute: ${last}, which has ${(await podsOf(stage, last)).length} of 2 pods`];
  } finally {
    for (const gang of gangs) workload.letEnd(gang);
  }
}

/**
 * A gang loses a pod, and the API server is then down for longer than Berth waits for another. The pods have no
 * Job, whose controller could take a minute more to come back, and so make an eviction right.
 */
export async function outageDrill(stage: Stage, number: number): Promise<string[]> {
  const { plane, workload, witness, fleet } = stage;
  const gang = `bare-${number}`;
  const create = (name: string, index: number) => {
    const marks = { group: gang, size: 3, labels: { size: "3" }, annotations: { [INDEX]: `${index}` } };
    const member = pod(`${gang}-${name}`, { ...on(STEADY.calm, 1), ...marks });
    return insist(`a pod of ${gang} to be made`, () => plane.client.post(PODS, member));
  };
  workload.keep(gang);
  await Promise.all(["lost", "a", "b"].map(create));
  const members = await bound(stage, gang, 3);
  // The witness's clock does not stop for an outage, so no other gang may go into one with its time half spent.
  await waitFor("all gangs to be whole", () => witness.partialGangs === 0, PATIENCE).catch(() => {});
  await plane.client.delete(`${PODS}/${gang}-lost`, { gracePeriodSeconds: 0 });
  await sleep(REACTION_MS / 2);
  await workload.submitSome(3);

  // Every other time no standby can take over, so that the leader which saw the loss is the one that decides.
  const leader = await fleet.leader();
  const paused = number % 2 === 0 ? [...fleet.serving].filter((replica) => replica !== leader) : [];
  for (const replica of paused) {
    fleet.withdraw(replica);
    replica.process.freeze();
  }
  await restartApiServer(stage, OUTAGE_MS);
  await fleet.leader();
  await sleep(REACTION_MS);
  await create("replacement", 0);
  const mended = await bound(stage, gang, 3).then(
    () => true,
    () => false,
  );
  const healthy = members.filter(({ metadata }) => metadata?.name !== `${gang}-lost`);
  const broken = auditSurvivors("an outage", healthy, await podsOf(stage, gang));
  await Promise.all(paused.map((replica) => recover(fleet, replica, "pause")));
  await insist(`${gang} to go`, () => plane.client.delete(pathOf(gang)));
  return mended ? broken : [...broken, `not mended after an outage: ${gang}`];
}

/** With nothing else left, one gang claims every device. A device that Berth still counts as taken would keep it waiting. */
export async function everyDeviceDrill(stage: Stage): Promise<string[]> {
  const { workload, nodes } = stage;
  const size = nodes.all.filter((name) => name.endsWith(WITH_SLICE)).length;
  const { labels, spec } = claiming(GPUS_PER_NODE);
  const gang = await workload.submitKept(size, { labels, spec: { ...spec, tolerations: [STEADY_TAINT] } });
  const broken = await bound(stage, gang, size).then(
    () => [],
    () => [`not every device could be claimed: ${gang}`],
  );
  workload.letEnd(gang);
  return broken;
}

function on(node: string, gpus: number): Shape {
  return { gpus, spec: { nodeSelector: { "kubernetes.io/hostname": node }, tolerations: [STEADY_TAINT] } };
}

function pathOf(gang: string): string {
  return `${PODS}?labelSelector=berth.dev/group%3D${gang}`;
}

async function podsOf({ plane }: Stage, gang: string): Promise<V1Pod[]> {
  return (await plane.client.get<{ items: V1Pod[] }>(pathOf(gang))).items;
}

/** Waits until so many of its pods have a node. */
async function bound(stage: Stage, gang: string, count: number): Promise<V1Pod[]> {
  const areMade = async (): Promise<boolean> => (await podsOf(stage, gang)).length >= count;
  await waitFor(`the pods of ${gang} to be made`, areMade, CONTROLLER_PATIENCE);
  const read = async () =>
    (await podsOf(stage, gang)).filter(
      ({ spec, metadata }) => spec?.nodeName && !metadata?.deletionTimestamp,
    );
  return waitFor(`${gang} to be bound`, read, { ...PATIENCE, until: (pods) => pods.length === count });
}
