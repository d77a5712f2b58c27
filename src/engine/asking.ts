import type { DemandSpec } from "../core/match/demand.ts";
import type { Estimate } from "../core/match/verdict.ts";
import { type Wait, waitFor } from "../core/model/reasons.ts";
import type { Role } from "../core/model/specs.ts";
import type { Group, Member } from "./group.ts";
import { restOf } from "./holds/own-hold.ts";
import { ownerOf } from "./life.ts";
import { Wants } from "./outside/wants.ts";
import type { State } from "./state.ts";
import type { Terms } from "./terms.ts";

/** Why a waiting member cannot be offered to the planner, if it cannot. */
export function obstacleOf({ pod, refusal, retryAt }: Member, now: number): Wait | undefined {
  if (pod.obstacle || !refusal || retryAt <= now) return pod.obstacle;
  return waitFor(
    "BackingOff",
    `Its start on ${refusal.node} was refused, and will be tried again: ${refusal.cause}`,
  );
}

/** What some members that must start together ask of the planner. */
export function specFor(
  state: State,
  group: Group,
  terms: Terms,
  members: readonly Member[],
  pools?: readonly Role[],
): DemandSpec {
  const { settings, allocations } = state;
  const { timeLimitMs, started } = group;
  const { topology } = terms;
  const durationMs = Math.min(
    group.predictedMs ?? timeLimitMs ?? settings.assumedMs,
    timeLimitMs ?? Infinity,
  );
  const refused = members.flatMap(({ refusal }) => refusal?.node ?? []);
  // Any one member tells the required domain; a preferred one needs them all.
  const anchors =
    started && (topology.required || topology.preferred) ? group.where(({ seated }) => seated) : [];
  const pods = members.map(({ pod }) => pod);
  const { minResources } = terms;
  const endsAt = terms.ownLimits ? undefined : group.deadline;
  const incomplete = minResources && !started && !terms.shared && terms.hold === undefined;
  return {
    owner: ownerOf(state, group, terms),
    pods: incomplete ? [...pods, ...restOf(group, minResources, pods)] : pods,
    pools,
    durationMs,
    assumed: endsAt === undefined && durationMs !== timeLimitMs,
    unlimited: timeLimitMs === undefined,
    endsAt,
    beside: [...new Set(anchors.map(({ pod }) => allocations.get(pod.uid)!.booking.node))],
    topology,
    preempts: terms.preempts && settings.victims !== "none" && (group.setback?.meekUntil ?? 0) <= state.now,
    avoid: refused.length + group.avoided.size > 0 ? new Set([...refused, ...group.avoided]) : undefined,
    banned: group.badNodes,
    grewTo: group.grewTo,
  };
}

/** What each set of members asks of the planner, but for those that no pool can ever serve, or that are early. */
export function specsFor(
  state: State,
  group: Group,
  terms: Terms,
  sets: readonly (readonly Member[])[],
): { specs: DemandSpec[]; impossible: Wait | undefined } {
  const wants = terms.pools && sets.length > 0 ? new Wants(state.pools, group, terms) : undefined;
  const specs: DemandSpec[] = [];
  const early = setClaim(state, group, sets.length > 0 ? (terms.hold ?? group.ownHold) : undefined);
  if (early) return { specs, impossible: early };
  let impossible: Wait | undefined;
  for (const members of sets) {
    const pools = wants?.take(members);
    if (pools && !Array.isArray(pools)) impossible ??= pools;
    else specs.push(specFor(state, group, terms, members, pools));
  }
  return { specs, impossible };
}

/** Notes which hold a group claims. Gives what it waits for, if that hold has yet to start. */
function setClaim({ holds }: State, group: Group, id: string | undefined): Wait | undefined {
  if (id !== group.claim) {
    if (group.claim !== undefined) holds.claimants.delete(group.claim, group);
    if (id !== undefined) holds.claimants.add(id, group);
    group.claim = id;
    group.remark = undefined;
  }
  const hold = id === undefined ? undefined : holds.get(id);
  if (hold?.state !== "scheduled" || hold.terms.namespace !== group.namespace) return undefined;
  return waitFor("WaitingForHold", `Waiting for hold ${id} to start.`);
}

/** For a group that can ask for nothing: says why, if it has anything to wait for. */
export function stall({ line, journal }: State, group: Group, obstacle: Wait | undefined): void {
  if (group.wait?.message !== obstacle?.message || group.demands.length > 0) journal.show(group);
  line.ask(group, []);
  group.obstacle = obstacle;
  group.estimate = undefined;
}

/** @param obstacle what the group waits for, where the planner cannot know */
export function offer(
  { line, journal }: State,
  group: Group,
  specs: readonly DemandSpec[],
  obstacle?: Wait,
): void {
  if (obstacle && obstacle.message !== group.obstacle?.message) journal.show(group);
  line.ask(group, specs);
  group.obstacle = obstacle;
}

/** Asks for room for each set of members. With none to ask for, the group waits for `obstacle`. */
export function ask(
  state: State,
  group: Group,
  terms: Terms,
  sets: readonly (readonly Member[])[],
  obstacle?: Wait,
): void {
  const { specs, impossible } = specsFor(state, group, terms, sets);
  if (specs.length > 0) offer(state, group, specs);
  else stall(state, group, impossible ?? obstacle);
  if (group.obstacle?.reason !== "WaitingForHold") return;
  setEstimate(state, group, {
    at: state.holds.get(group.claim!)!.terms.startAt,
    reserved: true,
    assumed: false,
  });
}

export function setEstimate({ journal }: State, group: Group, estimate: Estimate | undefined): void {
  if (group.estimate?.at !== estimate?.at) journal.show(group);
  group.estimate = estimate;
}

/** The obstacle of the first member that has one, as the whole group's reason. */
export function firstObstacle(members: readonly Member[], now: number): Wait | undefined {
  for (const member of members) {
    const obstacle = obstacleOf(member, now);
    if (obstacle)
      return member.group.lone
        ? obstacle
        : { ...obstacle, message: `Pod ${member.pod.name}: ${obstacle.message}` };
  }
  return undefined;
}
