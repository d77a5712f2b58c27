import type { OwnPod, SharedRole } from "../ports/cluster.ts";
import type { StandbyRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { isActive, type Member } from "./member.ts";
import type { Terms } from "./terms.ts";

// Who is the producer of a shared gang.

/** For a gang that has not started: picks its producer anew, unless it is not shared or is released already. */
export function chooseProducer(
  group: Group,
  { shared }: Terms,
  waiting: readonly Member[],
  now: number,
): void {
  const before = group.facts.standby;
  if (before?.release || waiting.length === 0 || (!shared && !before)) return;
  const pod = ablest(waiting)?.pod;
  if (shared && before && before.producer?.uid === pod?.uid) return;
  const standby = before ?? { units: {}, since: now, bookedMs: 0, joined: false };
  group.update({
    standby: shared && { ...standby, ...(pod ? asProducer(pod) : { producer: undefined, since: now }) },
  });
}

/** For a gang that is found with this pod bound, as after a lost database. It goes on to release the rest. */
export function adoptProducer(group: Group, found: Member, since: number): void {
  const { pod } = ablest(group.where(({ pod }) => pod.node !== undefined)) ?? found;
  const { tasks } = group.facts.standby ?? {};
  group.update({ standby: { tasks, ...asProducer(pod), since, bookedMs: 0, joined: false } });
}

export function producerOf({ facts: { standby }, members }: Group): Member | undefined {
  const producer = standby?.producer && members.get(standby.producer.uid);
  return producer && isActive(producer) ? producer : undefined;
}

/** The member is not placed before the release, even if someone else opens its scheduling gate. */
export function awaitsRelease({ facts: { standby } }: Group, { pod }: Member): boolean {
  return pod.marks.shared !== undefined && !standby?.release && standby?.producer?.uid !== pod.uid;
}

export function updateStandby(group: Group, changes: Partial<StandbyRecord>): void {
  const { standby } = group.facts;
  if (standby) group.update({ standby: { ...standby, ...changes } });
}

export function sharedRoleOf({ facts: { standby } }: Group, { uid, marks }: OwnPod): SharedRole | undefined {
  if (!standby || !marks.shared) return undefined;
  const { role, index } = marks.shared;
  // A producer that is made again after the release must take the same branch of its script.
  const successor = role
    ? role === "producer"
    : index === 0 && marks.workload?.uid === standby.producer?.owner;
  return successor || uid === standby.producer?.uid ? "producer" : "consumer";
}

/** Some of the gang's consumers have yet to be released, which takes a producer and its probe. */
export function needsProducer({ facts: { standby } }: Group): boolean {
  return standby !== undefined && (!standby.release || standby.release.each === "open");
}

/** For a started gang that has lost its producer: one of these pods takes over, if any can. */
export function replaceProducer(group: Group, waiting: readonly Member[]): void {
  const pod = ablest(waiting)?.pod;
  if (pod) updateStandby(group, asProducer(pod));
}

/** By its role, else completion index 0, else the oldest; and only among pods that have a probe. */
function ablest(members: readonly Member[]): Member | undefined {
  const able = members.filter(({ pod }) => pod.marks.shared?.probed);
  return (
    able.find(({ pod }) => pod.marks.shared?.role === "producer") ??
    able.find(({ pod }) => pod.marks.shared?.index === 0) ??
    able[0]
  );
}

function asProducer({ uid, marks }: OwnPod): Pick<StandbyRecord, "producer" | "units"> {
  return { producer: { uid, owner: marks.workload?.uid }, units: marks.pools?.each ?? {} };
}
