import { ensure, groupBy } from "../base/collections.ts";
import { NO_FLAVOR } from "../model/flavors.ts";
import { addTo } from "../quota/charge.ts";
import type { Tally } from "../slices/tallies.ts";
import { talliesOf } from "../slices/tallies.ts";
import type { Booking, Node, Placement } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";
import { deviceRoom, viewLater } from "../timeline/view.ts";
import type { Demand } from "./demand.ts";
import { isFollower } from "./flavor-choice.ts";

/** What a search for a later start may use. With none of these, it is every node and every planned end. */
export interface Bounds {
  readonly nodes?: ReadonlySet<Node>;
  /** It does not count on pods that have long been stuck. */
  readonly shunsStuck?: boolean;
  /** It counts on the ends of pods with no limit only for the room that this placement has. */
  readonly draining?: Placement;
}

/** By resource: what a draining placement has on one node, and how much pods with no limit are guessed to have freed. */
interface Drain {
  readonly wanted: number[];
  readonly guessed: number[];
}

/** After this many placements have failed where the counts allowed one, ever more times are skipped. */
const PATIENCE = 16;

/**
 * Walks forward through the planned ends, and offers the times at which a demand may fit.
 * A node gains room only when a booking on it ends, so only then is it counted again.
 * In between a count can be too high, as a reservation comes into range, but never too low.
 */
export class Sweep {
  readonly #timeline: Timeline;
  readonly #demand: Demand;
  readonly #censuses: readonly Census[];
  /** By resource, then slot: what is free at the time reached, reservations aside. Only what the roles need. */
  readonly #free: (Float64Array | undefined)[] = [];
  /** By role, then slot: the pods that fit. */
  readonly #counts: readonly Float64Array[];
  /** By role, and then by tally: what a required domain must have. */
  readonly #wanted: readonly number[];
  /** By required domain, and then as `#wanted`. With no required level the cluster is one domain. */
  readonly #totals = new Map<string, number[]>();
  /** By role: its slices' tallies, each with its place in the totals and the room in each of its domains. */
  readonly #tallies: readonly (readonly { tally: Tally; column: number; rooms: Map<string, number> }[])[];
  /** How many domains have room for every role, by flavor. */
  readonly #holders = new Map<string, number>();
  /** Set if the gang keeps to one flavor: whether it may have that one at a time. */
  readonly #opens: ((flavor: string, at: number) => boolean) | undefined;
  /** By role, for the roles that want a pool, which is in no domain. */
  readonly #poolTotals: number[];

  readonly #bounds: Bounds;
  readonly #drains = new Map<Node, Drain>();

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
    this.#censuses = demand.roles.map(({ role }) => present.census(role));
    this.#poolTotals = demand.spec.pools?.map(() => 0) ?? [];
    const tallies = talliesOf(demand.slices);
    const columns = groupBy(
      tallies.map((tally, i) => ({
        tally,
        column: demand.roles.length + i,
        rooms: new Map<string, number>(),
      })),
      ({ tally }) => tally.roleKey,
    );
    this.#tallies = columns.size > 0 ? demand.roles.map(({ role }) => columns.get(role.key) ?? []) : [];
    this.#wanted = [
      ...demand.roles.map(({ role, pods }) => (opens && isFollower(role, demand) ? 0 : pods.length)),
      ...tallies.map(({ wanted }) => wanted),
    ];
    this.#counts = demand.roles.map((_, role) => graph.scratch(role));
    let used = demand.roles.length;
    for (const { needs } of this.#censuses) {
      for (const { resource } of needs)
        this.#free[resource] ??= graph.scratch(used++, present.column(resource));
    }
  }

  /** The nodes with room for a role at the time last offered. */
  nodes(role: number): Node[] {
    const counts = this.#counts[role]!;
    return this.#timeline.graph.nodes.filter((_, slot) => counts[slot]! > 0);
  }

  /** The cluster at the time last offered. */
  view(at: number): View {
    const planned = viewLater(this.#timeline, at, this.#demand.clearUntil(at));
    if (!this.#bounds.draining && !(this.#bounds.shunsStuck && this.#timeline.stuck.size > 0)) return planned;
    return {
      ...planned,
      free: (node, resource) => Math.min(planned.free(node, resource), this.#freed(node, resource)),
    };
  }

  *times(from: number, latest: number): Generator<number> {
    const timeline = this.#timeline;
    const { endings, borrowers } = timeline;
    const { nodes } = this.#bounds;
    this.#censuses.forEach((census, role) => {
      for (const node of census.nodes()) if (nodes?.has(node) ?? true) this.#set(role, node, census.on(node));
    });
    for (const owner of borrowers) {
      for (const booking of owner.bookings) if (timeline.isBorrowed(booking)) this.#end(booking, from);
    }

    let at = from;
    let failures = 0;
    let skip = 0;
    for (const end of endings.times) {
      if (end > latest) break;
      if (end > at && this.#isPromising(at) && skip-- <= 0 && this.#confirm(at)) {
        yield at;
        skip = ++failures < PATIENCE ? 0 : 2 ** (failures - PATIENCE);
      }
      at = Math.max(at, end);
      for (const booking of endings.at(end)) {
        if (borrowers.size === 0 || !timeline.isBorrowed(booking)) this.#end(booking, at);
      }
    }
    if (this.#isPromising(at) && this.#confirm(at)) yield at;
  }

  #end({ kind, node, needs, unlimited, stuck }: Booking, at: number): void {
    const { nodes, shunsStuck, draining } = this.#bounds;
    if (nodes?.has(node) === false || (shunsStuck && stuck === "long")) return;
    const isGuess = draining && unlimited;
    const guessed = isGuess ? this.#drains.get(node)?.guessed : undefined;
    if (isGuess && !guessed && kind !== "reservation") return;
    for (let i = 0; kind !== "reservation" && i < needs.length; i++) {
      const { resource, amount } = needs[i]!;
      const column = this.#free[resource];
      if (guessed) guessed[resource] = (guessed[resource] ?? 0) + amount;
      else if (column && !isGuess) column[node.slot]! += amount;
    }
    this.#recount(node, at);
  }

  /** What the node has free at the time reached, reservations aside. */
  #freed(node: Node, resource: number): number {
    const sure = this.#free[resource]?.[node.slot] ?? 0;
    const drain = node.irregular > 0 ? this.#drains.get(node) : undefined;
    if (!drain) return sure;
    return Math.max(sure, Math.min(sure + (drain.guessed[resource] ?? 0), drain.wanted[resource] ?? 0));
  }

  /** Lowers the counts that reservations have overtaken. */
  #confirm(at: number): boolean {
    for (const node of this.#timeline.reserved) {
      if (this.#counts.some((counts) => counts[node.slot]! > 0)) this.#recount(node, at);
    }
    return this.#isPromising(at);
  }

  #recount(node: Node, at: number): void {
    for (let role = 0; role < this.#censuses.length; role++) {
      const census = this.#censuses[role]!;
      let count = census.allows(node) ? Infinity : 0;
      for (let i = 0; count > 0 && i < census.needs.length; i++) {
        const { resource, amount } = census.needs[i]!;
        let free = this.#freed(node, resource);
        if (node.reservations > 0 && free >= amount) {
          free = Math.min(free, this.#timeline.free(node, resource, at, this.#demand.clearUntil(at)));
        }
        count = free < amount ? 0 : Math.min(count, Math.floor(free / amount));
      }
      if (count > 0 && census.devices?.isCounted(node) === false)
        count = deviceRoom(
          census,
          this.#timeline,
          viewLater(this.#timeline, at, this.#demand.clearUntil(at)),
          node,
          count,
        );
      if (count !== this.#counts[role]![node.slot]) this.#set(role, node, count);
    }
  }

  #set(role: number, node: Node, count: number): void {
    const { spec } = this.#demand;
    const pools = this.#poolTotals.length;
    const required = spec.topology.required && role >= pools ? node.domain(spec.topology.required) : "";
    if (required === undefined) return;
    const flavor = this.#opens ? node.flavor : NO_FLAVOR;
    const domain = flavor ? `${flavor}/${required}` : required;
    const gain = count - this.#counts[role]![node.slot]!;
    this.#counts[role]![node.slot] = count;
    if (role < pools) {
      this.#poolTotals[role]! += gain;
      return;
    }
    const totals = this.#totals.get(domain) ?? ensure(this.#totals, domain, () => this.#wanted.map(() => 0));
    const held = this.#holds(totals);
    totals[role]! += gain;
    if (this.#tallies.length > 0) this.#tally(role, node, gain, domain, totals);
    if (this.#holds(totals) !== held) addTo(this.#holders, flavor, held ? -1 : 1);
  }

  #tally(role: number, node: Node, gain: number, required: string, totals: number[]): void {
    for (const { tally, column, rooms } of this.#tallies[role] ?? []) {
      const domain = node.domain(tally.key);
      if (domain === undefined) continue;
      const before = rooms.get(`${required} ${domain}`) ?? 0;
      rooms.set(`${required} ${domain}`, before + gain);
      totals[column] =
        (totals[column] ?? 0) + tally.worth(domain, before + gain) - tally.worth(domain, before);
    }
  }

  #holds(totals: readonly number[]): boolean {
    const wanted = this.#wanted;
    for (let column = this.#poolTotals.length; column < wanted.length; column++) {
      if (totals[column]! < wanted[column]!) return false;
    }
    return true;
  }

  #isPromising(at: number): boolean {
    const opens = this.#opens;
    if (this.#holders.size === 0 || this.#poolTotals.includes(0)) return false;
    return !opens || [...this.#holders.keys()].some((flavor) => opens(flavor, at));
  }
}
