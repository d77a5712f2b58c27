import { sum } from "../../core/base/collections.ts";
import { formatTime } from "../../core/base/duration.ts";
import { waitFor } from "../../core/model/reasons.ts";
import { awaitsOwnTask } from "../group/each-task.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { isWaiting } from "../group/member.ts";
import type { Places } from "../group/places.ts";
import type { PodSet } from "../group/pod-sets.ts";
import { incompleteSetOf } from "../group/pod-sets.ts";
import type { Gate } from "../group/request.ts";
import { hasLiveProbe } from "../group/tasks.ts";
import type { Terms } from "../group/terms.ts";
import type { Unmade } from "../group/unmade.ts";
import { isArray, partOfMember, suspendedWorkloadOf, workloadsWhere } from "../group/workloads.ts";
import type { Orders } from "../reservations/orders.ts";
import type { Reservations } from "../reservations/reservations.ts";
import { crowdedClaim } from "./crowded-claim.ts";
import { NO_OWN_TASK } from "./task.ts";

/** What a gate looks at. */
export interface Candidate {
  readonly group: Group;
  readonly terms: Terms;
  /** Its members that are not on their way out. */
  readonly members: readonly Member[];
  readonly places: readonly Places[];
  /** Before it starts: the pods that its workloads will make only later. */
  readonly unmade: readonly Unmade[];
  /** The pod set whose turn it is, and the one that is to follow. */
  readonly due: PodSet;
  readonly later: PodSet | undefined;
}

interface Surroundings {
  readonly now: number;
  readonly orders: Pick<Orders, "wait">;
  readonly reservations: Pick<Reservations, "get" | "of">;
}

type Check = (candidate: Candidate, around: Surroundings) => Gate | undefined;

/** Until all of these are open a group is not whole, and has no place in line. */
const ASSEMBLY: readonly Check[] = [invalid, workloadSuspended, beingResumed, podsMissing];

/** Every gate of a group, in the order in which they are told. */
const GATES: readonly Check[] = [
  ...ASSEMBLY,
  suspended,
  dependencies,
  notBefore,
  backingOff,
  noProducer,
  lastProducerStopping,
  podsNotReady,
  crowdedClaim,
  holdNotBegun,
];

export function isWhole(candidate: Candidate, around: Surroundings): boolean {
  return !ASSEMBLY.some((check) => check(candidate, around));
}

/** The first reason for which the pod set that is due may not ask for room. */
export function gateOf(candidate: Candidate, around: Surroundings): Gate | undefined {
  for (const check of GATES) {
    const gate = check(candidate, around);
    if (gate) return gate;
  }
  return undefined;
}

/** Why one waiting pod may not start, whatever the rest of its group does. */
export function podGateOf(group: Group, member: Member, now: number): Gate | undefined {
  const { pod, refusal, delegatedUntil = now } = member;
  if (pod.gate) return pod.gate;
  // Its controller is about to delete it, and its gang must not start in part meanwhile.
  const { outcome, suspended } = partOfMember(group, member) ?? {};
  if (outcome || suspended)
    return waitFor("WaitingForPods", `${pod.marks.workload?.key} ${outcome ? "has ended" : "is suspended"}.`);
  if (delegatedUntil > now)
    return { ...waitFor("WaitingForPods", "Its pods are being made again."), opensAt: delegatedUntil };
  if (awaitsOwnTask(group, member)) return NO_OWN_TASK;
  if (!refusal || refusal.retryAt <= now) return undefined;
  const message = `Its start on ${refusal.node} was refused, and will be tried again: ${refusal.message}`;
  return { ...waitFor("BackingOff", message), opensAt: refusal.retryAt };
}

/** A group is bound by its marks from when its last pod set starts. */
function invalid({ group, terms }: Candidate): Gate | undefined {
  if (group.attempt && !group.onStandby) return undefined;
  if (terms.fault) return waitFor("InvalidGroup", terms.fault);
  if (group.facts.size !== undefined) return undefined;
  const advice = "Set berth.dev/group-size, or run its pods from a Job, StatefulSet or Deployment.";
  return waitFor("InvalidGroup", `The group has no size. ${advice}`);
}

function workloadSuspended({ group }: Candidate): Gate | undefined {
  const key = group.attempt ? undefined : suspendedWorkloadOf(group);
  return key === undefined ? undefined : waitFor("Suspended", `${key} is suspended.`);
}

/** A shared gang needs its producer for a place in line, so it is resumed with no room. */
export function beingResumed({ group, terms }: Candidate, { reservations }: Surroundings): Gate | undefined {
  const [key] = group.attempt ? [] : (workloadsWhere(group, ({ autostart }) => autostart)[0] ?? []);
  if (key === undefined || !(terms.shared || reservations.of(group.id, "podSet"))) return undefined;
  return waitFor("WaitingForPods", `${key} is being resumed.`);
}

/** A started gang's lost members are replaced as they come, but a pod set that is new to it comes whole. */
function podsMissing({ group, terms, members, places, due, later }: Candidate): Gate | undefined {
  const { attempt, facts } = group;
  if (attempt && due.role === "gang") {
    const key =
      due.missing > 0 && due.waiting.length > 0 ? incompleteSetOf(group, terms, members) : undefined;
    return key === undefined ? undefined : waitFor("WaitingForPods", `Not all pods of ${key} exist.`);
  }
  const lacking = Math.max(
    due.missing + (later?.missing ?? 0) - due.waiting.length - (later?.waiting.length ?? 0),
    attempt ? 0 : sum(places, (set) => Math.max(0, set.taken - set.members.length)),
  );
  if (lacking <= 0) return undefined;
  const again =
    facts.attempt > 1 && !attempt ? " It keeps its place in line while its pods are made again." : "";
  return waitFor("WaitingForPods", `${members.length} of ${members.length + lacking} pods exist.${again}`);
}

/** An array's waiting tasks have not started, whatever its others have. */
function suspended({ group }: Candidate, { orders }: Surroundings): Gate | undefined {
  const { attempt, facts } = group;
  if (attempt && !(isArray(group) && group.where(isWaiting).length > 0)) return undefined;
  return facts.suspendedBy === undefined
    ? orders.wait
    : waitFor("Suspended", `It was suspended by ${facts.suspendedBy}.`);
}

function dependencies({ group: { attempt, request }, terms }: Candidate): Gate | undefined {
  const gate = attempt ? undefined : request.dependencies;
  const { notBefore = -Infinity } = terms;
  return gate?.estimate && gate.estimate.at < notBefore
    ? { ...gate, estimate: { ...gate.estimate, at: notBefore } }
    : gate;
}

function notBefore({ group, terms: { notBefore: at } }: Candidate, { now }: Surroundings): Gate | undefined {
  if (group.attempt || at === undefined || at <= now) return undefined;
  const wait = waitFor("NotBefore", `It may not start before ${formatTime(at)}.`);
  return { ...wait, opensAt: at, estimate: { at, reserved: false, assumed: false } };
}

function backingOff({ group }: Candidate, { now }: Surroundings): Gate | undefined {
  const { attempt, backoff } = group.facts;
  if ((group.attempt && !group.onStandby) || !backoff || backoff.retryAt <= now) return undefined;
  const what = group.onStandby ? "Its consumers' start" : `Attempt ${attempt - 1}`;
  const message = `${what} failed, and it will be tried again. ${backoff.message}`;
  return { ...waitFor("BackingOff", message), opensAt: backoff.retryAt };
}

function noProducer({ group, members, due }: Candidate, { now }: Surroundings): Gate | undefined {
  if (due.role !== "producer" || due.waiting.length > 0) return undefined;
  // A pod that the webhook never saw has no role for that very reason.
  for (const member of members) {
    const gate = podGateOf(group, member, now);
    if (gate) return ofPod(member, gate);
  }
  const advice = "That takes berth.dev/role: producer, or completion index 0.";
  return waitFor("WaitingForPods", `None of its pods can be the producer. ${advice}`);
}

/** A probe reports once more as its pod stops, and the next producer must learn of those tasks too. */
function lastProducerStopping({ group, due }: Candidate, { now }: Surroundings): Gate | undefined {
  if (due.role !== "producer") return undefined;
  const [last] = group.where((member) => (member.pod.goneBy ?? now) > now && hasLiveProbe(group, member));
  if (!last) return undefined;
  const message = `Waiting for the last producer, ${last.pod.name}, to stop.`;
  return { ...waitFor("WaitingForPods", message), opensAt: last.pod.goneBy };
}

/** The gate of the first pod that has one, if too few others are left. */
function podsNotReady({ group, due, later }: Candidate, { now }: Surroundings): Gate | undefined {
  for (const { role, missing, waiting } of later ? [due, later] : [due]) {
    const gated = waiting.filter((member) => podGateOf(group, member, now));
    const [first] = gated;
    const needed = group.attempt && role === "gang" ? 1 : missing;
    const gate = first && waiting.length - gated.length < needed && podGateOf(group, first, now);
    if (gate) return group.lone ? gate : ofPod(first, gate);
  }
  return undefined;
}

function ofPod({ pod }: Member, gate: Gate): Gate {
  return { ...gate, message: `Pod ${pod.name}: ${gate.message}` };
}

function holdNotBegun({ group, terms, due }: Candidate, { reservations }: Surroundings): Gate | undefined {
  const asks = due.waiting.length > 0 || !group.attempt;
  const hold = terms.hold !== undefined && asks ? reservations.get(terms.hold) : undefined;
  if (!hold || hold.begun || hold.terms.namespace !== group.namespace || !hold.terms.hold) return undefined;
  const at = hold.terms.startAt;
  const wait = waitFor("WaitingForHold", `Waiting for hold ${terms.hold} to start.`);
  return { ...wait, opensAt: at, estimate: { at, reserved: true, assumed: false } };
}
