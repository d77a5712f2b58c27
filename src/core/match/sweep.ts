import { ensure } from "../base/collections.ts";
import { Heap } from "../base/heap.ts";
import type { Role } from "../model/specs.ts";
import { ruleTalliesOf } from "../rules/tallies.ts";
import { talliesOf } from "../slices/tallies.ts";
import type { Booking, Node, Overrules, Placement } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import { nodesIn } from "../timeline/division.ts";
import { firstGapOn, outlookOf } from "../timeline/outlook.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";
import { deviceRoom, viewLater } from "../timeline/view.ts";
import { type Arrival, arrivalsBy, onceDomainMayHold } from "./arrivals.ts";
import type { Demand } from "./demand.ts";
import { DomainTotals } from "./domain-totals.ts";
import { isFollower } from "./flavor-choice.ts";
import { isPlentiful, MANY_NODES } from "./shortlist.ts";

/** What a search for a later start may use. With none of these, it is every node and every planned end. */
export interface Bounds {
  readonly nodes?: ReadonlySet<Node>;
  /** It does not count on pods that have long been stuck. */
  readonly shunsStuck?: boolean;
  /** It counts on the ends of pods with no limit only for the room that this placement has. */
  readonly draining?: Placement;
  readonly overrules?: Overrules;
}

/** By resource: what a draining placement has on one node, and how much pods with no limit are guessed to have freed. */
interface Drain {
  readonly wanted: number[];
  readonly guessed: number[];
}

/** One node, as far forward as the sweep has followed it. */
interface Visit {
  readonly node: Node;
  /** How many of its bookings, in order of their ends, have been passed. */
  passed: number;
  /** When its counts can next rise. */
  nextAt: number;
  /** By resource: what those have freed for sure. */
  readonly freed: number[];
  /** By role: the pods that fit. */
  readonly counts: number[];
}

/** The nodes that a role has yet to come to. */
interface Approach {
  readonly rest: Iterator<Arrival, undefined>;
  next: Arrival | undefined;
}

/** After this many placements have failed where the counts allowed one, ever more times are skipped. */
const PATIENCE = 16;

/**
 * Walks forward through the planned ends, and offers the times at which a demand may fit. It comes to a node only once
 * that could take one of the pods, and counts it again whenever a booking on it ends, unless reservations still fill it.
 * In between a count can be too high, as a reservation comes into range, but never too low.
 */
export class Sweep {
  readonly #timeline: Timeline;
  readonly #demand: Demand;
  readonly #bounds: Bounds;
  /** Set if the gang keeps to one flavor: whether it may have that one at a time. */
  readonly #opens: ((flavor: string, at: number) => boolean) | undefined;
  /** By role. Missing for one that has so much room that it is not worth counting. */
  readonly #censuses: readonly (Census | undefined)[];
  /** By role: how many pods must have room. */
  readonly #wanted: readonly number[];
  readonly #totals: DomainTotals;
  readonly #drains = new Map<Node, Drain>();
  readonly #visits = new Map<Node, Visit>();
  /** Those of the visits whose counts a reservation can overtake. */
  readonly #reserved: Visit[] = [];
  readonly #pending = new Heap<Visit>((a, b) => a.nextAt - b.nextAt);
  #at = -Infinity;

  constructor(
    timeline: Timeline,
    demand: Demand,
    bounds: Bounds = {},
    opens?: (flavor: string, at: number) => boolean,
  ) {
    const { present, graph } = timeline;
    this.#opens = opens;
    this.#timeline = timeline;
    this.#demand = demand;
    this.#bounds = bounds;
    for (const { pod, node } of bounds.draining ?? []) {
      const { wanted } = ensure(this.#drains, node, () => ({ wanted: [], guessed: [] }));
      for (const { resource, amount } of graph.needs(pod.role))
        wanted[resource] = (wanted[resource] ?? 0) + amount;
    }
    const censuses = demand.roles.map(({ role }) => present.census(role));
    const scarce = demand.roles.map(({ pods }, i) => !isPlentiful(censuses[i]!, pods.length));
    // A launcher need not be on the gang's flavor, so its room says nothing of which flavor has enough.
    const follows = (role: Role): boolean => opens !== undefined && isFollower(role, demand);
    const pools = demand.spec.pools?.length ?? 0;
    const lacks = demand.roles.some(({ role }, i) => i >= pools && scarce[i] && !follows(role));
    this.#censuses = censuses.map((census, i) =>
      scarce[i] || !lacks || demand.slices.length > 0 ? census : undefined,
    );

    const isCounted = (role: Role, i: number): boolean => Boolean(this.#censuses[i]) && !follows(role);
    const wanted = demand.roles.map(({ role, pods }, i) => (isCounted(role, i) ? pods.length : 0));
    this.#wanted = wanted;
    const tallies = demand.roles.flatMap(({ role, pods }, i) =>
      role.podRules && wanted[i] ? ruleTalliesOf(role, pods, demand.pods, timeline) : [],
    );
    this.#totals = new DomainTotals(
      demand,
      wanted,
      [...talliesOf(demand.slices), ...tallies],
      opens !== undefined,
    );
  }

  /** The nodes with room for a role at the time last offered. Nothing if there are plenty. */
  nodes(role: number): Node[] | undefined {
    const { graph, empty } = this.#timeline;
    const { spec, roles } = this.#demand;
    const counted = this.#censuses[role] !== undefined;
    if (spec.topology.required && role >= (spec.pools?.length ?? 0)) {
      const census = counted ? undefined : empty.census(roles[role]!.role);
      return nodesIn(graph, spec.topology.required, this.#totals.domains).filter((node) =>
        census
          ? census.on(node) > 0 && this.#bounds.nodes?.has(node) !== false
          : this.#visits.get(node)?.counts[role],
      );
    }
    if (!counted) return undefined;
    const nodes: Node[] = [];
    for (const { node, counts } of this.#visits.values()) if (counts[role]! > 0) nodes.push(node);
    return nodes;
  }

  /** The cluster at the time last offered. */
  view(at: number): View {
    const planned = this.#planned(at);
    if (!this.#bounds.draining && !(this.#bounds.shunsStuck && this.#timeline.stuck.size > 0)) return planned;
    return {
      ...planned,
      free: (node, resource) => {
        const visit = this.#visit(node);
        this.#follow(visit);
        return Math.min(planned.free(node, resource), this.#freed(visit, resource));
      },
    };
  }

  #planned(at: number): View {
    return viewLater(this.#timeline, at, this.#demand.clearUntil(at), this.#bounds.overrules);
  }

  *times(from: number, latest: number): Generator<number> {
    const { endings } = this.#timeline;
    const approaches = this.#censuses.flatMap((census, role) =>
      census ? this.#approach(census, role, Math.max(from, latest)) : [],
    );
    this.#at = from;

    let stride = MANY_NODES + 4 * this.#demand.pods.length;
    for (let at = from, failures = 0, skip = 0; at < Infinity && (at <= latest || at === from); ) {
      const changeAt = this.#advance(at, approaches, stride);
      // Where very many nodes free up at once, the first few will mostly do.
      if (changeAt <= at) {
        if (this.#isPromising() && this.#confirm()) yield at;
        stride *= 4;
        continue;
      }
      // Pod rules and quota can turn on an end that changes no count.
      let nextAt = this.#totals.suffice ? endings.after(at) : changeAt;
      const last = nextAt > latest || nextAt === Infinity;
      if (this.#isPromising() && (skip-- <= 0 || last) && this.#confirm()) {
        yield at;
        skip = ++failures < PATIENCE ? 0 : 2 ** (failures - PATIENCE);
        nextAt = endings.after(at);
      }
      at = nextAt;
    }
  }

  #approach(census: Census, role: number, latest: number): Approach {
    const { spec, roles } = this.#demand;
    const key = role < (spec.pools?.length ?? 0) ? undefined : spec.topology.required;
    const all = arrivalsBy(outlookOf(this.#timeline, census, this.#bounds.nodes), latest);
    const rest = key
      ? onceDomainMayHold(all, key, this.#timeline.empty.census(roles[role]!.role), this.#wanted[role]!)
      : all;
    return { rest, next: rest.next().value };
  }

  /**
   * Brings the counts up to that time, and says when they can next rise.
   * @param most how many more nodes each role may come to
   */
  #advance(at: number, approaches: readonly Approach[], most: number): number {
    const pending = this.#pending;
    let nextAt = Infinity;
    this.#at = at;
    for (let visit = pending.peek(); visit && visit.nextAt <= at; visit = pending.peek()) {
      pending.pop();
      this.#update(visit);
    }
    for (const approach of approaches) {
      for (let left = most; left > 0 && approach.next && approach.next.at <= at; left--) {
        this.#visit(approach.next.node);
        approach.next = approach.rest.next().value;
      }
      nextAt = Math.min(nextAt, approach.next?.at ?? Infinity);
    }
    return Math.min(nextAt, pending.peek()?.nextAt ?? Infinity);
  }

  #visit(node: Node): Visit {
    const known = this.#visits.get(node);
    if (known) return known;
    const timeline = this.#timeline;
    const visit: Visit = {
      node,
      passed: 0,
      nextAt: Infinity,
      freed: [],
      counts: this.#censuses.map(() => 0),
    };
    this.#visits.set(node, visit);
    if (this.#bounds.nodes?.has(node) === false) return visit;
    if (node.reservations > 0) this.#reserved.push(visit);
    if (timeline.borrowers.size > 0)
      for (const booking of node.byEnd) if (timeline.isBorrowed(booking)) this.#free(visit, booking);
    this.#update(visit);
    return visit;
  }

  /** Counts the node as of the time reached, and notes when to come back to it. */
  #update(visit: Visit): void {
    const { node } = visit;
    const gapAt = node.reservations > 0 && !this.#bounds.overrules ? this.#firstGap(node) : this.#at;
    if (gapAt > this.#at) {
      for (let role = 0; role < visit.counts.length; role++) this.#set(visit, role, 0);
      visit.nextAt = gapAt;
    } else {
      this.#follow(visit);
      if (visit.passed + this.#timeline.borrowers.size > 0) this.#recount(visit);
      else
        for (const [role, census] of this.#censuses.entries()) this.#set(visit, role, census?.on(node) ?? 0);
      visit.nextAt = node.byEnd[visit.passed]?.end ?? Infinity;
    }
    if (visit.nextAt < Infinity) this.#pending.push(visit);
  }

  #firstGap(node: Node): number {
    const demand = this.#demand;
    const ms = demand.spec.endsAt === undefined ? demand.clearUntil(0) : 0;
    let first = Infinity;
    for (const census of this.#censuses)
      if (census?.allows(node)) first = Math.min(first, firstGapOn(node, census, this.#at, ms));
    return first;
  }

  /** Passes the node's bookings that have ended by the time reached. */
  #follow(visit: Visit): void {
    const { byEnd } = visit.node;
    for (; visit.passed < byEnd.length && byEnd[visit.passed]!.end <= this.#at; visit.passed++) {
      const booking = byEnd[visit.passed]!;
      if (!this.#timeline.isBorrowed(booking)) this.#free(visit, booking);
    }
  }

  #free({ node, freed }: Visit, { kind, needs, unlimited, stuck }: Booking): void {
    const { shunsStuck, draining } = this.#bounds;
    if (kind === "reservation" || (shunsStuck && stuck === "long")) return;
    const amounts = draining && unlimited ? this.#drains.get(node)?.guessed : freed;
    if (amounts)
      for (const { resource, amount } of needs) amounts[resource] = (amounts[resource] ?? 0) + amount;
  }

  /** What the node has free at the time reached, reservations aside. */
  #freed({ node, freed }: Visit, resource: number): number {
    const sure = this.#timeline.present.free(node, resource) + (freed[resource] ?? 0);
    const drain = this.#drains.size > 0 ? this.#drains.get(node) : undefined;
    if (!drain) return sure;
    return Math.max(sure, Math.min(sure + (drain.guessed[resource] ?? 0), drain.wanted[resource] ?? 0));
  }

  /** Lowers the counts that reservations have overtaken. */
  #confirm(): boolean {
    for (const visit of this.#reserved) if (visit.counts.some((count) => count > 0)) this.#recount(visit);
    return this.#isPromising();
  }

  #recount(visit: Visit): void {
    for (let role = 0; role < this.#censuses.length; role++) {
      const census = this.#censuses[role];
      if (census?.allows(visit.node)) this.#set(visit, role, this.#count(visit, census));
    }
  }

  #count(visit: Visit, census: Census): number {
    const { node } = visit;
    let count = Infinity;
    for (const { resource, amount } of census.needs)
      count = Math.min(count, Math.floor(this.#freed(visit, resource) / amount));
    const until = this.#demand.clearUntil(this.#at);
    for (let i = 0; node.reservations > 0 && count > 0 && i < census.needs.length; i++) {
      const { resource, amount } = census.needs[i]!;
      const free = this.#timeline.free(node, resource, this.#at, until, this.#bounds.overrules);
      count = Math.min(count, Math.floor(free / amount));
    }
    if (count <= 0) return 0;
    return census.devices?.isCounted(node) === false
      ? deviceRoom(census, this.#timeline, this.#planned(this.#at), node, count)
      : count;
  }

  #set({ node, counts }: Visit, role: number, count: number): void {
    if (count === counts[role]) return;
    this.#totals.add(role, node, count - counts[role]!);
    counts[role] = count;
  }

  #isPromising(): boolean {
    const opens = this.#opens;
    return this.#totals.suffice && (!opens || this.#totals.flavors.some((flavor) => opens(flavor, this.#at)));
  }
}
