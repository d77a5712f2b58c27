import { ensure, SetMap } from "../base/collections.ts";
import { NO_CLAIMS } from "../model/devices.ts";
import { labelOf, matches, type Requirement } from "../model/labels.ts";
import type { Pod, PodTerm, Repulsion } from "../model/specs.ts";
import type { Booking } from "./booking.ts";
import type { ResourceGraph } from "./graph.ts";

export function selects({ namespaces, selector }: PodTerm, pod: Pod): boolean {
  return (namespaces === "all" || namespaces.includes(pod.namespace)) && matches(selector, pod.labels);
}

/** One anti-affinity term, and the bookings whose pods state it. */
export interface Repeller {
  readonly term: Repulsion;
  readonly bookings: Set<Booking>;
}

/** Finds bookings by their pods' labels and rules. A label is indexed only once some rule has asked for it. */
export class Neighbours {
  /** Bookings whose pods have an exclusive or open claim, by its key. */
  readonly claims = new SetMap<string, Booking>();
  /** Bookings whose pods use a volume that serves one node, by its key. */
  readonly mounts = new SetMap<string, Booking>();
  /** Bookings with the devices of a claim that pods can share, by its key. */
  readonly sharers = new SetMap<string, Booking>();
  /** Bookings with devices that other nodes compete for. */
  readonly pooled = new Set<Booking>();
  readonly #graph: ResourceGraph;
  /** By label key, then value. */
  readonly #labelled = new Map<string, SetMap<string, Booking>>();
  readonly #repellers = new Map<string, Repeller>();
  /** By the key, and then the value, of a label that the pods they select must have. */
  readonly #aimedAt = new Map<string, SetMap<string, Repeller>>();
  /** Those that require no label. */
  readonly #unaimed = new Set<Repeller>();

  constructor(graph: ResourceGraph) {
    this.#graph = graph;
  }

  add(booking: Booking): void {
    this.#index(booking, "add");
    for (const term of booking.pod.role.podRules?.repel ?? []) {
      const repeller = ensure(this.#repellers, termKey(term), () => ({ term, bookings: new Set<Booking>() }));
      if (repeller.bookings.add(booking).size === 1) this.#aim(repeller, "add");
    }
  }

  delete(booking: Booking): void {
    this.#index(booking, "delete");
    for (const term of booking.pod.role.podRules?.repel ?? []) {
      const repeller = this.#repellers.get(termKey(term));
      if (!repeller?.bookings.delete(booking) || repeller.bookings.size > 0) continue;
      this.#repellers.delete(termKey(term));
      this.#aim(repeller, "delete");
    }
  }

  /** The bookings whose pods a term selects. */
  selected(term: PodTerm): Booking[] {
    const anchor = anchorOf(term);
    const candidates = anchor
      ? [...new Set(anchor.values)].flatMap((value) => [...this.#withLabel(anchor.key).get(value)])
      : this.#graph.nodes.flatMap((node) => [...node.bookings]);
    return candidates.filter((booking) => selects(term, booking.pod));
  }

  /** The terms of booked pods that select this pod. */
  repellersOf(pod: Pod): Repeller[] {
    const found: Repeller[] = [];
    const consider = (repellers: Iterable<Repeller>): void => {
      for (const repeller of repellers) if (selects(repeller.term, pod)) found.push(repeller);
    };
    consider(this.#unaimed);
    for (const [key, byValue] of this.#aimedAt) {
      const value = labelOf(pod.labels, key);
      if (value !== undefined) consider(byValue.get(value));
    }
    return found;
  }

  /** Whether any booked pod has a rule about one of these. */
  concerns(pods: readonly Pod[]): boolean {
    return this.#repellers.size > 0 && pods.some((pod) => this.repellersOf(pod).length > 0);
  }

  #aim(repeller: Repeller, change: "add" | "delete"): void {
    const anchor = anchorOf(repeller.term);
    if (!anchor) {
      this.#unaimed[change](repeller);
      return;
    }
    const byValue = ensure(this.#aimedAt, anchor.key, () => new SetMap<string, Repeller>());
    for (const value of anchor.values) byValue[change](value, repeller);
    if (byValue.size === 0) this.#aimedAt.delete(anchor.key);
  }

  #index(booking: Booking, change: "add" | "delete"): void {
    const { labels, volumes } = booking.pod;
    for (const [key, index] of this.#labelled) {
      const value = labelOf(labels, key);
      if (value !== undefined) index[change](value, booking);
    }
    for (const { shared, devices } of booking.devices ?? NO_CLAIMS) {
      if (shared !== undefined) this.sharers[change](shared, booking);
      if (devices.some(({ pooled }) => pooled)) this.pooled[change](booking);
    }
    if (!volumes) return;
    for (const { key } of volumes.oneNode ?? []) this.mounts[change](key, booking);
    for (const key of [...volumes.exclusive, ...volumes.open.map((claim) => claim.key)]) {
      this.claims[change](key, booking);
    }
  }

  #withLabel(key: string): SetMap<string, Booking> {
    return ensure(this.#labelled, key, () => {
      const index = new SetMap<string, Booking>();
      for (const booking of this.#graph.nodes.flatMap((node) => [...node.bookings])) {
        const value = labelOf(booking.pod.labels, key);
        if (value !== undefined) index.add(value, booking);
      }
      return index;
    });
  }
}

const termKeys = new WeakMap<Repulsion, string>();

export function termKey(term: Repulsion): string {
  return ensure(termKeys, term, () => JSON.stringify(term));
}

function anchorOf({ selector }: PodTerm): Requirement | undefined {
  return selector.find(({ operator }) => operator === "In");
}
