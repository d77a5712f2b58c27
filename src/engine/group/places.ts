import { groupBy } from "../../core/base/collections.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { Group } from "./group.ts";
import { isPlaced, type Member } from "./member.ts";
import type { Minimum } from "./minima.ts";
import { minimaOf, podSetKeyOf, taskOf } from "./minima.ts";

/** The places that one pod set has in its gang, and who is in them. */
export interface Places extends Minimum {
  /** How many of them must have a pod now. */
  readonly taken: number;
  /** How many of them wait for their first pod, with nobody missing it. */
  readonly awaited: number;
  /** Its stage has yet to begin. */
  readonly early: boolean;
  /** Those with the best claim to a place come first. */
  readonly members: readonly Member[];
}

type Tally = Pick<Places, "taken" | "awaited">;

/** None for a gang whose size says all. */
export function placesOf(group: Group, members: readonly Member[]): Places[] {
  const minima = minimaOf(group, members);
  if (minima.length === 0) return [];
  const keyOf = minima[0]?.source ? podSetKeyOf : taskOf;
  const byKey = groupBy(members.toSorted(byClaim), ({ pod }) => keyOf(pod));
  const stage = Math.min(...minima.flatMap(({ least, stages }) => (least > 0 && stages ? stages[1] : [])));
  const sets = minima.map((minimum) => ({
    ...minimum,
    early: minimum.stages !== undefined && minimum.stages[0] > stage,
    members: byKey.get(minimum.key) ?? [],
  }));
  const current = sets.filter(({ least, early }) => least > 0 && !early);
  // Sets that all come late follow another scheduler's pods, or work that is done. Any one pod then leads.
  const leader = current.every(({ late }) => late?.first === 0)
    ? (current.find((set) => set.members.length > 0) ?? current[0])
    : undefined;
  return sets.map((set) => {
    const { dormant, early, late, least } = set;
    const first = dormant || early ? 0 : set === leader ? 1 : (late?.first ?? least);
    return { ...set, ...tallyOf(group, set, first) };
  });
}

/** @param first how many of the set's pods are made before any of the gang's has started */
function tallyOf(
  { attempt, facts, phase }: Group,
  { key, least, late, members }: Omit<Places, keyof Tally>,
  first: number,
): Tally {
  const before = attempt && facts.stages?.sets[key];
  if (before) {
    const taken = Math.min(least, takenAfter(before, members));
    return { taken, awaited: Math.max(0, Math.min(least, before.taken + before.awaited) - taken) };
  }
  const present = attempt ? members.filter(isPlaced) : members;
  const taken = Math.min(least, Math.max(first, present.length));
  // A running set that is found making its pods in order is being scaled up, and was never promised room for them.
  const scalesUp = phase.name === "running" && Boolean(late?.first) && present.length > 0;
  return { taken, awaited: scalesUp ? 0 : least - taken };
}

/** The members with those that have a place first. */
export function placeHoldersFirst<M extends Member>(
  places: readonly Places[],
  members: readonly M[],
): readonly M[] {
  if (places.length === 0) return members;
  const holders = new Set(places.flatMap(({ members, least }) => members.slice(0, least)));
  return members.toSorted((a, b) => Number(holders.has(b)) - Number(holders.has(a)));
}

/** The members that elastic sets have beyond their places. */
export function surplusOf(places: readonly Places[]): Set<Member> {
  return new Set(places.flatMap(({ members, least, elastic }) => (elastic ? members.slice(least) : [])));
}

/** How many places should have a placed pod, and have none. */
export function shortfallOf({ taken, members }: Places): number {
  return Math.max(0, taken - members.filter(isPlaced).length);
}

/** How many awaited pods exist, and have yet to be placed. */
export function arrivalsOf({ taken, awaited, members }: Places): number {
  return Math.min(awaited, Math.max(0, members.length - taken));
}

export function awaitsPods({ facts: { stages } }: Group): boolean {
  return stages !== undefined && Object.values(stages.sets).some(({ awaited }) => awaited > 0);
}

/** While no pod runs, the group's time limit still does. */
export function deadlineBetweenStages(group: Group): number | undefined {
  const { attempt, facts } = group;
  return attempt && facts.timeLimitMs !== undefined && awaitsPods(group)
    ? attempt.startedAt + facts.timeLimitMs
    : undefined;
}

/** A pod that has succeeded leaves a place that needs no other. */
export function vacatePlace(group: Group, pod: OwnPod): void {
  const { stages } = group.facts;
  const key = [podSetKeyOf(pod), taskOf(pod)].find((some) => some !== undefined && stages?.sets[some]);
  const set = key === undefined ? undefined : stages?.sets[key];
  if (!stages || key === undefined || !set?.taken) return;
  group.update({ stages: { ...stages, sets: { ...stages.sets, [key]: { ...set, taken: set.taken - 1 } } } });
}

/** An awaited pod takes its place once it is placed. One that a scale-up adds does so only once it runs. */
function takenAfter({ taken, awaited }: Tally, members: readonly Member[]): number {
  const placed = members.filter(isPlaced);
  const running = placed.filter(({ pod }) => pod.started).length;
  return Math.max(taken, Math.min(placed.length, taken + awaited), running);
}

function byClaim(a: Member, b: Member): number {
  const rank = ({ placement, optionalOwner }: Member): number => (placement ? (optionalOwner ? 1 : 0) : 2);
  return rank(a) - rank(b);
}
