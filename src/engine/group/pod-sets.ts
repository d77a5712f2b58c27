import { groupBy, sum } from "../../core/base/collections.ts";
import type { SharedRole } from "../ports/cluster.ts";
import type { Group } from "./group.ts";
import { isPlaced, isWaiting, type Member } from "./member.ts";
import type { Places } from "./places.ts";
import { arrivalsOf, placeHoldersFirst, placesOf, shortfallOf } from "./places.ts";
import { needsProducer, producerOf } from "./producer.ts";
import { countsOf } from "./size.ts";
import type { Terms } from "./terms.ts";
import { runsAsTasks } from "./workloads.ts";

/** Pods of a group that start together. Those beyond its least count follow one by one. */
export interface PodSet {
  /** A shared gang has a producer, and consumers that come once they are released. Any other group has one set. */
  readonly role: "gang" | SharedRole;
  /** How many more of its pods must be placed for it to have its least count. */
  readonly missing: number;
  /** How many of its waiting pods were awaited. They start together too, though the gang does not lack them. */
  readonly arrived?: number;
  readonly waiting: readonly Member[];
}

/** The pod set whose turn it is, and the one that is to follow it. */
export function podSetsOf(
  group: Group,
  terms: Terms,
  members: readonly Member[],
  places: readonly Places[],
): [PodSet, PodSet?] {
  const missing = missingOf(group, terms, members, places);
  const ordered = placeHoldersFirst(places, members.filter(isWaiting));
  // Before the start, a pod that has no place must not stand in for one that is held up.
  const waiting = places.length > 0 && !group.attempt ? ordered.slice(0, missing) : ordered;
  const { standby } = group.facts;
  const producer = producerOf(group);
  // Consumers that are released task by task need no other.
  const least = (count: number): number => (terms.shared?.release === "each" ? Math.min(1, count) : count);
  if (group.onStandby)
    return [{ role: "consumer", missing: least(missing) || Math.min(1, waiting.length), waiting }];
  if (group.attempt && producer && isWaiting(producer) && needsProducer(group))
    return [{ role: "producer", missing: 1, waiting: [producer] }];
  if (group.attempt) return [{ role: "gang", missing, arrived: sum(places, arrivalsOf), waiting }];
  if (!standby || standby.release) return [{ role: "gang", missing: least(missing), waiting }];
  return [
    { role: "producer", missing: 1, waiting: producer ? [producer] : [] },
    {
      role: "consumer",
      missing: least(missing - 1),
      waiting: waiting.filter((member) => member !== producer),
    },
  ];
}

/** How many more pods must be placed for the group to have its size. One that has succeeded or is awaited is not missed. */
export function missingOf(
  group: Group,
  terms: Terms,
  members: readonly Member[],
  places: readonly Places[] = placesOf(group, members),
): number {
  const { attempt, facts } = group;
  const awaited = sum(places, (set) => set.awaited);
  if (!attempt) return Math.max(0, (facts.size ?? Infinity) - awaited);
  if (runsAsTasks(group)) return 0;
  const wanted = countsOf(group, terms, members)?.wanted ?? Infinity;
  const least = Math.min((facts.size ?? 0) - attempt.succeeded, wanted) - awaited;
  return Math.max(least - members.filter(isPlaced).length, sum(places, shortfallOf));
}

/** A workload's pod set that has joined a started group, and of which only some pods exist. */
export function incompleteSetOf(group: Group, terms: Terms, members: readonly Member[]): string | undefined {
  if (terms.size !== undefined || group.facts.stages) return undefined;
  const bySet = groupBy(members, ({ pod }) => `${pod.marks.workload?.uid} ${pod.marks.workload?.podSet}`);
  for (const [key, { uid, podSets = [], outcome }] of Object.entries(group.facts.workloads)) {
    for (const { name, count, spent } of outcome ? [] : podSets) {
      const pods = bySet.get(`${uid} ${name}`) ?? [];
      if (pods.length < count - spent && !pods.some(isPlaced)) return key;
    }
  }
  return undefined;
}
