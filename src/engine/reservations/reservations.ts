import { SetMap } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import type { Account } from "../../core/quota/account.ts";
import type { Cause, Owner, Placement } from "../../core/timeline/booking.ts";
import { FIRM, makeOwner } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Journal } from "../effects/journal.ts";
import type { ReservationTerms } from "./reservation.ts";
import { Reservation } from "./reservation.ts";

/** The owner of a hold or a maintenance, whose room is never lent or taken. */
export function firmOwner(account?: Account): Owner {
  return makeOwner({ priority: FIRM, sequence: 0, evictable: false, preemptible: false, account });
}

/** The reservations that last until they are used or lapse. Those that each pass makes anew are the planner's. */
export class Reservations {
  readonly #byId = new Map<string, Reservation>();
  readonly #byGroup = new SetMap<number, Reservation>();
  readonly #timeline: Timeline;
  readonly #journal: Journal;

  constructor(timeline: Timeline, journal: Journal) {
    this.#timeline = timeline;
    this.#journal = journal;
  }

  get dueAt(): number {
    let at = Infinity;
    for (const { begun, terms } of this.all()) at = Math.min(at, begun ? terms.expiresAt : terms.startAt);
    return at;
  }

  all(): Iterable<Reservation> {
    return this.#byId.values();
  }

  get(id: string): Reservation | undefined {
    return this.#byId.get(id);
  }

  of(groupId: number, cause: Cause): Reservation | undefined {
    for (const reservation of this.#byGroup.get(groupId))
      if (reservation.terms.cause === cause) return reservation;
    return undefined;
  }

  open<Terms extends ReservationTerms>(
    terms: Terms,
    owner: Owner,
    placement: Placement,
    now: number,
  ): Reservation<Terms> {
    const reservation = new Reservation(this.#timeline, terms, owner, now);
    this.#byId.set(terms.id, reservation);
    if (terms.groupId !== undefined) this.#byGroup.add(terms.groupId, reservation);
    this.amend(reservation, {}, placement);
    return reservation;
  }

  amend(
    reservation: Reservation,
    changes: Partial<ReservationTerms>,
    placement: Placement = reservation.bookings,
  ): void {
    reservation.terms = { ...reservation.terms, ...changes };
    reservation.move(placement);
    this.save(reservation);
  }

  /** A maintenance is stored as the order that gave it, since its nodes are whichever match. */
  save(reservation: Reservation): void {
    const { id, namespace, cause, hold } = reservation.terms;
    if (cause !== "maintenance") this.#journal.reservations.save(id, reservation);
    if (hold) this.#journal.shownHolds.put(id, { id, namespace });
  }

  drop(reservation: Reservation): void {
    const { id, groupId } = reservation.terms;
    this.amend(reservation, {}, []);
    this.#byId.delete(id);
    if (groupId !== undefined) this.#byGroup.delete(groupId, reservation);
    this.#journal.reservations.delete(id);
  }

  dropAllOf(groupId: number): void {
    for (const reservation of this.#byGroup.get(groupId)) this.drop(reservation);
  }

  /** Begins and drops those whose time has come. */
  tick(now: number): void {
    for (const reservation of this.all()) {
      const { startAt, expiresAt, hold } = reservation.terms;
      if (expiresAt <= now && hold?.renews) this.amend(reservation, renewal(reservation.terms, now));
      else if (expiresAt <= now) this.drop(reservation);
      else if (!reservation.begun && startAt <= now) {
        reservation.begun = true;
        this.amend(reservation, {});
      }
    }
  }
}

/** As with a pod that overruns, the guess at how long the room is needed is doubled. */
function renewal({ startAt, until }: ReservationTerms, now: number): Partial<ReservationTerms> {
  const doubled = now + Math.max(now - startAt, MINUTE);
  return until > now ? { expiresAt: Math.min(until, doubled) } : { expiresAt: doubled, until: doubled };
}
