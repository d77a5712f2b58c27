import type { Group } from "../group/group.ts";
import { isActive, isBound, isPlaced, type Member } from "../group/member.ts";
import { producerOf, updateStandby } from "../group/producer.ts";
import { termsOf } from "../group/terms.ts";
import type { Lease } from "../pools/leases.ts";
import { unitsOf } from "../pools/needs.ts";
import type { RequeueCause } from "../ports/records.ts";
import type { State, Uses } from "../state/state.ts";
import { stopMembers } from "./placement.ts";
import { dropSpares } from "./spare-room.ts";
import { backOff, endLeases, returnHold } from "./stop.ts";

/**
 * Undoes a start of a shared gang's consumers of which no binding can land, and leaves its producer running.
 * False if the start was not such a one, and the whole attempt has to be undone.
 */
export function returnToStandby(state: State, group: Group, cause: RequeueCause): boolean {
  const { allocations, leases, journal, now } = state;
  const { phase, facts } = group;
  const producer = producerOf(group);
  if (phase.name !== "starting" || !facts.standby?.joined || !producer || !isBound(producer)) return false;
  const consumers = group.where(isPlaced).filter((member) => member !== producer);
  // Leases and the prologue come before any binding, though a restart no longer knows that none was sent.
  const unsent = cause.reason === "LeaseRefused" || cause.reason === "PrologueObjected";
  if (consumers.some(({ placement: { step } }) => step === "bound" || (step === "sent" && !unsent)))
    return false;

  const theirs = leasesBeyond(state, group, producer);
  returnHold(state, group, consumers, theirs);
  backOff(state, group, cause);
  stopMembers(state, group, consumers);
  endLeases(state, group, theirs);
  state.incomplete.delete(group);
  dropSpares(state, group);
  state.reservations.dropAllOf(group.id);

  // The gang's time limit has yet to begin.
  producer.placement.deadline = undefined;
  journal.members.save(producer.pod.uid, producer);
  for (const id of [producer.pod.uid, ...leases.of(group.id).map(({ terms }) => terms.id)])
    allocations.liftDeadline(id, now);
  updateStandby(group, { joined: false });
  const attempt = {
    ...phase.attempt,
    startedAt: producer.placement.since,
    waitsUntil: undefined,
    lostAt: undefined,
    repairs: undefined,
  };
  const message = `${cause.message} Its producer runs on, and its consumers will be placed again.`;
  group.transition({ name: "standby", attempt }, now, { event: "Repairing", message });
  return true;
}

/** The leases that came with the consumers. The producer's are the oldest of each type. */
function leasesBeyond({ leases }: Uses<"leases">, group: Group, producer: Member): Lease[] {
  const needed = new Map(Object.entries(unitsOf(group, termsOf(group.where(isActive)), [producer])));
  return leases
    .of(group.id)
    .sort((a, b) => a.terms.since - b.terms.since)
    .filter(({ pool: { spec }, terms }) => {
      const units = needed.get(spec.type) ?? 0;
      needed.set(spec.type, units - terms.count);
      return units <= 0 || terms.state !== "held";
    });
}
