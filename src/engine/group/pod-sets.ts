import { groupBy } from "../../core/base/collections.ts";
import type { SharedRole } from "../ports/cluster.ts";
import type { WorkloadRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isPlaced, isWaiting, type Member } from "./member.ts";
import { producerOf } from "./producer.ts";
import type { Terms } from "./terms.ts";
import { countOf, runsInWaves, spentOf } from "./workloads.ts";

/** Pods of a group that start together. Those beyond its least count follow one by one. */
export interface PodSet {
  /** A shared gang has a producer, and consumers that come once they are released. Any other group has one set. */
  readonly role: "gang" | SharedRole;
  /** How many more of its pods must be placed for it to have its least count. */
  readonly missing: number;
  readonly waiting: readonly Member[];
}

interface Counts {
  readonly size: number;
  readonly spent: number;
}

/** The pod set whose turn it is, and the one that is to follow it. */
export function podSetsOf(group: Group, terms: Terms, members: readonly Member[]): [PodSet, PodSet?] {
  const waiting = members.filter(isWaiting);
  const missing = missingOf(group, terms, members);
  const { standby } = group.facts;
  if (group.onStandby)
    return [{ role: "consumer", missing: missing || Math.min(1, waiting.length), waiting }];
  if (!standby || standby.release || group.attempt) return [{ role: "gang", missing, waiting }];
  const producer = producerOf(group);
  return [
    { role: "producer", missing: 1, waiting: producer ? [producer] : [] },
    { role: "consumer", missing: missing - 1, waiting: waiting.filter((member) => member !== producer) },
  ];
}

/** The group's size, as stated or else as its workloads add up, and how many of those pods will not run again. */
export function countsOf(group: Group, terms: Terms, members: readonly Member[]): Counts | undefined {
  if (group.lone) return { size: 1, spent: 0 };
  const parts = Object.values(group.facts.workloads).filter(({ podSets }) => podSets);
  const sum = (of: (part: WorkloadRecord) => number): number =>
    parts.reduce((all, part) => all + of(part), 0);
  const stated = terms.size ?? (members.length === 0 ? parts[0]?.statedSize : undefined);
  if (stated !== undefined)
    return { size: stated, spent: sum(spentOf) + (hasRetired(group, members) ? 1 : 0) };
  if (parts.length === 0 || terms.unreadWorkload) return undefined;
  return { size: sum(countOf), spent: sum((part) => (part.outcome ? countOf(part) : spentOf(part))) };
}

/** How many pods must be there at once. */
export function sizeOf(group: Group, terms: Terms, members: readonly Member[]): number | undefined {
  const counts = countsOf(group, terms, members);
  return counts && Math.max(1, counts.size - counts.spent);
}

/** A started group keeps the size that it had, unless its workloads shrink. A member that has succeeded is not missed. */
export function missingOf(group: Group, terms: Terms, members: readonly Member[]): number {
  const { attempt, phase, facts } = group;
  if (!attempt) return facts.size ?? Infinity;
  if (phase.name === "running" && runsInWaves(group)) return 0;
  const least = Math.min((facts.size ?? 0) - attempt.succeeded, sizeOf(group, terms, members) ?? Infinity);
  return Math.max(0, least - members.filter(isPlaced).length);
}

/** A workload's pod set that has joined a started group, and of which only some pods exist. */
export function incompleteSetOf(group: Group, terms: Terms, members: readonly Member[]): string | undefined {
  if (terms.size !== undefined) return undefined;
  const bySet = groupBy(members, ({ pod }) => `${pod.marks.workload?.uid} ${pod.marks.workload?.podSet}`);
  for (const [key, { uid, podSets = [], outcome }] of Object.entries(group.facts.workloads)) {
    for (const { name, count, spent } of outcome ? [] : podSets) {
      const pods = bySet.get(`${uid} ${name}`) ?? [];
      if (pods.length < count - spent && !pods.some(isPlaced)) return key;
    }
  }
  return undefined;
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
