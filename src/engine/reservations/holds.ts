import { groupBy } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import { Demand } from "../../core/match/demand.ts";
import { settledBy } from "../../core/match/flavor-choice.ts";
import type { Matcher } from "../../core/match/matcher.ts";
import type { Bounds } from "../../core/match/sweep.ts";
import { isSliced, sliceIdOf } from "../../core/model/ranks.ts";
import { overlaps } from "../../core/model/span.ts";
import { lifetimeOf, placeholderFor } from "../../core/model/specs.ts";
import type { Account } from "../../core/quota/account.ts";
import { Anchors } from "../../core/slices/anchors.ts";
import type { Assignment, Booking, Entry, Placement } from "../../core/timeline/booking.ts";
import { isFirmlyBooked, isPlannedCause, NOTICE_MS } from "../../core/timeline/booking.ts";
import { firstTaken, shares } from "../../core/timeline/device-usage.ts";
import { leastFree } from "../../core/timeline/least-free.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { HoldView } from "../ports/capacity.ts";
import type { HoldRecord } from "../ports/records.ts";
import { remainderOf } from "./remainder.ts";
import type { Reservation } from "./reservation.ts";
import type { Reservations } from "./reservations.ts";
import { firmOwner } from "./reservations.ts";

/** A reservation that pods claim: a client's, or the room that a group keeps for its later pods. */
export type Hold = Reservation<HoldRecord>;

export function isHold(reservation: Reservation | undefined): reservation is Hold {
  return reservation?.terms.hold !== undefined;
}

/** Longer than a group backs off, and than its pods take to stop and be made again. */
const NEXT_TRY_MS = 5 * MINUTE;

/** Draws on holds, and moves one that has lost its room. */
export class Holds {
  /** When a hold's last day next begins. */
  dueAt = Infinity;
  readonly #reservations: Reservations;
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  #checkedRevision: number | undefined;
  /** Some hold wanted to move when they were last looked at, and could not. */
  #restless = false;

  constructor(reservations: Reservations, timeline: Timeline, matcher: Matcher) {
    this.#reservations = reservations;
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  /** The plan has changed since the holds were last looked at, so one may be able to move. */
  get stale(): boolean {
    return this.#restless && this.#checkedRevision !== this.#timeline.revision;
  }

  all(): Hold[] {
    return [...this.#reservations.all()].filter(isHold);
  }

  get(id: string): Hold | undefined {
    const reservation = this.#reservations.get(id);
    return isHold(reservation) ? reservation : undefined;
  }

  wants(poolType: string): boolean {
    return this.all().some(({ bookings }) =>
      bookings.some(({ pod }) => pod.role.nodeRules.pool === poolType),
    );
  }

  /**
   * Takes what some pods have been given out of the hold, which ends when nothing is left.
   * @param refillable the pods may give their room back, so the hold stays even when it is empty
   */
  draw(hold: Hold, taken: Placement, refillable = false): void {
    const rest = remainderOf(hold.bookings, taken);
    const claimedPods = hold.terms.hold.claimedPods + taken.filter(({ node }) => !node.spec?.pool).length;
    if (!refillable && rest.every(({ pod }) => pod.role.nodeRules.pool)) this.#reservations.drop(hold);
    else this.#reservations.amend(hold, { hold: { ...hold.terms.hold, claimedPods } }, rest);
  }

  /** Takes back the room of a pod that its claimant no longer needs. */
  refill(hold: Hold, { pod, node, devices }: Assignment): void {
    hold.terms = {
      ...hold.terms,
      hold: { ...hold.terms.hold, claimedPods: hold.terms.hold.claimedPods - 1 },
    };
    hold.add({ pod: placeholderFor(pod), node, devices });
    this.#reservations.save(hold);
  }

  /** Undoes a draw. The hold then lasts long enough for the claimant's next try, as far as its booking goes. */
  giveBack(terms: HoldRecord, room: Placement, account: Account | undefined, now: number): void {
    const hold = this.get(terms.id);
    const { until } = hold?.terms ?? terms;
    const expiresAt = Math.min(until, Math.max(hold?.terms.expiresAt ?? terms.expiresAt, now + NEXT_TRY_MS));
    if (expiresAt <= now || room.length === 0) return;
    const back = room.map(({ pod, node, devices }) => ({ pod: placeholderFor(pod), node, devices }));
    if (hold) this.#reservations.amend(hold, { expiresAt }, [...hold.bookings, ...back]);
    else this.#reservations.open({ ...terms, expiresAt }, firmOwner(account), back, now);
  }

  /** Moves those that have lost their room. One that finds none stays booked where it was, in case that comes back. */
  relocate(now: number): void {
    if (this.#checkedRevision === this.#timeline.revision && now < this.dueAt) return;
    this.dueAt = Infinity;
    this.#restless = false;
    for (const hold of this.all()) {
      const { startAt } = hold.terms;
      const near = startAt - NOTICE_MS <= now;
      if (!near) this.dueAt = Math.min(this.dueAt, startAt - NOTICE_MS);
      const sound = this.#isSound(hold, now);
      // In its last day, one that waits for pods with no limit moves to any room that is sure to be free.
      const moves = !sound || (near && !hold.begun && this.#restsOnGuess(hold.bookings));
      const placement = moves
        ? this.#timeline.without(hold.bookings, () =>
            sound ? this.#findSure(hold, now) : this.#findAgain(hold, now),
          )
        : undefined;
      if (placement) this.#reservations.amend(hold, {}, placement);
      this.#restless ||= moves && !placement;
      const displaced = !sound && !placement;
      if (displaced !== hold.displaced) this.#reservations.save(hold);
      hold.displaced = displaced;
    }
    this.#checkedRevision = this.#timeline.revision;
  }

  /** Room from a time on, clear of all reservations. */
  find(demand: Demand, from: number, now: number, bounds?: Bounds): Placement | undefined {
    // Nothing is evicted for a hold, so it cannot count on borrowed room.
    if (from > now)
      return this.#timeline.unlent(() => this.#matcher.earliest(demand, from, from, bounds))?.placement;
    const match = this.#matcher.now(demand, now, demand.clearUntil(now));
    return match.kind === "fit" ? match.placement : undefined;
  }

  #findAgain(hold: Hold, now: number, bounds?: Bounds): Placement | undefined {
    const from = Math.max(now, hold.terms.startAt);
    return this.find(demandOfHold(hold, from), from, now, bounds);
  }

  #findSure(hold: Hold, now: number): Placement | undefined {
    const [booking] = hold.bookings;
    const found = this.#findAgain(hold, now, { draining: [] });
    if (!booking || !found) return undefined;
    const moved = found.map((assignment) => ({ ...booking, ...assignment }));
    return this.#timeline.with(moved, () => this.#restsOnGuess(moved)) ? undefined : found;
  }

  /** The room would be short if the pods with no limit did not end. */
  #restsOnGuess(room: readonly Entry[]): boolean {
    const { graph } = this.#timeline;
    return room.some(({ pod, node, start, end }) => {
      const mayMeet = (other: Booking): boolean =>
        !isPlannedCause(other.cause) &&
        (overlaps(other, start, end) || (other.unlimited === true && other.kind !== "reservation"));
      return graph.needs(pod.role).some(({ resource }) => leastFree(node, resource, start, mayMeet) < 0);
    });
  }

  /** The hold's nodes are still open to it, and nothing has come to take its room. */
  #isSound({ begun, bookings }: Hold, now: number): boolean {
    const { present } = this.#timeline;
    return bookings.every((booking) => {
      const { pod, node, needs, start, end } = booking;
      const onlyNow = begun && !isFirmlyBooked(node, now, end);
      const from = Math.max(start, now);
      // The line plans around a hold. A borrower gives way to the line, and not to a hold.
      const meets = (other: Booking): boolean =>
        onlyNow ? other.kind !== "reservation" : overlaps(other, from, end) && !isPlannedCause(other.cause);
      const free = (resource: number): number =>
        onlyNow ? present.free(node, resource) : leastFree(node, resource, from, meets);
      return (
        node.spec &&
        present.census(pod.role).allows(node) &&
        needs.every(({ resource }) => free(resource) >= 0) &&
        this.#hasDevices(booking, meets)
      );
    });
  }

  /** Those that it names, since others of the same class may be of no use to it. If it names none, any must do. */
  #hasDevices(booking: Booking, meets: (other: Booking) => boolean): boolean {
    const { graph, neighbours } = this.#timeline;
    const { pod, node, devices } = booking;
    const needs = (node.inventory || pod.role.claims) && graph.deviceNeeds(pod.role);
    if (!needs) return true;
    if (!devices) return needs.likenessOf(node).counted;
    return devices.every((allocation) => {
      const isRival = (other: Booking): boolean =>
        other !== booking && !other.leaving && !shares(other, allocation.shared) && meets(other);
      return (
        allocation.follows ||
        (needs.isOffered(node, allocation) &&
          !firstTaken(neighbours.pooled, node, allocation.devices, isRival))
      );
    });
  }
}

/** What it takes to place the rest of a hold anew, from `from`. */
export function demandOfHold({ owner, bookings, terms: { until, hold } }: Hold, from: number): Demand {
  const pods = bookings.map(({ pod }) => pod);
  return new Demand({
    owner,
    pods: pods.filter(({ role }) => !role.nodeRules.pool),
    pools: pods.filter(({ role }) => role.nodeRules.pool).map(({ role }) => role),
    durationMs: until - from - (lifetimeOf(pods).graceMs ?? 0),
    limitMs: 0,
    assumed: false,
    unlimited: false,
    beside: hold.claimedPods > 0 ? bookings.map(({ node }) => node) : [],
    settled: hold.claimedPods > 0 ? settledBy(bookings) : undefined,
    anchors: hold.claimedPods > 0 ? new Anchors(inBrokenSlices(bookings)) : undefined,
    topology: hold.topology,
    preempts: false,
  });
}

/** The room of the slices that are not whole. The rest of each may have been claimed, and then it cannot move away. */
function inBrokenSlices(room: Placement): Placement {
  const slices = groupBy(room, ({ pod }) => isSliced(pod) && sliceIdOf(pod.rank, 0));
  return [...slices.values()].filter((some) => some.length < (some[0].pod.rank?.slices[0]?.size ?? 0)).flat();
}

export function viewOfHold({ terms, begun, displaced, amounts, bookings }: Hold): HoldView {
  const { id, namespace, startAt, expiresAt, groupId } = terms;
  const { shape, timeLimitMs, claimedPods } = terms.hold;
  const state = begun ? (displaced ? "displaced" : "held") : "scheduled";
  const nodes = [...new Set(bookings.map(({ node }) => node.name))].sort();
  return {
    id,
    namespace,
    shape,
    state,
    startAt,
    expiresAt,
    timeLimitMs,
    remaining: amounts,
    nodes,
    claimedPods,
    groupId,
  };
}
