import { groupBy } from "../../core/base/collections.ts";
import type { OwnPod, PodSetSpec } from "../ports/cluster.ts";
import type { PodSetRecord, WorkloadRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isPlaced, type Member } from "./member.ts";
import { statedSizeOf } from "./size.ts";
import { workloadsWhere } from "./workloads.ts";

// To most gangs one pod is as good as another, and their size says all. This is for the others, whose pod sets
// come at different times, or each need some number of pods.

/** The places that one pod set has in its gang, and who is in them. */
export interface Places extends Pick<PodSetSpec, "late" | "stages"> {
  readonly key: string;
  /** Missing for a PodGroup's task. */
  readonly source?: { readonly workload: string; readonly podSet: string };
  /** How many there are, but for those whose work is done. */
  readonly least: number;
  /** How many of them must have a pod now. */
  readonly taken: number;
  /** How many of them wait for their first pod, with nobody missing it. */
  readonly awaited: number;
  /** Its stage has yet to begin. */
  readonly early: boolean;
  /** Pods beyond its places take only idle room. */
  readonly elastic: boolean;
  /** Those with the best claim to a place come first. */
  readonly members: readonly Member[];
}

interface Counted extends Pick<Places, "key" | "source" | "late" | "stages" | "least" | "elastic"> {
  /** Its workload is suspended, and makes no pod before Berth resumes it. */
  readonly dormant: boolean;
}

/** None for a gang whose size says all. */
export function placesOf(group: Group, members: readonly Member[]): Places[] {
  const ofWorkloads = group.lone ? [] : setsOf(group, members);
  const sets = ofWorkloads.length > 0 ? ofWorkloads : tasksOf(group, members);
  if (sets.length === 0) return [];
  const bySet = groupBy(members.toSorted(byClaim), ({ pod }) => placesKeyOf(pod, ofWorkloads.length === 0));
  const stage = Math.min(...sets.flatMap(({ least, stages }) => (least > 0 && stages ? stages[1] : [])));
  const isEarly = ({ stages }: Counted): boolean => stages !== undefined && stages[0] > stage;
  // Where every set is late, it is other schedulers' pods that they wait for.
  const leads = sets.some((set) => set.least > 0 && !isEarly(set) && set.late?.first !== 0);

  return sets.map(({ dormant, ...set }) => {
    const { key, least, late } = set;
    const [own, early] = [bySet.get(key) ?? [], isEarly({ dormant, ...set })];
    const first = dormant || early ? 0 : late && leads ? late.first : least;
    const before = group.attempt && group.facts.stages?.sets[key];
    const present = group.attempt ? own.filter(isPlaced).length : own.length;
    const taken = Math.min(least, before ? takenAfter(before, own) : Math.max(first, present));
    const awaited = before ? Math.max(0, before.taken + before.awaited - taken) : least;
    return { ...set, taken, awaited: Math.min(awaited, least - taken), early, members: own };
  });
}

/** @param byTask the gang's places are a PodGroup's tasks, and not its workloads' pod sets */
function placesKeyOf({ marks: { workload, tasks } }: OwnPod, byTask: boolean): string | undefined {
  return byTask ? tasks?.own : workload && `${workload.key} ${workload.podSet}`;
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
  const key = [false, true]
    .map((byTask) => placesKeyOf(pod, byTask) ?? "")
    .find((some) => stages?.sets[some]);
  const set = key === undefined ? undefined : stages?.sets[key];
  if (!stages || key === undefined || !set?.taken) return;
  group.update({ stages: { ...stages, sets: { ...stages.sets, [key]: { ...set, taken: set.taken - 1 } } } });
}

/** An awaited pod takes its place once it is placed. One that a scale-up adds does so only once it runs. */
function takenAfter(
  { taken, awaited }: Pick<Places, "taken" | "awaited">,
  members: readonly Member[],
): number {
  const placed = members.filter(isPlaced);
  const running = placed.filter(({ pod }) => pod.started).length;
  return Math.max(taken, Math.min(placed.length, taken + awaited), running);
}

function byClaim(a: Member, b: Member): number {
  const rank = ({ placement, optionalOwner }: Member): number => (placement ? (optionalOwner ? 1 : 0) : 2);
  return rank(a) - rank(b);
}

function setsOf(group: Group, members: readonly Member[]): Counted[] {
  const isUneven = ({ late, stages, most }: PodSetRecord): boolean => Boolean(late ?? stages ?? most);
  const matters = ({ autostart, podSets }: WorkloadRecord): unknown => autostart || podSets?.some(isUneven);
  if (workloadsWhere(group, matters).length === 0) return [];
  const all = workloadsWhere(group, ({ podSets }) => podSets).flatMap(
    ([key, { uid, autostart, podSets = [] }]) =>
      podSets.map((set) => ({ key, uid, set, dormant: autostart === true && !group.attempt })),
  );
  const counts = withinSize(
    all.map(({ set }) => set),
    statedSizeOf(group, members) ?? Infinity,
  );
  // A size below what is made at once can be made up from any of the sets.
  if (all.every(({ dormant }) => !dormant) && all.some(({ set }, i) => (counts[i] ?? 0) < upfrontOf(set)))
    return [];
  return all.map(({ key, uid, set: { name, spent, late, stages, most }, dormant }, i) => ({
    key: `${key} ${name}`,
    source: { workload: uid, podSet: name },
    least: Math.max(0, (counts[i] ?? 0) - spent),
    elastic: most !== undefined,
    late,
    stages,
    dormant,
  }));
}

/** Each set's count, as far as a stated size goes. The pods that are made at once come first. */
function withinSize(sets: readonly PodSetRecord[], size: number): number[] {
  let left = size;
  const take = (wanted: number): number => {
    const taken = Math.min(wanted, left);
    left -= taken;
    return taken;
  };
  const upfront = sets.map((set) => take(upfrontOf(set)));
  return sets.map((set, i) => (upfront[i] ?? 0) + take(set.count - upfrontOf(set)));
}

function upfrontOf({ count, late, stages }: PodSetRecord): number {
  return stages?.[0] ? 0 : Math.min(count, late?.first ?? count);
}

/** As in Volcano, tasks' minima count only if the gang's size covers them all. */
function tasksOf(group: Group, members: readonly Member[]): Counted[] {
  const minima = members[0]?.pod.marks.tasks?.least;
  if (!minima) return [];
  const tasks = Object.entries(minima).map(([key, least]) => ({
    key,
    least,
    elastic: false,
    dormant: false,
  }));
  const all = tasks.reduce((sum, { least }) => sum + least, 0);
  return all <= (statedSizeOf(group, members) ?? 0) ? tasks : [];
}
