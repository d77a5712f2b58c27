import { SECOND } from "../../core/base/duration.ts";
import type { Marks } from "../ports/cluster.ts";
import type { WorkloadRecord } from "../ports/records.ts";
import { awaitsConsumers, expectsPodsUntil } from "./ending.ts";
import type { Group } from "./group.ts";
import { isActive, type Member } from "./member.ts";
import { statedSizeOf } from "./size.ts";
import { countOf, isLost, keepsGroup, partOfMember } from "./workloads.ts";

// Which run a workload or a pod belongs to, among the live groups that have the name it states.

/** Workloads that state no size are one run if they were created within this time of each other. */
const SAME_RUN_MS = 5 * SECOND;

/** What asks to join a run. */
export interface Applicant {
  readonly marks: Marks;
  /** The part that its workload would have. Missing for a bare pod. */
  readonly workload?: { readonly key: string; readonly part: WorkloadRecord };
}

export function accepts(run: Group, { marks, workload }: Applicant): boolean {
  const parts = run.parts;
  const role = marks.shared?.role;
  // A run that is kept only for its release must not release the consumers of another producer.
  if (!isLive(run) && !(role === "consumer" && awaitsConsumers(run))) return false;
  if (!workload) return true;

  const { key, part } = workload;
  const namesake = run.facts.workloads[key];
  // A workload that is made again takes the old one's place, but only beside others that go on.
  if (namesake) {
    const isOthers = (member: Member): boolean =>
      isActive(member) && goesOn(run, member) && member.pod.marks.workload?.uid !== namesake.uid;
    return parts.some((other) => other !== namesake && keepsGroup(other)) || run.where(isOthers).length > 0;
  }
  if (!part.owns) return true;
  if (part.series !== undefined && parts.some(({ series }) => series === part.series)) return false;

  const size = statedSizeOf(run, run.members.values());
  // A workload that could be a run by itself replaces no other.
  if (size !== undefined && countOf(part) < size && predecessorOf(run, part)) return true;
  if (role === "producer" && parts.some((other) => other.role === role)) return false;
  const owners = parts.filter(({ owns }) => owns);
  const pods = owners.reduce((sum, other) => sum + countOf(other), 0);
  if (size !== undefined) {
    const needsOthers = Object.keys(marks.tasks?.least ?? {}).some((task) => task !== marks.tasks?.own);
    const standsAlone = countOf(part) >= size && !needsOthers;
    // A PodGroup's size is only a minimum, and other kinds of pod may be further pods of this very workload.
    return standsAlone ? Math.max(pods, run.members.size) < size : pods < size || marks.podGroup === true;
  }
  const complements = role !== undefined && !parts.some((other) => other.role === role);
  const completes = !run.attempt && (owners.length === 0 || pods + countOf(part) <= (part.statedSize ?? 0));
  return complements || completes || marks.podGroup === true || owners.some((other) => isCoeval(other, part));
}

/** The key and the part of a lost workload whose place in the run a newcomer would fill. */
export function predecessorOf(run: Group, part: WorkloadRecord): [string, WorkloadRecord] | undefined {
  // The consumers have been released on the word of the producer that they had.
  if (part.role === "producer" && run.facts.standby?.release) return undefined;
  // With no size to make up, a newcomer only adds to the run, and must not hide a failure.
  const sized = statedSizeOf(run, run.members.values()) !== undefined;
  return Object.entries(run.facts.workloads).find(
    ([, other]) =>
      (sized ? isLost(other) : other.outcome === "Deleted") &&
      other.role === part.role &&
      countOf(other) >= countOf(part),
  );
}

/** The run has pods, or expects some. */
export function isLive(run: Group): boolean {
  if (run.over) return false;
  for (const member of run.members.values()) if (goesOn(run, member)) return true;
  return expectsPodsUntil(run) !== undefined;
}

/** A lost workload's pods are as good as gone, though they have yet to be deleted. */
function goesOn(run: Group, member: Member): boolean {
  return !member.terminating && !isLost(partOfMember(run, member));
}

function isCoeval(a: WorkloadRecord, b: WorkloadRecord): boolean {
  return (
    a.createdAt !== undefined &&
    b.createdAt !== undefined &&
    Math.abs(a.createdAt - b.createdAt) <= SAME_RUN_MS
  );
}
