import { amountsWith } from "../../core/devices/amounts.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Rank } from "../../core/model/ranks.ts";
import type { Pod } from "../../core/model/specs.ts";
import { makeRole, placeholder } from "../../core/model/specs.ts";
import type { Assignment, Booking, Owner, Placement } from "../../core/timeline/booking.ts";
import { NOTICE_MS } from "../../core/timeline/booking.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { ReservationRecord } from "../ports/records.ts";

type Slots = ReservationRecord["slots"][number];

export type ReservationTerms = Omit<ReservationRecord, "slots">;

/** Room that is kept for someone, from a time until a time. Its cause says for whom, and who may use it meanwhile. */
export class Reservation<Terms extends ReservationTerms = ReservationTerms> {
  terms: Terms;
  /** Before its start, work that is sure to end in time may use the room. Afterwards nobody else may. */
  begun: boolean;
  /** It has lost its room, and no other is free. */
  displaced = false;
  readonly owner: Owner;
  readonly #bookings = new Set<Booking>();
  readonly #timeline: Timeline;

  constructor(timeline: Timeline, terms: Terms, owner: Owner, now: number) {
    this.#timeline = timeline;
    this.terms = terms;
    this.owner = owner;
    this.begun = terms.startAt <= now;
  }

  get bookings(): Booking[] {
    return [...this.#bookings];
  }

  get size(): number {
    return this.#bookings.size;
  }

  get amounts(): Amounts {
    return sumAmounts(this.bookings.map(({ pod, devices }) => amountsWith(pod.role.requests, devices)));
  }

  add({ pod, node, devices }: Assignment): void {
    const { cause, startAt: start, until: end, assumed } = this.terms;
    const kind = this.begun ? "held" : "reservation";
    const guardedFrom = this.begun ? undefined : start - NOTICE_MS;
    const times = { start, end, assumed, unlimited: assumed, guardedFrom };
    this.#bookings.add(
      this.#timeline.book({ kind, cause, pod, node, devices, owner: this.owner, ...times, leaving: false }),
    );
  }

  remove(booking: Booking): void {
    if (this.#bookings.delete(booking)) this.#timeline.release(booking);
  }

  /** Books it there, in place of where it was. */
  move(placement: Placement): void {
    const before = this.bookings;
    // In this order, or a node that has gone would be retired while the reservation still names it.
    for (const assignment of placement) this.add(assignment);
    for (const booking of before) this.remove(booking);
  }

  record(): ReservationRecord {
    return { ...this.terms, slots: slotsOf(this.#bookings) };
  }
}

/** In the order of the placement, since that breaks ties, and a restart must break them alike. */
export function slotsOf(placement: Iterable<Assignment>): ReservationRecord["slots"] {
  const slots: (Slots & { nodes: string[]; indexes?: (number | null)[] })[] = [];
  let last: Pod | undefined;
  for (const { pod, node, devices } of placement) {
    const alike =
      pod.role.key === last?.role.key &&
      sameLabels(pod.labels, last.labels) &&
      sameButIndex(pod.rank, last.rank);
    if (!alike || devices !== slots.at(-1)?.devices) {
      const { key, nodeRulesKey, ...role } = pod.role;
      slots.push({
        role,
        labels: pod.labels,
        nodes: [],
        devices,
        ...(pod.rank && { rank: withoutIndex(pod.rank), indexes: [] }),
      });
    }
    slots.at(-1)?.nodes.push(node.name);
    slots.at(-1)?.indexes?.push(pod.rank?.index ?? null);
    last = pod;
  }
  return slots;
}

function sameLabels(a: Labels, b: Labels): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

function withoutIndex({ index, ...rest }: Rank): Omit<Rank, "index"> {
  return rest;
}

function sameButIndex(a: Rank | undefined, b: Rank | undefined): boolean {
  return a && b ? JSON.stringify(withoutIndex(a)) === JSON.stringify(withoutIndex(b)) : a === b;
}

/** The rank of the pod on one of a slot's nodes. */
export function rankAt({ rank, indexes }: Slots, position: number): Rank | undefined {
  return rank && { ...rank, index: indexes?.[position] ?? undefined };
}

export function placementOf({ namespace, slots }: ReservationRecord, graph: ResourceGraph): Placement {
  return slots.flatMap((some) => {
    const pod = placeholder(namespace, some.labels, makeRole(some.role));
    return some.nodes.map((name, i) => ({
      pod: some.rank ? { ...pod, rank: rankAt(some, i) } : pod,
      node: graph.node(name),
      devices: some.devices,
    }));
  });
}
