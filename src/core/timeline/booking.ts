import { DAY } from "../base/duration.ts";
import type { Track } from "../base/track.ts";
import type { Make } from "../devices/makes.ts";
import type { Amounts } from "../model/amounts.ts";
import type { ClaimAllocation, Inventory } from "../model/devices.ts";
import { NO_FLAVOR } from "../model/flavors.ts";
import { labelOf } from "../model/labels.ts";
import type { Span } from "../model/span.ts";
import { overlaps } from "../model/span.ts";
import type { NodeSpec, Pod } from "../model/specs.ts";
import type { Account } from "../quota/account.ts";

/** One resource that a role requests. `resource` indexes the flat arrays. */
export interface Need {
  readonly name: string;
  readonly resource: number;
  readonly amount: number;
  readonly device: boolean;
}

/** A node and its bookings refer to each other, so they share this file. */
export class Node {
  /** Missing while pods are bound to a name that no node has. */
  spec: NodeSpec | undefined;
  /** It keeps this when it goes, for the pods that are still on it. */
  flavor = NO_FLAVOR;
  /** By resource. */
  capacity: readonly number[] = [];
  inventory: Inventory | undefined;
  make: Make | undefined;
  readonly tracks: (Track | undefined)[] = [];
  /** How many kinds of device it offers. */
  devices = 0;
  readonly bookings = new Set<Booking>();
  /** The same, the first to end first. */
  readonly byEnd: Booking[] = [];
  reservations = 0;
  /** How many of its bookings have a `guardedFrom`. */
  guarded = 0;
  /** How many have devices that a count does not account for: see `isUncounted`. */
  uncounted = 0;
  /** Rises with the order of names. Ties go by this, since a restart can change slots. */
  rank = 0;
  readonly name: string;
  /** Its index in the flat arrays. */
  readonly slot: number;

  constructor(name: string, slot: number) {
    this.name = name;
    this.slot = slot;
  }

  add(booking: Booking): void {
    this.bookings.add(booking);
    const { byEnd } = this;
    let at = byEnd.length;
    for (; at > 0 && byEnd[at - 1]!.end > booking.end; at--) byEnd[at] = byEnd[at - 1]!;
    byEnd[at] = booking;
  }

  /** False if it had no such booking. */
  delete(booking: Booking): boolean {
    if (!this.bookings.delete(booking)) return false;
    const { byEnd } = this;
    for (let at = byEnd.indexOf(booking); at < byEnd.length - 1; at++) byEnd[at] = byEnd[at + 1]!;
    byEnd.pop();
    return true;
  }

  /** Its value for a topology label. */
  domain(key: string): string | undefined {
    return this.spec && !this.spec.pool ? labelOf(this.spec.labels, key) : undefined;
  }
}

/** A pod on a node. */
export interface Assignment {
  readonly pod: Pod;
  readonly node: Node;
  /** For each open claim that this pod settles: an existing volume, or `undefined` to have one made. */
  volumes?: ReadonlyMap<string, string | undefined>;
  /** A reservation names its devices only where it matters which they are. */
  devices?: readonly ClaimAllocation[];
}

export type Placement = readonly Assignment[];

/**
 * Why room is reserved: for a blocked group in the line, a gang on standby, a preemptor whose victims are
 * leaving, a lost member's replacement, a group's later pod set or its spares, a client's hold, a maintenance, or a node's
 * outage. A group that its tenant's limit blocks reserves `quota`, and no room.
 */
export type Cause = PlannedCause | "replacement" | "podSet" | "spare" | "hold" | "maintenance" | "outage";

/** The planner makes these reservations anew with each pass. */
export type PlannedCause = "line" | "standby" | "preemption" | "quota";

/** A pod's room on a node, over an interval, for an owner. Only the timeline changes one. */
export interface Booking extends Assignment, Span {
  /** An `allocation` is a placed pod's room. A `reservation` is for later, and is `held` once it has begun. */
  readonly kind: "allocation" | "reservation" | "held";
  /** Missing for an allocation. */
  readonly cause?: Cause;
  /** Of its pod's role, and of its devices. */
  readonly needs: readonly Need[];
  readonly owner: Owner;
  /** Only an estimate, unless this is a reservation: room is freed by releasing it. Infinite if permanent. */
  readonly end: number;
  /** The end rests on an assumed or predicted run time, not on a limit. */
  readonly assumed: boolean;
  /** Nothing bounds its real end. */
  readonly unlimited?: boolean;
  /** Its pod is being ended, so there is no point in evicting it. */
  readonly leaving: boolean;
  /** Set if its pod should have gone, and has not. It is stuck `long` once it has outlasted a guess at that too. */
  readonly stuck?: "briefly" | "long";
}

/** Picks the reservations that some pods need not respect. */
export type Overrules = (booking: Booking) => boolean;

/** What it takes to make a booking. */
export type Entry = Omit<Booking, "needs">;

export function isPlannedCause(cause: Cause | undefined): cause is PlannedCause {
  return cause === "line" || cause === "standby" || cause === "preemption" || cause === "quota";
}

/** The booking is only a plan, and is not among what its owner has. */
export function isPlanned({ kind, cause }: Booking): boolean {
  return kind === "reservation" || cause === "preemption";
}

export function amountOf({ needs }: Booking, resource: number): number {
  for (const need of needs) if (need.resource === resource) return need.amount;
  return 0;
}

/** It keeps particular devices for later, or shares them with pods that end at other times. */
export function isUncounted({ kind, devices }: Booking): boolean {
  return devices?.some(({ shared }) => kind !== "allocation" || shared !== undefined) ?? false;
}

/** Its room is about to be free, with nothing more done about it. */
export function isVacating({ leaving, stuck }: Booking): boolean {
  return leaving && !stuck;
}

/** Kubernetes' default grace period. */
export const GRACE_MS = 30_000;

/** A hold or a maintenance keeps out pods with no limit from this long before it begins. */
export const NOTICE_MS = DAY;

/** The priority of a hold or a maintenance. What is reserved for one is never lent, and never withdrawn. */
export const FIRM = Infinity;

/** A maintenance or an advance hold is to begin on the node, and in the way of pods that are there for that time. */
export function isFirmlyBooked({ reservations, bookings }: Node, from: number, until: number): boolean {
  for (const booking of reservations > 0 ? bookings : []) {
    if (booking.kind === "reservation" && booking.owner.priority === FIRM && overlaps(booking, from, until))
      return true;
  }
  return false;
}

export interface Standing {
  readonly priority: number;
  /** The place in line, among equal priorities. */
  readonly sequence: number;
}

/** Negative if `a` is ahead of `b` in the line. */
export function compareStanding(a: Standing, b: Standing): number {
  return b.priority - a.priority || a.sequence - b.sequence;
}

/** Who holds bookings, and loses them together: an attempt of a group, an optional pod, or another scheduler's pod. */
export interface Owner extends Standing {
  /** Higher priorities may preempt it. */
  readonly evictable: boolean;
  /** It may use reserved room, and gives way to any group ahead of it. */
  readonly preemptible: boolean;
  /** For now, nobody may evict it, or borrow its spares. */
  shielded?: boolean;
  /** Nobody may evict it before this, which is when it will have had its tenant's `minRunTime`. */
  safeUntil?: number;
  /** Its group runs on without it, so it goes before any owner that would lose all of its work. */
  surplus?: boolean;
  /** Set if its pods take notice of an eviction, and save their work: how long they then have. */
  noticeMs?: number;
  /** Its work could not be run again, so it is evicted only where no other victims will do. */
  lastResort?: boolean;
  /** It has a producer whose task is in a vendor's queue, so any other victim of its priority goes first. */
  awaitsTask?: boolean;
  /** Set while only its producer runs: all that its gang asks for, and would ask for again if it were evicted. */
  whole?: Amounts;
  /** For a producer, which has no deadline yet: when its longest wait and then its time limit would have passed. */
  endsBy?: number;
  /** Its tenant's, where the cluster is shared. */
  readonly account?: Account;
  readonly groupId?: number;
  /** Set for an optional pod, which can be evicted alone but goes if this gang does. */
  readonly gang?: Owner;
  /** The room that it has now, kept by the timeline. */
  readonly bookings: Set<Booking>;
}

export function isStaying({ bookings }: Owner): boolean {
  for (const { leaving } of bookings) if (!leaving) return true;
  return false;
}

export function makeOwner(traits: Omit<Owner, "bookings">): Owner {
  const { priority, sequence, evictable, preemptible, account, groupId, gang } = traits;
  return {
    priority,
    sequence,
    evictable,
    preemptible,
    shielded: false,
    safeUntil: undefined,
    surplus: false,
    noticeMs: undefined,
    lastResort: false,
    awaitsTask: false,
    whole: undefined,
    endsBy: undefined,
    account,
    groupId,
    gang,
    bookings: new Set(),
  };
}
