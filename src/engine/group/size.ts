import type { WorkloadRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isPlaced, type Member } from "./member.ts";
import type { Terms } from "./terms.ts";
import { countOf, spentOf } from "./workloads.ts";

// How many pods a group asks for, and its size: how many it cannot do without.

interface Counts {
  /** As stated, or else as its workloads add up. */
  readonly whole: number;
  /** How many of those pods will not run again. */
  readonly spent: number;
  /** How many it asks to have at once. Any pod beyond these is optional. */
  readonly wanted: number;
}

export function statedSizeOf({ parts }: Group, members: Iterable<Member>): number | undefined {
  for (const { pod } of members) if (pod.marks.size) return pod.marks.size.pods;
  return parts.find(({ statedSize, outcome }) => statedSize && !outcome)?.statedSize;
}

export function countsOf(group: Group, terms: Terms, members: readonly Member[]): Counts | undefined {
  if (group.lone) return counts(1, 0);
  const parts = group.parts.filter(({ podSets }) => podSets);
  const sum = (of: (part: WorkloadRecord) => number): number =>
    parts.reduce((all, part) => all + of(part), 0);
  const stated = statedSizeOf(group, members);
  if (stated !== undefined) return counts(stated, sum(spentOf) + (hasRetired(group, members) ? 1 : 0));
  if (parts.length === 0 || terms.unreadWorkload) return undefined;
  const spent = sum((part) => (part.outcome ? countOf(part) : spentOf(part)));
  return counts(sum(countOf), spent);
}

/**
 * The size that the group should now have. A started group shrinks with its workloads at once, but grows only as
 * the new pods come to run, so that it is never undone for lacking pods that it never had.
 */
export function sizeOf(group: Group, terms: Terms, members: readonly Member[]): number | undefined {
  const { size } = group.facts;
  const { whole, wanted } = countsOf(group, terms, members) ?? {};
  if (!group.attempt || size === undefined) return wanted;
  if (!whole || !wanted || members.length === 0) return size;
  const running = members.filter((member) => isPlaced(member) && member.pod.started).length;
  return Math.min(whole, Math.max(size, Math.min(running, wanted)));
}

/** How many of a started group's pods are not optional. */
export function requiredOf(group: Group, terms: Terms, members: readonly Member[]): number {
  return Math.max(group.facts.size ?? Infinity, countsOf(group, terms, members)?.wanted ?? 0);
}

/** New pod sets join a started gang that states no size, and so must start whole. */
export function growByNewSets(group: Group, part: WorkloadRecord, before: WorkloadRecord | undefined): void {
  const { size } = group.facts;
  if (!group.attempt || size === undefined || part.statedSize !== undefined) return;
  // A workload that was known only by its UID has been in the gang all along.
  if (before && !before.podSets?.length) return;
  const podSets = part.podSets?.filter(({ name }) => !before?.podSets?.some((set) => set.name === name));
  if (podSets?.length) group.update({ size: size + countOf({ ...part, podSets }) });
}

function counts(whole: number, spent: number): Counts {
  return { whole, spent, wanted: Math.max(1, whole - spent) };
}

/** A stated size counts a producer that has been and gone, and whose workload may not say so. */
function hasRetired({ facts: { standby, workloads } }: Group, members: readonly Member[]): boolean {
  if (!standby?.release) return false;
  const { uid, owner } = standby.producer ?? {};
  const isKin = ({ pod }: Member): boolean =>
    pod.uid === uid || (owner !== undefined && pod.marks.workload?.uid === owner);
  const counted = Object.values(workloads).some((part) => part.uid === owner && spentOf(part) > 0);
  return !counted && !members.some(isKin);
}
