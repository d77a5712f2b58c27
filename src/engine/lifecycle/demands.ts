import { largest, sum } from "../../core/base/collections.ts";
import type { Demand, DemandSpec } from "../../core/match/demand.ts";
import { settledBy } from "../../core/match/flavor-choice.ts";
import { isSliced } from "../../core/model/ranks.ts";
import type { Wait } from "../../core/model/reasons.ts";
import { sparesOn } from "../../core/queue/lending.ts";
import { Anchors } from "../../core/slices/anchors.ts";
import type { Assignment, Booking, Owner } from "../../core/timeline/booking.ts";
import { compareStanding, makeOwner } from "../../core/timeline/booking.ts";
import { viewNow } from "../../core/timeline/view.ts";
import type { Candidate } from "../gates/gates.ts";
import { podGateOf } from "../gates/gates.ts";
import type { Group } from "../group/group.ts";
import { isActive, isPlaced, type Member } from "../group/member.ts";
import { awaitsPods, deadlineBetweenStages, placesOf, surplusOf } from "../group/places.ts";
import type { PodSet } from "../group/pod-sets.ts";
import { podSetsOf } from "../group/pod-sets.ts";
import { expectedMsOf, predictedMsOf } from "../group/run-times.ts";
import { requiredOf } from "../group/size.ts";
import { inSliceOrder, joinersOf } from "../group/slices.ts";
import { termsOf } from "../group/terms.ts";
import { unmadeOf } from "../group/unmade.ts";
import { hasTasks, isArray } from "../group/workloads.ts";
import { poolOrderOf } from "../pools/choice.ts";
import { PoolNeeds } from "../pools/needs.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { GroupRecord } from "../ports/records.ts";
import type { Uses } from "../state/state.ts";

// What a group's pods ask of the planner.

/** Pods that start together or not at all. */
export interface Batch {
  readonly members: readonly Member[];
  /** Placeholders, which start with them. */
  readonly unmade?: readonly OwnPod[];
  /**
   * `missing` pods make the group whole, a `further` pod is among those that it asks for, and an `optional` one is
   * beyond them, and takes only idle room.
   */
  readonly need: "missing" | "further" | "optional";
}

/** A group as one review finds it. */
export type Roster = Pick<Candidate, "group" | "terms" | "members" | "places" | "unmade">;

export function rosterOf({ groups, tenants }: Uses<"groups" | "tenants">, group: Group): Roster {
  const members = inSliceOrder(group.where(isActive));
  const places = placesOf(group, members);
  const unmade = group.attempt ? [] : unmadeOf(groups, places);
  const terms = termsOf(unmade.length > 0 ? [...members, ...unmade] : members, tenants.of(group.namespace));
  return { group, terms, members, places, unmade };
}

export function candidateOf(roster: Roster): Candidate {
  const { group, terms, members, places, unmade } = roster;
  const [due, later] = podSetsOf(group, terms, members, places);
  return { group, terms, members, places, unmade, due, later };
}

/** The pods that a set lacks go together. Once it has started, each further one goes by itself, or with its slice. */
export function batchesOf({ group, terms, members, places }: Candidate, set: PodSet, now: number): Batch[] {
  const ready = set.waiting.filter((member) => !podGateOf(group, member, now));
  const together = ready.splice(0, set.missing + (set.arrived ?? 0));
  const batches: Batch[] = together.length > 0 ? [{ members: together, need: "missing" }] : [];
  if (!group.attempt || set.role !== "gang") return batches;
  const placed = members.filter(isPlaced).length;
  const awaited = sum(places, (some) => some.awaited) - (set.arrived ?? 0);
  const vacant = isArray(group)
    ? Infinity
    : requiredOf(group, terms, members) - placed - together.length - awaited;
  const surplus = surplusOf(places);
  let ahead = 0;
  for (const some of joinersOf(ready, together, members)) {
    const optional = ahead >= vacant || some.every((member) => surplus.has(member));
    batches.push({ members: some, need: optional ? "optional" : "further" });
    ahead += some.length;
  }
  // With no member left, the first to start picks the domain and takes the pools for the rest.
  return placed === 0 && !isArray(group) && (terms.topology.required !== undefined || terms.pools)
    ? batches.slice(0, 1)
    : batches;
}

type SpecParts = Uses<"settings" | "planner" | "tenants" | "allocations" | "leases">;

/** Works out what all of a group's batches have in common, and gives the way to make each one's spec. */
export function specMaker(
  state: SpecParts,
  { group, terms, members, unmade }: Omit<Roster, "places">,
): (batch: Batch) => DemandSpec {
  const { settings, allocations, leases, now } = state;
  const { attempt, facts } = group;
  const { timeLimitMs, avoided, backoff } = facts;
  const predictedMs = predictedMsOf(settings, facts);
  const { topology } = terms;
  const owner =
    attempt?.owner ?? ownerInLine(state, group, unmade.length > 0 ? [...members, ...unmade] : members);
  const durationMs = Math.min(predictedMs ?? timeLimitMs ?? settings.assumedMs, timeLimitMs ?? Infinity);
  const expectedMs = settings.ordersByPrediction ? expectedMsOf(facts, "typicalMs") : undefined;
  const array = isArray(group);
  // An array's tasks have no bearing on each other.
  const placed = attempt && !array ? members.filter(isPlaced) : [];
  // Tasks in waves, and later pods that state their own limits, share no deadline with the pods before them.
  const apart = attempt !== undefined && (hasTasks(group) || (terms.ownLimits && awaitsPods(group)));
  const gangDeadline = apart
    ? undefined
    : (largest(placed, ({ placement }) => placement.deadline) ?? deadlineBetweenStages(group));
  // A pod that takes up new work gets the whole limit. One that joins the gang's work ends with the gang.
  const takesNewWork = terms.ownLimits || Boolean(attempt?.succeeded) || array;
  // Any one member tells the required domain; a preferred one needs them all.
  const sliced = members.some(({ pod }) => isSliced(pod));
  const mates = (topology.required || topology.preferred || sliced ? placed : []).flatMap(({ pod }) => {
    const node = allocations.get(pod.uid)?.node;
    return node ? { pod, node } : [];
  });
  const beside = topology.required || topology.preferred ? [...new Set(mates.map(({ node }) => node))] : [];
  const settled = settings.layout.flavors?.length
    ? settledBy(
        placed.flatMap(({ pod }) => allocations.get(pod.uid) ?? []),
        awaitsPods(group) ? undefined : members.map(({ pod }) => pod),
      )
    : undefined;
  const anchors = sliced ? new Anchors(mates) : undefined;
  const preempts =
    terms.preempts && settings.victims !== "none" && (backoff?.noPreemptionUntil ?? now) <= now;
  const shortens = !terms.shared && !terms.ownLimits && (array ? unmade.length === 0 : !attempt);
  const hasLeases = attempt !== undefined && !array && !group.onStandby && leases.of(group.id).length > 0;

  return ({ members: batch, unmade = [], need }) => {
    const [first] = batch;
    const optional = need === "optional";
    const endsAt = need !== "missing" && takesNewWork ? undefined : gangDeadline;
    const avoid = [...avoided, ...batch.flatMap(({ refusal }) => refusal?.node ?? [])];
    return {
      owner: optional && first ? optionalOwnerOf(first, owner) : owner,
      pods: batch.map(({ pod }) => pod).concat(unmade),
      durationMs,
      expectedMs,
      limitMs: timeLimitMs,
      settled,
      leastDurationMs: shortens ? terms.minTimeMs : undefined,
      assumed: endsAt === undefined && durationMs !== timeLimitMs,
      unlimited: timeLimitMs === undefined,
      endsAt,
      extendsLeases: hasLeases && endsAt === undefined && timeLimitMs !== undefined,
      beside,
      anchors,
      grows: sliced && (attempt !== undefined || batch.length < members.length),
      topology,
      preempts: preempts && !optional,
      elastic: optional,
      avoid: avoid.length > 0 ? new Set(avoid) : undefined,
      banned: facts.badNodes,
    };
  };
}

/** Each batch's spec with the pools that it needs, but for those that no pool can ever serve. */
export function specsOf(
  state: SpecParts & Uses<"pools">,
  candidate: Candidate,
  batches: readonly Batch[],
): { specs: DemandSpec[]; noPool: Wait | undefined } {
  const specs: DemandSpec[] = [];
  let noPool: Wait | undefined;
  if (batches.length === 0) return { specs, noPool };
  const { group, terms } = candidate;
  const specOf = specMaker(state, candidate);
  const array = isArray(group);
  const shared =
    terms.pools && new PoolNeeds(state.pools, array ? [] : state.leases.of(group.id), group, terms);
  // The first batch asks for what the gang lacks, so no other may start before it.
  for (const batch of group.attempt && !array && shared?.lacking ? batches.slice(0, 1) : batches) {
    const needs = shared && array ? new PoolNeeds(state.pools, [], group, terms) : shared;
    const pools = needs?.take([...batch.members, ...(batch.unmade ?? []).map((pod) => ({ pod }))]);
    if (!pools) specs.push(specOf(batch));
    else if (Array.isArray(pools))
      specs.push({ ...specOf(batch), pools, poolOrder: poolOrderOf(state, group, terms) });
    else noPool ??= pools;
  }
  // The first to start picks the flavor for the rest.
  const picks = state.settings.layout.flavors?.length && group.attempt && !array && !specs[0]?.settled;
  return { specs: picks ? specs.slice(0, 1) : specs, noPool };
}

/** One pod in a booking's room, if it could have that beside all else that runs now. */
export function fitsIn(
  { timeline, planner, now }: Uses<"timeline" | "planner">,
  demand: Demand,
  room: Booking,
): Assignment | undefined {
  const placement = demand.pods.map((pod) => ({ pod, node: room.node }));
  return timeline.without(room.cause === "spare" ? [room] : [room, ...sparesOn(timeline, [room.node])], () =>
    demand.spec.owner.account?.excess(planner.matcher.quotas.placed(demand, placement), now, now, now)
      ? undefined
      : planner.matcher.placer.verify(demand, viewNow(timeline, now, now), placement)?.[0],
  );
}

export function newOwner(
  { settings, planner, tenants }: Uses<"settings" | "planner" | "tenants">,
  record: Pick<GroupRecord, "id" | "namespace" | "priority" | "sequence" | "preemptible">,
  pods: readonly OwnPod[],
): Owner {
  const { id, namespace, priority, sequence = 0 } = record;
  const evictable = settings.victims !== "none";
  // Room is lent only to a gang that can be made to give it back.
  const yields = (pod: OwnPod): boolean => pod.marks.preemptible && !planner.budgets.covers(pod);
  const preemptible = evictable && (record.preemptible ?? (pods.length > 0 && pods.every(yields)));
  return makeOwner({
    priority,
    sequence,
    evictable,
    preemptible,
    account: tenants.of(namespace),
    groupId: id,
  });
}

export function optionalOwnerOf(member: Member, gang: Owner): Owner {
  if (member.optionalOwner?.gang !== gang) member.optionalOwner = makeOwner({ ...gang, gang });
  return member.optionalOwner;
}

/** A waiting group keeps its owner, and so its reservation, for as long as its standing is the same. */
function ownerInLine(
  state: SpecParts,
  { id, namespace, facts, request }: Group,
  members: readonly Pick<Member, "pod">[],
): Owner {
  const { priority, sequence } = facts;
  const owner = newOwner(
    state,
    { id, namespace, priority, sequence },
    members.map(({ pod }) => pod),
  );
  const before = request.demands[0]?.spec.owner;
  return before && compareStanding(before, owner) === 0 && before.preemptible === owner.preemptible
    ? before
    : owner;
}
