import { ensure } from "../base/collections.ts";
import { Demand, type DemandSpec } from "../match/demand.ts";
import { settledBy } from "../match/flavor-choice.ts";
import type { Matcher } from "../match/matcher.ts";
import { dependsOnPodRules } from "../match/rule-scope.ts";
import type { Eviction } from "../preempt/trial.ts";
import { Anchors } from "../slices/anchors.ts";
import type { Booking, Node, Owner, Placement } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { type View, viewNow } from "../timeline/view.ts";

/**
 * Owners whose first pod runs, and keeps its room until the rest of them have run too. Enough such pods
 * could leave room for nobody's rest, so one starts only if every later pod set would still fit beside them all.
 */
export class LaterPodSets {
  readonly #byOwner = new Map<Owner, DemandSpec>();
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;

  constructor(timeline: Timeline, matcher: Matcher) {
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  set(owner: Owner, laterPodSet: DemandSpec | undefined): void {
    if (laterPodSet) this.#byOwner.set(owner, laterPodSet);
    else this.#byOwner.delete(owner);
  }

  /** A placement for a demand's first pods that strands nobody: the one proposed, or else one made with its later pods. */
  clear(demand: Demand, proposed: Placement, now: number): Placement | undefined {
    if (this.#strandsNobody(demand, proposed, now)) return proposed;
    const own = new Set(demand.whole.pods.slice(0, demand.pods.length));
    const together = this.#place(demand.whole, this.#view())?.filter(({ pod }) => own.has(pod));
    const free = viewNow(this.#timeline, now, demand.clearUntil(now));
    const present = together && this.#matcher.placer.verify(demand, free, together);
    const placement = present && [...present, ...proposed.filter(({ node }) => node.spec?.pool)];
    return placement && this.#strandsNobody(demand, placement, now) ? placement : undefined;
  }

  /** Whether a demand that evicts could then start. If not, its victims would come back, to be evicted again. */
  allow(demand: Demand, { placement, victims }: Eviction, now: number): boolean {
    if (!demand.spec.laterPodSet) return true;
    const theirs = victims.map((owner) => [owner, this.#byOwner.get(owner)] as const);
    for (const owner of victims) this.set(owner, undefined);
    const allowed = this.#strandsNobody(demand, placement, now);
    for (const [owner, laterPodSet] of theirs) this.set(owner, laterPodSet);
    return allowed;
  }

  /** Its later pods would not fit even once all has ended that can end by itself. */
  isStranded(owner: Owner): boolean {
    return this.#stranded((some) => some === owner).length > 0;
  }

  #strandsNobody(demand: Demand, placement: Placement, now: number): boolean {
    const { owner, laterPodSet } = demand.spec;
    const bookings = placement.map((some) => this.#timeline.book(demand.booking("allocation", some, now)));
    this.set(owner, laterPodSet);
    const stranded = this.#stranded();
    this.set(owner, undefined);
    for (const booking of bookings) this.#timeline.release(booking);
    // One that is stranded already, by a lost node perhaps, must not hold up all others.
    return stranded.length === 0 || (!stranded.includes(owner) && stranded.length <= this.#stranded().length);
  }

  #stranded(among = (_: Owner): boolean => true): Owner[] {
    const view = this.#view();
    const fits = new Map<string | Owner, boolean>();
    return [...this.#byOwner].flatMap(([owner, spec]) => {
      if (!among(owner)) return [];
      const beside = [...owner.bookings].flatMap(({ node }) => (node.spec?.pool ? [] : node));
      const settled = this.#timeline.graph.hasFlavors ? settledBy([...owner.bookings], spec.pods) : undefined;
      const laterPodSet = new Demand({ ...spec, beside, settled, anchors: new Anchors([...owner.bookings]) });
      const key = dependsOnPodRules(this.#timeline, laterPodSet) ? owner : laterPodSet.shape;
      return ensure(fits, key, () => this.#place(laterPodSet, view) !== undefined) ? [] : owner;
    });
  }

  #place(demand: Demand, view: View): Placement | undefined {
    const nodes = demand.roles.map(({ role }) => this.#timeline.lasting.census(role).nodes());
    const match = this.#matcher.attempt(demand, view, nodes);
    return match.kind === "fit" ? match.placement : undefined;
  }

  /** Once all has ended that can end by itself. */
  #view(): View {
    const { lasting } = this.#timeline;
    const taken = new Map<Node, number[]>();
    const waits = (booking: Booking): boolean =>
      booking.kind === "allocation" && this.#byOwner.has(booking.owner);
    for (const { bookings } of this.#byOwner.keys()) {
      for (const booking of bookings) {
        if (lasting.counts(booking)) continue;
        const amounts = ensure(taken, booking.node, () => []);
        for (const { resource, amount } of booking.needs)
          amounts[resource] = (amounts[resource] ?? 0) + amount;
      }
    }
    return {
      immediate: false,
      free: (node, resource) => lasting.free(node, resource) - (taken.get(node)?.[resource] ?? 0),
      meets: (booking) => lasting.counts(booking) || waits(booking),
      finds: (booking) => booking.kind === "allocation",
    };
  }
}
