import { SetMap } from "../../core/base/collections.ts";
import type { Demand } from "../../core/match/demand.ts";
import type { Matcher } from "../../core/match/matcher.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { Placement } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import { placeholder } from "../capacity/shapes.ts";
import type { Group } from "../group.ts";
import type { Journal } from "../journal.ts";
import type { HoldRecord } from "../ports/records.ts";
import type { Tenants } from "../tenants/tenants.ts";
import { Hold, type HoldTerms } from "./hold.ts";

/** The live holds. It starts them, ends them, and moves one that has lost its room. */
export class Holds {
  /** Groups with waiting pods that name a hold, by its id. It need not exist. */
  readonly claimants = new SetMap<string, Group>();
  /** Ids of holds that have changed since their claimants last looked. */
  readonly changed = new Set<string>();
  readonly #byId = new Map<string, Hold>();
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #tenants: Tenants;
  readonly #journal: Journal;
  #checkedAt = -1;

  constructor(timeline: Timeline, matcher: Matcher, tenants: Tenants, journal: Journal) {
    this.#tenants = tenants;
    this.#timeline = timeline;
    this.#matcher = matcher;
    this.#journal = journal;
  }

  get dueAt(): number {
    let at = Infinity;
    for (const { state, terms } of this.all())
      at = Math.min(at, state === "scheduled" ? terms.startAt : terms.expiresAt);
    return at;
  }

  all(): Iterable<Hold> {
    return this.#byId.values();
  }

  get(id: string): Hold | undefined {
    return this.#byId.get(id);
  }

  wants(poolType: string): boolean {
    return [...this.all()].some(({ bookings }) =>
      bookings.some(({ pod }) => pod.role.nodeRules.pool === poolType),
    );
  }

  open(terms: HoldTerms, placement: Placement, now: number): Hold {
    const hold = new Hold(this.#timeline, terms, this.#tenants.of(terms.namespace));
    this.#byId.set(terms.id, hold);
    this.amend(hold, {}, placement, now);
    return hold;
  }

  restore({ slots, ...terms }: HoldRecord, now: number): void {
    const placement = slots.flatMap(({ role, labels, nodes }) => {
      const pod = placeholder(terms.namespace, labels, makeRole(role));
      return nodes.map((name) => ({ pod, node: this.#timeline.graph.node(name) }));
    });
    this.open(terms, placement, now);
  }

  amend(hold: Hold, changes: Partial<HoldTerms>, placement: Placement, now: number): void {
    hold.terms = { ...hold.terms, ...changes };
    hold.place(placement, now);
    this.#save(hold);
  }

  /** Takes what some pods have been given out of the hold, which ends when nothing is left. */
  draw(hold: Hold, taken: Placement, now: number): void {
    const rest = hold.without(taken);
    const claimedPods = hold.terms.claimedPods + taken.filter(({ node }) => !node.spec?.pool).length;
    if (rest.some(({ pod }) => !pod.role.nodeRules.pool)) this.amend(hold, { claimedPods }, rest, now);
    else this.drop(hold.terms.id);
  }

  /** False if there is no such hold. */
  drop(id: string): boolean {
    const hold = this.#byId.get(id);
    if (!hold) return false;
    for (const booking of hold.bookings) this.#timeline.release(booking);
    this.#byId.delete(id);
    this.#journal.dropHold(hold);
    this.changed.add(id);
    return true;
  }

  /** Starts and ends those whose time has come. */
  tick(now: number): void {
    for (const hold of this.all()) {
      const { id, startAt, expiresAt } = hold.terms;
      if (expiresAt <= now) this.drop(id);
      else if (hold.state === "scheduled" && startAt <= now) this.amend(hold, {}, hold.bookings, now);
    }
  }

  /** Moves those that have lost their room. One that finds none stays booked where it was, in case that comes back. */
  rescue(now: number): void {
    if (this.#checkedAt === this.#timeline.revision) return;
    for (const hold of this.all()) {
      const from = Math.max(now, hold.terms.startAt);
      const sound = hold.isSound(now);
      const placement = sound
        ? undefined
        : this.#timeline.without(hold.bookings, () => this.find(hold.demand(from), from, now));
      if (placement) this.amend(hold, {}, placement, now);
      const state = from > now ? "scheduled" : sound || placement ? "held" : "displaced";
      if (state !== hold.state) this.#save(hold);
      hold.state = state;
    }
    this.#checkedAt = this.#timeline.revision;
  }

  /** Room from a time on, clear of all reservations. */
  find(demand: Demand, from: number, now: number): Placement | undefined {
    if (from > now) {
      // Nothing is evicted for a hold, so it cannot count on borrowed room.
      return this.#timeline.unlent(() => this.#matcher.earliest(demand, from, from))?.placement;
    }
    const match = this.#matcher.now(demand, now, demand.clearUntil(now));
    return match.kind === "fit" ? match.placement : undefined;
  }

  #save(hold: Hold): void {
    this.#journal.saveHold(hold);
    this.changed.add(hold.terms.id);
  }
}
