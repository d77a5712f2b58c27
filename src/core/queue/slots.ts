import type { Demand } from "../match/demand.ts";
import type { Matcher, Slot } from "../match/matcher.ts";
import type { Bounds } from "../match/sweep.ts";
import { overlaps } from "../model/span.ts";
import { type Booking, compareStanding, FIRM, type Node } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";
import { viewLater } from "../timeline/view.ts";
import type { Parts } from "./parts.ts";
import type { Promised } from "./promises.ts";
import { isSameSlot } from "./promises.ts";

/**
 * Where a blocked demand's reservation goes. Once it drains some nodes of pods with no limit, it gives them up only
 * for room that is sure to be free. Were it to follow each new guess, other work would refill what it had drained.
 */
export class SlotSearch {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #demand: Demand;
  readonly #promised: Promised | undefined;
  readonly #bounds: Bounds;

  constructor(
    { timeline, matcher }: Parts<"timeline" | "matcher">,
    demand: Demand,
    promised: Promised | undefined,
    { nodes, overrules }: Pick<Bounds, "nodes" | "overrules"> = {},
  ) {
    this.#timeline = timeline;
    this.#matcher = matcher;
    this.#demand = demand;
    this.#promised = promised;
    this.#bounds = { nodes, overrules, shunsStuck: true, draining: promised?.placement };
  }

  /**
   * A slot no later than the promised one. That one stays unless another is better, so that a pass which finds nothing
   * changed changes nothing. The matcher may also miss a hard packing that it found before.
   * @param settles no better one is looked for, if the promised one is still good
   */
  keep(now: number, { settles = false } = {}): Slot | undefined {
    const promised = this.#promised;
    return promised && promised.at >= now
      ? countingOnLoans(this.#timeline, this.#demand, () => this.#keep(promised, now, settles))
      : undefined;
  }

  #keep(promised: Promised, now: number, settles: boolean): Slot | undefined {
    const { at, placement, reinstated } = promised;
    const view = this.#viewAt(at);
    const standing = (): Slot | undefined => this.#standing(promised, now, view);
    const restored = (reinstated || settles) && standing();
    if (restored) return restored;
    const slot = this.#find(now, at, this.#bounds);
    const same = slot && isSameSlot(slot, promised) && !placement.some(({ devices }) => devices);
    if (slot && (slot.at < at || same)) return slot;
    const moreFree = slot ? this.#onFreeRoom(slot, view) - this.#onFreeRoom(promised, view) : 0;
    const better = view.guessed ? moreFree > 0 : moreFree < 0;
    return better ? slot : (standing() ?? slot);
  }

  /** The promised slot, if it is still good. */
  standing(now: number): Slot | undefined {
    const [demand, promised] = [this.#demand, this.#promised];
    if (!promised) return undefined;
    const view = this.#viewAt(promised.at);
    return countingOnLoans(this.#timeline, demand, () => this.#standing(promised, now, view));
  }

  #standing(promised: Promised, now: number, view: View): Slot | undefined {
    const { at, placement } = promised;
    const open = placement.every(({ node }) => this.#bounds.nodes?.has(node) ?? true);
    const again =
      at > now &&
      open &&
      !this.#meetsStuck(promised) &&
      this.#matcher.placer.verify(this.#demand, view, placement);
    return again ? { at, placement: again } : undefined;
  }

  /** The same start on the nodes that it was promised, if they will do. */
  unmoved(slot: Slot): Slot {
    const [demand, promised] = [this.#demand, this.#promised];
    if (!promised) return slot;
    const view = this.#viewAt(slot.at);
    const placement = countingOnLoans(this.#timeline, demand, () =>
      this.#matcher.placer.verify(demand, view, promised.placement),
    );
    return placement ? { at: slot.at, placement } : slot;
  }

  /** A slot at just that time. */
  at(time: number): Slot | undefined {
    return this.#find(time, time, this.#bounds);
  }

  /** The earliest slot that rests on as little as it can. */
  earliest(now: number): Slot | undefined {
    const { nodes, overrules, draining } = this.#bounds;
    const find = (bounds: Bounds): Slot | undefined => this.#find(now, Infinity, bounds);
    const drained = draining && find(this.#bounds);
    const slot =
      drained && !waitsForFirm(this.#demand, drained, now)
        ? drained
        : (find({ nodes, overrules, shunsStuck: true }) ?? drained);
    const doubtful = slot || this.#timeline.stuck.size === 0 ? undefined : find({ nodes, overrules });
    return doubtful ? { ...doubtful, doubtful: true } : slot;
  }

  #viewAt(time: number): View {
    return viewLater(this.#timeline, time, this.#demand.clearUntil(time), this.#bounds.overrules);
  }

  #find(from: number, latest: number, bounds: Bounds): Slot | undefined {
    return countingOnLoans(this.#timeline, this.#demand, () =>
      this.#matcher.earliest(this.#demand, from, latest, bounds),
    );
  }

  /** How many of its pods would keep longer jobs out of room that is free now. */
  #onFreeRoom({ placement }: Slot, view: View): number {
    const { graph, present } = this.#timeline;
    const placed = new Map<Node, number>();
    return placement.filter(({ pod, node }) => {
      const nth = (placed.get(node) ?? 0) + 1;
      placed.set(node, nth);
      const [scarcest] = graph.needs(pod.role);
      if (!scarcest) return false;
      const { resource, amount } = scarcest;
      return view.free(node, resource) - nth * amount < present.free(node, resource);
    }).length;
  }

  #meetsStuck({ placement }: Slot): boolean {
    return [...this.#timeline.stuck].some(
      ({ stuck, node }) => stuck === "long" && placement.some((some) => some.node === node),
    );
  }
}

/** Asks about a later time. A demand counts on borrowed room only if it could take that back, which an optional pod never can. */
export function countingOnLoans<T>(timeline: Timeline, { spec: { owner } }: Demand, ask: () => T): T {
  return timeline.unlent(
    ask,
    (borrower) =>
      owner.gang !== undefined || Boolean(borrower.shielded) || compareStanding(owner, borrower) >= 0,
  );
}

/** It begins just as a maintenance or an advance hold ends, which it would run into even if it started now. */
export function waitsForFirm(demand: Demand, { at, placement }: Slot, now: number): boolean {
  const bars = (booking: Booking): boolean =>
    booking.kind === "reservation" &&
    booking.owner.priority === FIRM &&
    booking.end === at &&
    overlaps(booking, now, demand.clearUntil(now));
  return placement.some(({ node }) => node.reservations > 0 && [...node.bookings].some(bars));
}
