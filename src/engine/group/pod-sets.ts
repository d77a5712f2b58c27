import { groupBy } from "../../core/base/collections.ts";
import type { SharedRole } from "../ports/cluster.ts";
import type { Group } from "./group.ts";
import { isPlaced, isWaiting, type Member } from "./member.ts";
import { producerOf } from "./producer.ts";
import { countsOf } from "./size.ts";
import type { Terms } from "./terms.ts";
import { runsAsTasks } from "./workloads.ts";

/** Pods of a group that start together. Those beyond its least count follow one by one. */
export interface PodSet {
  /** A shared gang has a producer, and consumers that come once they are released. Any other group has one set. */
  readonly role: "gang" | SharedRole;
  /** How many more of its pods must be placed for it to have its least count. */
  readonly missing: number;
  readonly waiting: readonly Member[];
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

/** How many more pods must be placed for the group to have its size. A member that has succeeded is not missed. */
export function missingOf(group: Group, terms: Terms, members: readonly Member[]): number {
  const { attempt, facts } = group;
  if (!attempt) return facts.size ?? Infinity;
  if (runsAsTasks(group)) return 0;
  const wanted = countsOf(group, terms, members)?.wanted ?? Infinity;
  const least = Math.min((facts.size ?? 0) - attempt.succeeded, wanted);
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
