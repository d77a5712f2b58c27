import { MINUTE } from "../core/base/duration.ts";
import { plural } from "../core/base/plural.ts";
import { type Booking, makeOwner, type Owner } from "../core/timeline/booking.ts";
import type { Group, GroupDemand, Member } from "./group.ts";
import { keepRest } from "./holds/own-hold.ts";
import type { Outcome } from "./ports/records.ts";
import type { Setback } from "./ports/view.ts";
import { adoptShared, producerOf } from "./standby/cast.ts";
import type { State } from "./state.ts";
import { type Terms, termsIn } from "./terms.ts";

// The steps of a group's life. `review.ts` decides when each is taken.

/** Longer than the ten minutes for which a Job backs off at most. */
export const EXPECTED_MS = 15 * MINUTE;

export function enqueue(state: State, group: Group): void {
  const { groups, journal, now } = state;
  predict(state, group);
  group.state = "queued";
  group.tenant ??= state.tenants.of(group.namespace)?.spec.name;
  group.expectedUntil = undefined;
  journal.saveGroup(group);
  if (group.sequence !== undefined) return;
  group.sequence = groups.nextSequence();
  group.queuedAt = now;
  journal.note(group, now, "Queued", `Joined the line with ${plural(group.size!, "pod")}.`);
}

export function predict({ settings, runTimes }: State, group: Group): void {
  if (settings.predicts) group.predictedMs ??= runTimes.predict(group);
}

/** The owner of the group's bookings: the one it has, unless its standing has changed while it waits. */
export function ownerOf({ settings, planner, tenants }: State, group: Group, terms: Terms): Owner {
  const { owner, priority, sequence = 0 } = group;
  const evictable = settings.victims !== "none";
  // Room is lent only to a gang that can be made to give it back.
  const preemptible =
    evictable && terms.preemptible && group.where(({ pod }) => planner.budgets.covers(pod)).length === 0;
  if (owner && (group.started || (owner.priority === priority && owner.preemptible === preemptible)))
    return owner;
  group.owner = makeOwner({
    priority,
    sequence,
    evictable,
    preemptible,
    account: tenants.of(group.namespace),
  });
  return group.owner;
}

/** Seats members on the room that the planner has booked for them. */
export function start(state: State, { group, spec }: GroupDemand, all: readonly Booking[]): void {
  const { groups, allocations, leases, holds, journal, agenda, now } = state;
  const bookings = all.filter(({ pod }) => pod.uid !== "");
  const pools = all.filter(({ node }) => node.spec?.pool);
  const rest = all.filter(({ pod, node }) => pod.uid === "" && !node.spec?.pool);
  const own = group.ownHold === undefined ? undefined : holds.get(group.ownHold);
  if (own) holds.draw(own, bookings, now);
  if (rest.length > 0) keepRest(state, group, rest);
  if (spec.endsAt === undefined) group.limitFrom = now;
  if (!group.started || group.standingBy) {
    const { standby, standingBy } = group;
    const joined = standby?.release !== undefined;
    if (standby) join(state, group, joined);
    group.state = "starting";
    group.startedAt = now;
    group.fate = "Succeeded";
    if (standingBy) allocations.limit(group);
    const what = standby
      ? joined
        ? plural(bookings.length, "consumer")
        : "its producer"
      : plural(bookings.length, "pod");
    const nodes = new Set(bookings.map(({ node }) => node));
    const where = nodes.size === 1 ? bookings[0]!.node.name : plural(nodes.size, "node");
    const using = pools.map(({ node }) => `, with ${node.name.replace("/", " ")}`).join("");
    journal.note(group, now, "Started", `Placed ${what} on ${where}${using}.`);
  }
  for (const booking of pools) leases.open(booking, group, now);
  for (const booking of bookings) {
    allocations.adopt(booking, group);
    seat(state, groups.member(booking.pod.uid)!, booking.node.name);
  }
  agenda.add(group);
}

/** A shared gang starts in two steps: its producer, from when its wait runs, and then its consumers. */
function join(state: State, group: Group, joined: boolean): void {
  if (joined) endStandby(state, group);
  group.standby = { ...group.standby!, joined, since: joined ? group.standby!.since : state.now };
}

function endStandby({ allowance, planner, now }: State, group: Group): void {
  allowance.settle(group, now);
  if (group.owner) planner.laterPodSets.set(group.owner, undefined);
  planner.unsettle();
  group.obstacle = undefined;
}

/** Takes up a group whose pods were found already bound. */
export function begin(state: State, group: Group, startedAt: number): void {
  const terms = termsIn(state, group, [...group.members.values()]);
  group.tenant ??= state.tenants.of(group.namespace)?.spec.name;
  group.sequence ??= state.groups.nextSequence();
  group.queuedAt ??= startedAt;
  group.priority = terms.priority;
  group.timeLimitMs = terms.timeLimitMs;
  ownerOf(state, group, terms);
  group.state = "running";
  if (terms.shared) adoptShared(group, startedAt);
  group.startedAt = startedAt;
  group.expectedUntil = undefined;
  state.journal.note(group, state.now, "Adopted", "Its pods were found already bound.");
}

/** Books a member on a node without asking the planner. */
export function occupy(state: State, member: Member, node: string): void {
  const { allocations, now } = state;
  const { group, pod, dismissed } = member;
  // The room of an attempt that was undone must not count as the next one's.
  const current = group.started && !dismissed;
  const owner = current
    ? group.owner!
    : makeOwner({
        priority: group.priority,
        sequence: 0,
        evictable: true,
        preemptible: false,
        account: state.tenants.of(group.namespace),
      });
  allocations.charge(
    pod,
    node,
    { owner, start: group.startedAt ?? now, deadline: group.deadline, group },
    now,
  );
  if (dismissed) allocations.dismiss(allocations.get(pod.uid)!, now);
  seat(state, member, node);
}

function seat({ journal }: State, member: Member, node: string): void {
  if (member.node !== node) journal.saveMember(member);
  member.node = node;
  member.step = "placed";
  member.tries = 0;
  member.doubtful = false;
  member.vetted = false;
}

/** Frees the room of a member that is not bound, and for which no binding can land. */
export function unseat({ allocations, journal, agenda }: State, member: Member): void {
  allocations.release(member.pod.uid);
  member.step = "waiting";
  member.effect = undefined;
  member.node = undefined;
  member.dismissed = member.group.outcome !== undefined;
  journal.saveMember(member);
  agenda.add(member.group);
}

/** Gives up a member's placement, before it is bound. */
export function withdraw(state: State, member: Member): void {
  if (member.step === "placed") unseat(state, member);
  else member.step = "withdrawing";
  state.agenda.add(member.group);
}

export function orphanWarning(members: readonly Member[]): string {
  const orphans = members.filter(({ pod, step }) => step === "bound" && !pod.marks!.controller).length;
  return orphans > 0 ? ` Nothing will make ${orphans} of its pods again: they have no owner.` : "";
}

/** Undoes an attempt. The group keeps its place, though no room, while its owner makes new pods. */
export function requeue(state: State, group: Group, setback: Setback, cause: string): void {
  const { journal, groups, now } = state;
  const seated = group.where((member) => member.seated);
  const event = setback === "Preempted" ? setback : "Requeued";
  journal.note(group, now, event, `${cause} It keeps its place in line.${orphanWarning(seated)}`, setback);
  const producer = producerOf(group);
  dismiss(state, seated);
  standDown(state, group);
  // A producer that is made again submits again, and the consumers must wait for that.
  if (producer && producer.pod.exited !== "succeeded")
    group.standby = { ...group.standby!, release: undefined, lapsed: group.standby!.release };
  if (group.standby) group.standby = { ...group.standby, since: now };
  group.progress = undefined;
  group.state = "provisional";
  group.attempt++;
  group.succeeded = 0;
  group.startedAt = group.limitFrom = undefined;
  group.owner = undefined;
  group.expectedUntil = now + EXPECTED_MS;
  groups.open(group);
}

export function end(state: State, group: Group, outcome: "TimeLimit" | "NotReleased", cause: string): void {
  group.outcome = outcome;
  group.expectedUntil = undefined;
  state.journal.note(group, state.now, outcome, `${cause} Its pods are deleted.`);
  dismiss(state, [...group.members.values()]);
  standDown(state, group);
}

export function dismiss(state: State, members: readonly Member[]): void {
  const { allocations, journal, agenda, now } = state;
  for (const member of members) {
    member.dismissed = true;
    journal.saveMember(member);
    agenda.add(member.group);
    const allocation = allocations.get(member.pod.uid);
    if (member.step === "placed") unseat(state, member);
    else if (allocation) allocations.dismiss(allocation, now);
  }
}

const CLOSING_WORDS: Record<Outcome, string> = {
  Succeeded: "All of its pods succeeded.",
  Failed: "Its pods have ended, and at least one failed.",
  TimeLimit: "It was ended at its time limit.",
  NotReleased: "It was ended, since its consumers could not be released.",
  Deleted: "Its pods were deleted.",
  Abandoned: "Its pods were not made again.",
};

/** For a group with no members left. */
export function close(state: State, group: Group): void {
  const outcome =
    group.outcome ??
    (group.expectedUntil === undefined || group.emptiedAt !== undefined ? group.fate : "Abandoned");
  const cancelled = outcome === "Deleted" || outcome === "Abandoned";
  group.outcome = outcome;
  group.state = cancelled ? "cancelled" : "finished";
  group.endedAt = group.emptiedAt ?? state.now;
  standDown(state, group);
  state.groups.remove(group);
  if (state.settings.predicts) state.runTimes.learn(group);
  state.journal.note(group, state.now, cancelled ? "Cancelled" : "Finished", CLOSING_WORDS[outcome]);
}

export function endLeases({ leases, now }: State, group: Group): void {
  const users = group.leases.length > 0 ? Array.from(group.owner!.bookings, ({ pod }) => pod) : [];
  const uids = users.filter(({ role }) => !role.nodeRules.pool).map(({ uid }) => uid);
  for (const lease of group.leases) leases.end(lease, uids, now);
}

/** Lets go of all that an attempt has or asks for, but for the room of pods that are still stopping. */
export function standDown(state: State, group: Group): void {
  const { line, allocations, holds, lastChances, agenda } = state;
  if (group.standby) endStandby(state, group);
  endLeases(state, group);
  line.ask(group, []);
  if (group.claim !== undefined) holds.claimants.delete(group.claim, group);
  if (group.ownHold !== undefined) holds.drop(group.ownHold);
  group.claim = group.remark = group.ownHold = undefined;
  agenda.add(group);
  group.repair = undefined;
  group.repairs = 0;
  lastChances.delete(group);
  for (const uid of group.vacancies.splice(0)) allocations.release(uid);
  group.patientUntil = undefined;
  group.obstacle = undefined;
  group.estimate = undefined;
}
