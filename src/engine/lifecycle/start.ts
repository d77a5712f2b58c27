import { formatDuration } from "../../core/base/duration.ts";
import { plural } from "../../core/base/plural.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import { isPlaceholder } from "../../core/model/specs.ts";
import type { Booking, Owner } from "../../core/timeline/booking.ts";
import { forgiveLosses } from "../group/ending.ts";
import type { Group, GroupDemand } from "../group/group.ts";
import type { Attempt } from "../group/phase.ts";
import { needsProducer, producerOf, updateStandby } from "../group/producer.ts";
import { predictedMsOf } from "../group/run-times.ts";
import { hasTasks, isArray } from "../group/workloads.ts";
import { noteChoice } from "../pools/choice.ts";
import type { State, Uses } from "../state/state.ts";
import { isFor, keepForLaterPods, keptRoomOf } from "./kept-room.ts";
import { place } from "./placement.ts";
import { shieldStart } from "./shield.ts";
import { addSpares } from "./spare-room.ts";
import { leaveStandby } from "./stop.ts";

const MOST_NODES_NOTED = 1000;

/**
 * The one way in which pods start. The room has been booked for them, out of the free room or out of a
 * reservation that is theirs, and they are bound once this is committed. The room of placeholders is kept.
 */
export function start(
  state: State,
  demand: GroupDemand,
  bookings: readonly Booking[],
  from?: "replacement",
): void {
  try {
    const { group, spec } = demand;
    const kept = keptRoomOf(state, group);
    if (demand.shortenedMs !== undefined && !isArray(group)) shorten(group, demand.shortenedMs, state.now);
    const refills = spec.pods.every(({ spare }) => spare);
    const early = !refills && spec.pods.every(isPlaceholder);
    const spares = early ? [] : bookings.filter(({ pod }) => pod.spare);
    const later = bookings.filter(
      ({ pod, node }) => isPlaceholder(pod) && (early || !(node.spec?.pool || pod.spare)),
    );
    if (early) keepInAdvance(state, group, spec);
    else if (!refills) takeRoom(state, demand, bookings);
    if (group.attempt) addSpares(state, group, group.attempt, spares);
    if (kept && !from && isFor(kept, spec)) state.holds.draw(kept, bookings);
    keepForLaterPods(state, group, later, spec.topology);
    for (const booking of [...later, ...spares]) state.timeline.release(booking);
    state.agenda.add(group);
  } catch (error) {
    // Nothing would ever release a booking that no pod or lease has taken.
    const { allocations, timeline, planner } = state;
    for (const booking of bookings)
      if (booking.node.bookings.has(booking) && allocations.get(booking.pod.uid) !== booking)
        timeline.release(booking);
    if (!demand.group.attempt) planner.laterPodSets.set(demand.spec.owner, undefined);
    throw error;
  }
}

function shorten(group: Group, timeLimitMs: number, now: number): void {
  const { limitChanges, timeLimitMs: fullMs = timeLimitMs } = group.facts;
  const cutMs = (limitChanges?.cutMs ?? 0) + fullMs - timeLimitMs;
  group.update({ timeLimitMs, limitChanges: { ...limitChanges, cutMs } });
  const message = `Its time limit is ${formatDuration(timeLimitMs)} in place of ${formatDuration(fullMs)}, so that it can start now.`;
  group.note(now, { event: "Shortened", message });
}

function keepInAdvance(
  { line, startRanges, now }: Uses<"line" | "startRanges">,
  group: Group,
  { pods }: DemandSpec,
): void {
  line.ask(group, []);
  startRanges.noteStart(group, now);
  group.note(now, { event: "RoomKept", message: `Room is kept for ${plural(pods.length, "pod")}.` });
}

function takeRoom(
  state: State,
  { group, spec, shortenedMs }: GroupDemand,
  bookings: readonly Booking[],
): void {
  const { allocations, leases, now } = state;
  const pods = bookings.filter(({ pod }) => !isPlaceholder(pod));
  const units = bookings.filter(({ node }) => node.spec?.pool);
  const predictedMs = predictedMsOf(state.settings, group.facts);
  const timeLimitMs = shortenedMs ?? group.facts.timeLimitMs;
  if (!group.attempt || hasTasks(group)) shieldStart(state, group, spec.owner);
  const attempt =
    group.attempt && !group.onStandby ? group.attempt : begin(state, group, spec.owner, pods, units);

  // A shared gang's limit is for its consumers. How long the producer runs before them is up to the vendor.
  const limitFrom = now + (spec.waits?.ms ?? 0);
  const deadline =
    spec.endsAt ?? (timeLimitMs === undefined || group.onStandby ? undefined : limitFrom + timeLimitMs);
  const runTime = { deadline, predictedMs };
  if (spec.waits && timeLimitMs !== undefined) attempt.owner.endsBy = now + spec.waits.ms + timeLimitMs;
  if (deadline !== undefined && spec.endsAt === undefined) extendLimit(state, group, deadline);
  const task = isArray(group) ? pods[0]?.pod.uid : undefined;
  for (const booking of units) leases.open(booking, group, attempt.owner, runTime, now, task);
  noteNodes(group, pods);
  for (const booking of pods) {
    const member = group.members.get(booking.pod.uid);
    if (!member) throw new Error(`pod ${booking.pod.name} was placed for a group that it has left`);
    allocations.adopt(booking, runTime);
    member.optionalOwner = spec.owner.gang && spec.owner;
    const devices = booking.devices?.length ? booking.devices : undefined;
    place(state, member, { node: booking.node.name, devices, step: "committed", since: now, deadline });
  }
}

function noteNodes(group: Group, pods: readonly Booking[]): void {
  const { nodes: before = [] } = group.facts;
  if (before.length >= MOST_NODES_NOTED) return;
  const nodes = [...new Set([...before, ...pods.map(({ node }) => node.name)])].slice(0, MOST_NODES_NOTED);
  if (nodes.length > before.length) group.update({ nodes });
}

/** A shared gang begins twice: with its producer, and then with its consumers. */
function begin(
  state: State,
  group: Group,
  owner: Owner,
  pods: readonly Booking[],
  units: readonly Booking[],
): Attempt {
  const { now } = state;
  const { standby } = group.facts;
  const attempt = { owner, succeeded: 0, ...group.attempt, startedAt: now };
  const joined = standby?.release !== undefined;
  if (joined) leaveStandby(state, group);
  updateStandby(group, joined ? { joined, strandedSince: undefined } : { joined, since: now });
  forgiveLosses(group);
  state.startRanges.noteStart(group, now);
  if (!group.attempt) group.update({ stages: undefined, nodes: undefined });

  const what = standby && !joined ? "its producer" : plural(pods.length, standby ? "consumer" : "pod");
  const nodes = [...new Set(pods.map(({ node }) => node.name))];
  const where = nodes.length === 1 ? nodes[0] : plural(nodes.length, "node");
  const using = units.map(({ node }) => `, with ${node.name.replace("/", " ")}`).join("");
  noteChoice(state, group, units);
  // No task of an array waits for another to be bound.
  group.transition({ name: isArray(group) ? "running" : "starting", attempt }, now, {
    event: "Started",
    message: `Placed ${what} on ${where}${using}.`,
  });
  return attempt;
}

/** Leases last as long as the pod that started last, and a producer as long as its consumers. */
function extendLimit(
  { allocations, leases, journal }: Uses<"allocations" | "leases" | "journal">,
  group: Group,
  deadline: number,
): void {
  const producer = producerOf(group);
  // One that has more consumers to release may take all of its longest wait.
  const awaitedUntil = needsProducer(group) && (producer?.placement?.deadline ?? group.attempt?.owner.endsBy);
  const last = Math.max(deadline, awaitedUntil || deadline);
  for (const { terms } of leases.of(group.id)) if (!terms.users) allocations.setDeadline(terms.id, last);
  if (!producer?.placement || producer.placement.deadline !== undefined) return;
  producer.placement.deadline = last;
  allocations.setDeadline(producer.pod.uid, last);
  journal.members.save(producer.pod.uid, producer);
}
