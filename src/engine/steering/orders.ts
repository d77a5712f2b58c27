import { matches } from "../../core/model/labels.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { Node } from "../../core/timeline/booking.ts";
import { type Booking, FIRM, makeOwner, type Owner } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import { placeholder } from "../capacity/shapes.ts";
import type { Journal } from "../journal.ts";
import type { OrderRecord } from "../ports/records.ts";
import type { OrderView } from "../ports/steering.ts";

interface Order {
  readonly record: OrderRecord;
  readonly owner: Owner;
  readonly bookings: Map<Node, Booking>;
  begun: boolean;
}

/** The operators' orders that stand. A maintenance is a booking of all that its nodes have. */
export class Orders {
  readonly #byId = new Map<string, Order>();
  readonly #timeline: Timeline;
  readonly #journal: Journal;

  constructor(timeline: Timeline, journal: Journal) {
    this.#timeline = timeline;
    this.#journal = journal;
  }

  get suspension(): OrderRecord | undefined {
    for (const { record } of this.#byId.values()) if (!record.window) return record;
    return undefined;
  }

  /** What every waiting group waits for, if the queue is suspended. */
  get wait(): Wait | undefined {
    const { suspension } = this;
    return suspension && waitFor("Suspended", `The queue was suspended by ${suspension.by}.`);
  }

  get dueAt(): number {
    let at = Infinity;
    for (const { record, begun } of this.#byId.values())
      at = Math.min(at, (begun ? record.window?.until : record.window?.from) ?? Infinity);
    return at;
  }

  /** The id of each order, by the owner of its bookings. */
  owners(): Map<Owner, string> {
    return new Map(Array.from(this.#byId, ([id, { owner }]) => [owner, id]));
  }

  give(record: OrderRecord, now: number): void {
    const owner = makeOwner({ priority: FIRM, sequence: 0, evictable: false, preemptible: false });
    const order = { record, owner, bookings: new Map(), begun: (record.window?.from ?? now) <= now };
    this.#byId.set(record.id, order);
    this.#journal.saveOrder(record);
    for (const node of this.#timeline.graph.nodes) this.#cover(order, node);
  }

  /** @param by missing if its time is over */
  lift(id: string, by: string | undefined, now: number): boolean {
    const order = this.#byId.get(id);
    if (!order) return false;
    for (const booking of order.bookings.values()) this.#timeline.release(booking);
    this.#byId.delete(id);
    this.#journal.saveOrder({ ...order.record, endedAt: now, endedBy: by });
    return true;
  }

  tick(now: number): void {
    for (const [id, order] of this.#byId) {
      const { from = now, until = Infinity } = order.record.window ?? {};
      if (until <= now) this.lift(id, undefined, now);
      else if (!order.begun && from <= now) {
        order.begun = true;
        for (const node of [...order.bookings.keys()]) this.#cover(order, node);
      }
    }
  }

  /** Follows a node that has come, changed or gone. */
  follow(name: string): void {
    const node = this.#timeline.graph.find(name);
    if (node) for (const order of this.#byId.values()) this.#cover(order, node);
  }

  views(): OrderView[] {
    return Array.from(this.#byId.values(), ({ record, bookings }) => {
      const outlasts = ({ kind, end }: Booking): boolean =>
        kind === "allocation" && end > record.window!.from;
      const inTheWay = [...bookings.keys()].flatMap((node) => [...node.bookings].filter(outlasts));
      return { ...record, nodes: bookings.size, podsInTheWay: inTheWay.length };
    });
  }

  #cover({ record: { window }, owner, bookings, begun }: Order, node: Node): void {
    const { spec } = node;
    const before = bookings.get(node);
    if (before) this.#timeline.release(before);
    bookings.delete(node);
    if (!window || !spec || spec.pool || !matches(window.selector, spec.labels)) return;
    const pod = placeholder("", {}, makeRole({ requests: spec.capacity, perpetual: false, nodeRules: {} }));
    const times = { start: window.from, end: window.until, assumed: false, leaving: false };
    bookings.set(
      node,
      this.#timeline.book({ kind: begun ? "hold" : "reservation", pod, node, owner, ...times }),
    );
  }
}
