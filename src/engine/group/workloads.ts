import { ensure } from "../../core/base/collections.ts";
import type { Marks, PodSetSpec, Workload } from "../ports/cluster.ts";
import type { GroupRecord, WorkloadRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isActive, type Member } from "./member.ts";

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
  const { uid, createdAt, series, suspended, outcome, service, autostart, revivedBy, leavesPods, tasks } =
    workload;
  const names = (set: PodSetSpec): boolean => set.marks?.group === group;
  const source = workload.podSets.find(({ name }) => name === marks?.workload?.podSet);
  const likeSource = (set: PodSetSpec): boolean =>
    source !== undefined && !set.marks === !source.marks && set.marks?.group === source.marks?.group;
  const known = new Set(before?.podSets?.map(({ name }) => name));
  const sets = workload.podSets.filter((set) => names(set) || likeSource(set) || known.has(set.name));
  const stated = sets.find(names)?.marks ?? marks;
  return {
    uid,
    createdAt,
    series,
    suspended,
    outcome,
    failedAt: workload.failedAt,
    autostart,
    revivedBy,
    leavesPods,
    tasks,
    podSets: sets.map(({ marks, placeholder, ...set }) => set),
    // A service never ends, and may spread its pods over many groups, as LeaderWorkerSet's StatefulSets do.
    owns: !service || sets.some(names),
    statedSize: stated ? stated.size?.pods : before?.statedSize,
    role: stated ? stated.shared?.role : before?.role,
    implicit: (stated ?? before)?.implicit,
    independent: (stated ?? before)?.independent,
    stranded: before?.stranded,
    ending: before?.ending?.toldAt !== undefined && (outcome || suspended) ? undefined : before?.ending,
  };
}

/** Sets or removes a part. */
export function setPart(group: Group, key: string, part: WorkloadRecord | undefined): void {
  const before = group.facts.workloads;
  if (isSamePart(before[key], part)) return;
  // A dictionary from the start, or each new key would cost V8 a hidden class.
  const workloads: Record<string, WorkloadRecord> = Object.assign(Object.create(null), before);
  if (part) workloads[key] = part;
  else delete workloads[key];
  group.update({ workloads });
}

/** The fields that change the most are compared first. */
function isSamePart(a: WorkloadRecord | undefined, b: WorkloadRecord | undefined): boolean {
  return a?.uid === b?.uid && a?.outcome === b?.outcome && JSON.stringify(a) === JSON.stringify(b);
}

/**
 * A stored group may name an object that is now read as part of another, such as a Deployment's ReplicaSet.
 * @param parents by their children's UIDs
 */
export function withParents(record: GroupRecord, parents: ReadonlyMap<string, Workload>): GroupRecord {
  const { standby } = record;
  const parts = Object.entries(record.workloads).map(([key, part]) => {
    const parent = parents.get(part.uid);
    return parent ? [parent.key, record.workloads[parent.key] ?? { uid: parent.uid }] : [key, part];
  });
  const producer = standby?.producer;
  const owner = producer?.owner && parents.get(producer.owner)?.uid;
  return {
    ...record,
    workloads: Object.fromEntries(parts),
    standby: standby && owner ? { ...standby, producer: { ...producer, owner } } : standby,
  };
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

/** The workload has ended with its work undone. */
export function isLost(part: Pick<WorkloadRecord, "outcome"> | undefined): boolean {
  return part?.outcome === "Failed" || part?.outcome === "Deleted";
}

/**
 * The group's pods are tasks: of an array, of waves, or of consumers that are released one by one. None needs another,
 * and each has its own time limit.
 */
export function hasTasks(group: Group): boolean {
  if (joinsOneByOne(group)) return true;
  const inWaves = ({ waves }: { waves?: boolean }): boolean => Boolean(waves);
  const { parts } = group;
  const allInWaves =
    parts.some(({ podSets }) => podSets?.length) &&
    parts.every(({ podSets }) => podSets?.every(inWaves) ?? true);
  return allInWaves || isArray(group);
}

/** The first wave starts together, and from then on each task comes and goes by itself. */
export function runsAsTasks(group: Group): boolean {
  return (group.phase.name === "running" && hasTasks(group)) || joinsOneByOne(group);
}

function joinsOneByOne({ facts: { standby } }: Group): boolean {
  return standby?.release?.each !== undefined && standby.joined;
}

/** The group is no gang, and only stands for its workload in the line. */
export function isArray({ parts }: Group): boolean {
  return parts.some(({ independent }) => independent);
}

/** A running service has pods of two revisions. Those that run must go on, whatever becomes of the others. */
export function isRolling(group: Group): boolean {
  if (group.phase.name !== "running") return false;
  const revisions = new Map<string, string>();
  return group.where(isActive).some(({ pod: { marks } }) => {
    const { uid, revision } = marks.workload ?? {};
    return uid && revision && ensure(revisions, uid, () => revision) !== revision;
  });
}

/** The `Kind/name` of one of the group's workloads that is suspended, and not waiting for Berth to resume it. */
export function suspendedWorkloadOf(group: Group): string | undefined {
  return workloadsWhere(group, ({ suspended, autostart }) => suspended && !autostart)[0]?.[0];
}

/** The keys and parts of some of the workloads that have not ended. */
export function workloadsWhere(
  { facts, parts }: Group,
  test: (part: WorkloadRecord) => unknown,
): [string, WorkloadRecord][] {
  const picks = (part: WorkloadRecord): unknown => !part.outcome && test(part);
  return parts.some(picks) ? Object.entries(facts.workloads).filter(([, part]) => picks(part)) : [];
}

/** Taking its pods would be the end of one of its workloads. */
export function cannotBeRevived(group: Group): boolean {
  return workloadsWhere(group, ({ revivedBy }) => revivedBy === "nothing").length > 0;
}

/** Some of its pod sets grow and shrink as it runs. */
export function isElastic(group: Group): boolean {
  return workloadsWhere(group, ({ podSets }) => podSets?.some(({ most }) => most)).length > 0;
}
