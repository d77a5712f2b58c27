import type { Group, Member } from "../group.ts";
import type { Briefing, ClusterPod } from "../ports/cluster.ts";
import type { Terms } from "../terms.ts";

// Who is the producer of a shared gang, and who are its consumers.

/** For a gang that has not started: picks its producer anew, unless it is not shared or is released already. */
export function nominate(
  group: Group,
  terms: Terms,
  present: readonly Member[],
  now: number,
): Member | undefined {
  if (group.standby?.release || present.length === 0 || (!terms.shared && !group.standby)) return undefined;
  const { standby = { units: {}, since: now, bookedMs: 0, joined: false } } = group;
  const member = elect(present);
  const { uid, marks } = member?.pod ?? {};
  if (!terms.shared) group.standby = undefined;
  else if (group.standby && standby.producer?.uid === uid) return member;
  else if (uid === undefined) group.standby = { ...standby, producer: undefined, since: now };
  else
    group.standby = {
      ...standby,
      producer: { uid, owner: marks!.controller?.uid },
      units: marks!.pools?.each ?? {},
    };
  return member;
}

/** By its role, else completion index 0, else the oldest; and only among pods that have a probe. */
function elect(members: readonly Member[]): Member | undefined {
  const able = members.filter(({ pod }) => pod.marks!.shared?.probed);
  return (
    able.find(({ pod }) => pod.marks!.shared!.role === "producer") ??
    able.find(({ pod }) => pod.marks!.shared!.index === 0) ??
    able[0]
  );
}

/** A gang that is found partly bound, as after a lost database: a bound producer goes on to release the rest. */
export function adoptShared(group: Group, since: number): void {
  const bound = group.where(({ pod }) => pod.node !== undefined);
  const { uid, marks } = (elect(bound) ?? bound[0]!).pod;
  const producer = { uid, owner: marks!.controller?.uid };
  group.standby = { producer, units: marks!.pools?.each ?? {}, since, bookedMs: 0, joined: false };
  group.state = "standby";
}

export function producerOf({ standby, members }: Group): Member | undefined {
  const producer = standby?.producer && members.get(standby.producer.uid);
  return producer?.dismissed ? undefined : producer;
}

/** It is not placed, even if someone else opens its gate. */
export function isHeld({ pod, group: { standby } }: Member): boolean {
  return pod.marks!.shared !== undefined && !standby?.release && standby?.producer?.uid !== pod.uid;
}

/** How many pods must be there at once. A stated size counts a producer whose own Job may be long over. */
export function sizeOf({ standby }: Group, terms: Terms, members: readonly Member[]): number | undefined {
  if (terms.size === undefined) return undefined;
  const { uid, owner } = standby?.producer ?? {};
  const tellsOfProducer = ({ pod }: Member): boolean =>
    pod.uid === uid || (owner !== undefined && pod.marks!.controller?.uid === owner);
  const retired = standby?.release && terms.stated && !members.some(tellsOfProducer);
  return Math.max(1, terms.size - terms.spent - (retired ? 1 : 0));
}

export function briefingOf({ standby }: Group, { uid, marks }: ClusterPod): Briefing | undefined {
  if (!standby || !marks!.shared) return undefined;
  const { role, index } = marks!.shared;
  // A producer that is made again after the release must take the same branch of its script.
  const heir = role ? role === "producer" : index === 0 && marks!.controller?.uid === standby.producer?.owner;
  return { role: heir || uid === standby.producer?.uid ? "producer" : "consumer", tasks: standby.release };
}
