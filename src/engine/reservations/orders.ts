import type { Selector } from "../../core/model/labels.ts";
import { matches } from "../../core/model/labels.ts";
import type { Wait } from "../../core/model/reasons.ts";
import { waitFor } from "../../core/model/reasons.ts";
import { makeRole, placeholder } from "../../core/model/specs.ts";
import type { Assignment, Node } from "../../core/timeline/booking.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Journal } from "../effects/journal.ts";
import type { OrderRecord } from "../ports/records.ts";
import type { OrderView } from "../ports/steering.ts";
import { firmOwner, type Reservations } from "./reservations.ts";

/** The operators' orders that stand. A maintenance reserves all that its nodes have. */
export class Orders {
  readonly #byId = new Map<string, OrderRecord>();
  readonly #graph: ResourceGraph;
  readonly #reservations: Reservations;
  readonly #journal: Journal;

  constructor(graph: ResourceGraph, reservations: Reservations, journal: Journal) {
    this.#graph = graph;
    this.#reservations = reservations;
    this.#journal = journal;
  }

  get size(): number {
    return this.#byId.size;
  }

  get suspension(): OrderRecord | undefined {
    for (const order of this.#byId.values()) if (!order.window) return order;
    return undefined;
  }

  /** What every waiting group waits for, if the queue is suspended. */
  get wait(): Wait | undefined {
    const { suspension } = this;
    return suspension && waitFor("Suspended", `The queue was suspended by ${suspension.by}.`);
  }

  give(order: OrderRecord, now: number): OrderView {
    const { id, window } = order;
    this.#byId.set(id, order);
    this.#journal.orders.put(id, order);
    if (window) {
      const times = { startAt: window.from, expiresAt: window.until, until: window.until, assumed: false };
      const placement = this.#graph.nodes.flatMap((node) => wholeOf(node, window.selector) ?? []);
      const terms = { id, cause: "maintenance", namespace: "", groupId: undefined, hold: undefined } as const;
      this.#reservations.open({ ...terms, ...times }, firmOwner(), placement, now);
    }
    return this.view(order);
  }

  /** @param by missing if the order's time is over */
  lift(id: string, by: string | undefined, now: number): boolean {
    const order = this.#byId.get(id);
    if (!order) return false;
    const reservation = this.#reservations.get(id);
    if (reservation) this.#reservations.drop(reservation);
    this.#byId.delete(id);
    this.#journal.orders.put(id, { ...order, endedAt: now, endedBy: by });
    return true;
  }

  tick(now: number): void {
    for (const { id, window } of this.#byId.values())
      if (window && window.until <= now) this.lift(id, undefined, now);
  }

  /** Follows a node that has come, changed or gone. */
  follow(name: string): void {
    const node = this.#graph.find(name);
    for (const { id, window } of this.#byId.values()) {
      const reservation = this.#reservations.get(id);
      if (!node || !window || !reservation) continue;
      for (const booking of [...node.bookings]) reservation.remove(booking);
      const whole = wholeOf(node, window.selector);
      if (whole) reservation.add(whole);
    }
  }

  views(): OrderView[] {
    return Array.from(this.#byId.values(), (order) => this.view(order));
  }

  view(order: OrderRecord): OrderView {
    const bookings = this.#reservations.get(order.id)?.bookings ?? [];
    const inTheWay = bookings.flatMap(({ node, start }) =>
      [...node.bookings].filter(
        ({ kind, end, unlimited }) => kind === "allocation" && (unlimited || end > start),
      ),
    );
    return { ...order, nodes: bookings.length, podsInTheWay: inTheWay.length };
  }
}

/** All that the node has, if the selector picks it. */
export function wholeOf(node: Node, selector: Selector): Assignment | undefined {
  const { spec } = node;
  if (!spec || spec.pool || !matches(selector, spec.labels)) return undefined;
  return {
    pod: placeholder("", {}, makeRole({ requests: spec.capacity, perpetual: false, nodeRules: {} })),
    node,
    // Its counts keep all pods off. To name its devices would take those on the network from other nodes too.
    devices: [],
  };
}
