import type { Marks, PodSetSpec, Workload } from "../ports/cluster.ts";
import type { WorkloadRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import type { Member } from "./member.ts";

// A workload's part in a group: which of its pod sets are in it, and what they add up to.

/**
 * The pod sets are those whose templates name the group, and those that its pods have really come from,
 * since a webhook or a controller may mark pods that their template does not.
 */
export function partOf(
  workload: Workload,
  group: string,
  marks: Marks | undefined,
  before: WorkloadRecord | undefined,
): WorkloadRecord {
  const { uid, createdAt, series, suspended, outcome, service } = workload;
  const names = (set: PodSetSpec): boolean => set.marks?.group === group;
  const source = workload.podSets.find(({ name }) => name === marks?.workload?.podSet);
  const likeSource = (set: PodSetSpec): boolean =>
    source !== undefined && !set.marks === !source.marks && set.marks?.group === source.marks?.group;
  const known = new Set(before?.podSets?.map(({ name }) => name));
  const sets = workload.podSets.filter(
    (set) => set.due && (names(set) || likeSource(set) || known.has(set.name)),
  );
  const stated = sets.find(names)?.marks ?? marks;
  return {
    uid,
    createdAt,
    series,
    suspended,
    outcome,
    podSets: sets.map(({ name, count, spent, waves }) => ({ name, count, spent, waves })),
    // A service never ends, and may spread its pods over many groups, as LeaderWorkerSet's StatefulSets do.
    owns: !service || sets.some(names),
    statedSize: stated ? stated.size?.pods : before?.statedSize,
    role: stated ? stated.shared?.role : before?.role,
  };
}

/** Sets or removes a part. New pod sets join a started gang that states no size, and do not merely add to it. */
export function setPart(group: Group, key: string, part: WorkloadRecord | undefined): void {
  const { workloads: before, size } = group.facts;
  const old = before[key];
  if (JSON.stringify(old) === JSON.stringify(part)) return;
  // A dictionary from the start, or each new key would cost V8 a hidden class.
  const workloads: Record<string, WorkloadRecord> = Object.assign(Object.create(null), before);
  if (part) workloads[key] = part;
  else delete workloads[key];
  group.update({ workloads });

  if (!part || !group.attempt || size === undefined || part.statedSize !== undefined) return;
  const earlier = old?.uid === part.uid ? (old.podSets ?? part.podSets) : [];
  const known = new Set(earlier?.map(({ name }) => name));
  const joining = countOf({ ...part, podSets: part.podSets?.filter(({ name }) => !known.has(name)) });
  group.update({ size: size + joining });
}

export function partOfMember({ facts }: Group, { pod }: Member): WorkloadRecord | undefined {
  const { workload } = pod.marks;
  if (!workload) return undefined;
  const part = facts.workloads[workload.key];
  return part?.uid === workload.uid ? part : { uid: workload.uid, outcome: "Deleted" };
}

/** How many pods the workload runs at once. */
export function countOf({ podSets = [] }: WorkloadRecord): number {
  return podSets.reduce((sum, { count }) => sum + count, 0);
}

/** How many of those it will not run again, because their work is done. */
export function spentOf(part: WorkloadRecord): number {
  if (part.outcome === "Succeeded") return countOf(part);
  return part.podSets?.reduce((sum, { spent }) => sum + spent, 0) ?? 0;
}

/** The group lasts for as long as one of its workloads does. */
export function keepsGroup({ owns = false, outcome }: WorkloadRecord): boolean {
  return owns && outcome === undefined;
}

/** The group's pods are tasks that come in waves, so none needs another, and each has its own time limit. */
export function runsInWaves({ facts }: Group): boolean {
  const sets = Object.values(facts.workloads).flatMap(({ podSets = [] }) => podSets);
  return sets.length > 0 && sets.every(({ waves }) => waves);
}

/** The `Kind/name` of one of the group's workloads that is suspended, if any is. */
export function suspendedWorkloadOf({ facts }: Group): string | undefined {
  return Object.entries(facts.workloads).find(([, { suspended, outcome }]) => suspended && !outcome)?.[0];
}
