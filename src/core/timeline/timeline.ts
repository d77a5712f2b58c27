import { ChangeLog } from "../base/change-log.ts";
import { Cache, ensure, SetMap } from "../base/collections.ts";
import { Track } from "../base/track.ts";
import { flavorOf, NO_FLAVOR } from "../model/flavors.ts";
import { overlaps } from "../model/span.ts";
import type { NodeSpec } from "../model/specs.ts";
import {
  type Booking,
  type Entry,
  FIRM,
  isPlanned,
  isUncounted,
  type Node,
  type Overrules,
  type Owner,
} from "./booking.ts";
import { Endings } from "./endings.ts";
import { type Layout, ResourceGraph } from "./graph.ts";
import { leastFree } from "./least-free.ts";
import { Mix } from "./mix.ts";
import { Neighbours } from "./neighbours.ts";
import type { NodeFilter } from "./node-filter.ts";
import { pickDevices } from "./pick-devices.ts";
import { Remainders } from "./remainders.ts";
import { Room } from "./room.ts";

/** Every booking, and the indexes that follow them. */
export class Timeline {
  readonly graph: ResourceGraph;
  readonly endings = new Endings();
  readonly neighbours: Neighbours;
  readonly mix: Mix;
  readonly remainders: Remainders;
  /** Free beside all that runs. */
  readonly present: Room;
  /** Free beside the pods that never end. */
  readonly lasting: Room;
  /** Free with nothing running. */
  readonly empty: Room;
  /** Nodes with a reservation. */
  readonly reserved = new Set<Node>();
  /** How many of the reservations are firm. */
  firm = 0;
  /** Evictable owners with room, by priority. */
  readonly evictable = new SetMap<number, Owner>();
  /** Preemptible owners with room. */
  readonly preemptible = new Set<Owner>();
  /** Preemptible owners that must give way to a waiting group. Plans for later do not see their bookings. */
  readonly borrowers = new Set<Owner>();
  /** The optional pods that have room, by their gang. */
  readonly optional = new SetMap<Owner, Owner>();
  /** Allocations that should have gone, and have not. */
  readonly stuck = new Set<Booking>();
  /** The room that running gangs keep in case they lose a member. Preemptible work may use it. */
  readonly spares = new Set<Booking>();
  /** The nodes that may free up at other times than they would have, reservations aside. */
  readonly outlookChanges = new ChangeLog();
  /** Rises with every change that lasts. */
  revision = 0;
  readonly #filters = new Cache<NodeFilter>();
  readonly #rooms = new Map<string, Room>();
  readonly #askedFor = new Set<string>();

  constructor(layout: Layout) {
    this.graph = new ResourceGraph(layout);
    this.neighbours = new Neighbours(this.graph);
    this.present = this.room("present", () => true);
    this.lasting = this.room("lasting", ({ end, owner }) => end === Infinity && !owner.preemptible);
    this.empty = this.room("empty", () => false);
    this.mix = new Mix(this.graph);
    this.remainders = new Remainders(this.present);
  }

  /** The room beside those bookings that count, reservations aside. It is kept up to date while it is asked for. */
  room(name: string, counts: (booking: Booking) => boolean): Room {
    this.#askedFor.add(name);
    const taken = (booking: Booking): boolean => booking.kind !== "reservation" && counts(booking);
    return ensure(this.#rooms, name, () => new Room(this.graph, this.#filters, taken));
  }

  /** Adds or changes a node, or with no spec removes it. What is booked on it stays. */
  setNode(name: string, spec: NodeSpec | undefined): void {
    const node = this.graph.node(name);
    const before = node.capacity;
    this.graph.describe(node, spec);
    if (spec && !spec.pool) this.#setFlavor(node, flavorOf(this.graph.layout.flavors ?? [], spec.labels));
    for (const room of this.#rooms.values()) room.resize(node, before);
    this.outlookChanges.note(node.slot);
    this.graph.retire(node);
    this.revision++;
  }

  /** A node that was never seen is of the flavor that its pods' gangs have elsewhere. */
  inferFlavors(): void {
    for (const node of this.graph.nodes.filter(({ spec, flavor }) => !spec && flavor === NO_FLAVOR)) {
      const fellows = [...node.bookings].flatMap(({ owner }) => [...owner.bookings]);
      const known = fellows.find((fellow) => fellow.node.flavor !== NO_FLAVOR);
      if (known) this.#setFlavor(node, known.node.flavor);
    }
  }

  book(entry: Entry): Booking {
    const devices = entry.devices ?? (entry.node.inventory && pickDevices(this, entry));
    // Field by field, so that all bookings have one hidden class.
    const booking: Booking = {
      kind: entry.kind,
      cause: entry.cause,
      pod: entry.pod,
      node: entry.node,
      needs: this.graph.needs(entry.pod.role, devices),
      volumes: entry.volumes,
      devices,
      owner: entry.owner,
      start: entry.start,
      end: entry.end,
      assumed: entry.assumed,
      unlimited: entry.unlimited,
      leaving: entry.leaving,
      stuck: entry.stuck,
      guardedFrom: entry.guardedFrom,
    };
    this.#enter(booking);
    return booking;
  }

  release(booking: Booking): void {
    this.#leave(booking);
    this.graph.retire(booking.node);
  }

  /** Replaces a booking with a changed copy. */
  amend(booking: Booking, changes: Partial<Omit<Entry, "node">>): Booking {
    const borrowing = this.borrowers.has(booking.owner);
    this.#leave(booking);
    const amended = this.book({ ...booking, ...changes });
    if (borrowing) this.setBorrowing(amended.owner, true);
    return amended;
  }

  /** Asks a question of the timeline as it would be without some bookings. */
  without<T>(bookings: readonly Booking[], ask: () => T): T {
    const borrowing = bookings.filter(({ owner }) => this.borrowers.has(owner));
    return this.#suppose(ask, () => {
      for (const booking of bookings) this.#leave(booking);
      return () => {
        for (const booking of bookings) this.#enter(booking);
        for (const { owner } of borrowing) this.setBorrowing(owner, true);
      };
    });
  }

  /** The same, with some more. */
  with<T>(entries: readonly Entry[], ask: () => T): T {
    return this.#suppose(ask, () => {
      const bookings = entries.map((entry) => this.book(entry));
      return () => {
        for (const booking of bookings) this.#leave(booking);
      };
    });
  }

  /** The same, had the borrowers a right to their room, or some of them. */
  unlent<T>(ask: () => T, picks: (borrower: Owner) => boolean = () => true): T {
    if (this.borrowers.size === 0) return ask();
    const borrowers = [...this.borrowers].filter(picks);
    return this.#suppose(ask, () => {
      for (const owner of borrowers) this.setBorrowing(owner, false);
      return () => {
        for (const owner of borrowers) this.setBorrowing(owner, true);
      };
    });
  }

  setBorrowing(owner: Owner, borrowing: boolean): void {
    if (this.borrowers.has(owner) === borrowing) return;
    for (const booking of owner.bookings) this.#plot(booking, -1);
    if (borrowing) this.borrowers.add(owner);
    else this.borrowers.delete(owner);
    for (const booking of owner.bookings) this.#plot(booking, 1);
    this.revision++;
  }

  isBorrowed(booking: Booking): boolean {
    const { owner, leaving } = booking;
    return owner.preemptible && !leaving && !isPlanned(booking) && this.borrowers.has(owner);
  }

  /** The least that is free at `from`, or at any later time before `to`, if all goes as planned until `from`. */
  free(node: Node, resource: number, from: number, to: number, overrules?: Overrules): number {
    // The tracks do not know that a pod with no limit may use the room of a reservation that is far off.
    if (node.reservations > 0 && (overrules || (node.guarded > 0 && to === Infinity)))
      return leastFree(node, resource, from, (some) => this.meets(some, from, to, overrules));
    return (node.capacity[resource] ?? 0) - (node.tracks[resource]?.peak(from, to) ?? 0);
  }

  /** Whether the booking is in the way of pods that are planned for that time. */
  meets(booking: Booking, from: number, to: number, overrules?: Overrules): boolean {
    return overlaps(booking, from, to) && !this.isBorrowed(booking) && !overrules?.(booking);
  }

  /** Its node is not overbooked in anything that it needs, at any time while it lasts. */
  canHonour({ node, needs, start, end }: Booking): boolean {
    return needs.every(({ resource }) => this.free(node, resource, start, end) >= 0);
  }

  /** Allocations that are still there though their planned end has come. */
  overdue(now: number): Booking[] {
    const found: Booking[] = [];
    for (const time of this.endings.times) {
      if (time > now) break;
      for (const booking of this.endings.at(time)) if (booking.kind === "allocation") found.push(booking);
    }
    return found;
  }

  /** Drops the indexes of roles and the rooms that nobody has asked about lately. */
  sweep(): void {
    this.#filters.sweep();
    this.graph.sweep();
    this.remainders.sweep();
    for (const [name, room] of this.#rooms) {
      const standing = room === this.present || room === this.lasting || room === this.empty;
      if (standing || this.#askedFor.has(name)) room.sweep();
      else this.#rooms.delete(name);
    }
    this.#askedFor.clear();
  }

  #setFlavor(node: Node, flavor: string): void {
    if (flavor === node.flavor) return;
    for (const booking of node.bookings) booking.owner.account?.charge(booking, -1);
    node.flavor = flavor;
    for (const booking of node.bookings) booking.owner.account?.charge(booking, 1);
  }

  /** @param change returns its own undoing */
  #suppose<T>(ask: () => T, change: () => () => void): T {
    const { revision } = this;
    const undo = change();
    try {
      return ask();
    } finally {
      undo();
      this.revision = revision;
    }
  }

  #enter(booking: Booking): void {
    const { node, owner } = booking;
    node.add(booking);
    this.endings.add(booking);
    this.neighbours.add(booking);
    if (booking.stuck) this.stuck.add(booking);
    if (booking.cause === "spare") this.spares.add(booking);
    this.#charge(booking, 1);
    if (isPlanned(booking) || owner.bookings.add(booking).size > 1) return;
    if (owner.evictable) this.evictable.add(owner.priority, owner);
    if (owner.preemptible) this.preemptible.add(owner);
    if (owner.gang) this.optional.add(owner.gang, owner);
  }

  #leave(booking: Booking): void {
    const { node, owner } = booking;
    if (!node.delete(booking)) throw new Error(`${booking.pod.name} has no such booking on ${node.name}`);
    this.endings.delete(booking);
    this.neighbours.delete(booking);
    if (booking.stuck) this.stuck.delete(booking);
    if (booking.cause === "spare") this.spares.delete(booking);
    this.#charge(booking, -1);
    if (!owner.bookings.delete(booking) || owner.bookings.size > 0) return;
    this.evictable.delete(owner.priority, owner);
    this.preemptible.delete(owner);
    this.borrowers.delete(owner);
    if (owner.gang) this.optional.delete(owner.gang, owner);
  }

  #charge(booking: Booking, sign: 1 | -1): void {
    this.revision++;
    this.#plot(booking, sign);
    if (booking.guardedFrom !== undefined) booking.node.guarded += sign;
    if (isUncounted(booking)) booking.node.uncounted += sign;
    booking.owner.account?.charge(booking, sign);
    if (booking.kind === "allocation") this.mix.count(booking.pod.role, sign);
    if (booking.kind === "reservation") {
      const { node } = booking;
      if (node.reservations === 0) this.reserved.add(node);
      node.reservations += sign;
      if (booking.owner.priority === FIRM) this.firm += sign;
      if (node.reservations === 0) this.reserved.delete(node);
      return;
    }
    for (const room of this.#rooms.values()) room.charge(booking, sign);
  }

  #plot(booking: Booking, sign: 1 | -1): void {
    if (booking.kind !== "reservation") this.outlookChanges.note(booking.node.slot);
    if (this.isBorrowed(booking)) return;
    const { tracks } = booking.node;
    const isLater = booking.kind === "reservation";
    const [start, guessed] = [isLater ? booking.start : -Infinity, !isLater && booking.unlimited];
    for (const { resource, amount } of booking.needs) {
      tracks[resource] ??= new Track();
      tracks[resource].add(start, booking.end, sign * amount, guessed);
    }
  }
}
