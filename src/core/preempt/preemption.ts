import { bisect, largest } from "../base/collections.ts";
import { lacksRoom, misfitByCounts } from "../match/counts.ts";
import type { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import { dependsOnPodRules } from "../match/rule-scope.ts";
import { budgetFor } from "../match/search.ts";
import { MANY_NODES } from "../match/shortlist.ts";
import type { Owner, Placement } from "../timeline/booking.ts";
import { isStaying } from "../timeline/booking.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { viewWithout } from "../timeline/view.ts";
import type { Budgets } from "./budgets.ts";
import { CheapestOwners } from "./cheapest-owners.ts";
import { type Neighbourhood, neighbourhoodsOf } from "./nearby.ts";
import { type Loss, lossOf, victimOrders } from "./orders.ts";
import {
  ceilingOf,
  keepsGuarantee,
  ownRankOf,
  rankOf,
  takesBack,
  whileBorrowing,
  yieldsTo,
} from "./rights.ts";
import { type Eviction, stayingRoom, Trial } from "./trial.ts";

/** Grounds to think that evicting would help a demand. */
export interface Precheck {
  /** Free if every possible victim went. */
  readonly room: Room;
  readonly reclaims: boolean;
}

/** An order is given up if this many from its front are not enough, and several times the best so far besides. */
const MANY_VICTIMS = 128;
/** Up to so many ranks are each tried, since more victims can do worse, as when the preemptor must be near one. */
const FEW_RANKS = 8;

/** Chooses victims: only with a complete plan, from the lowest priorities that will do, for the least work lost. */
export class Preemption {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #budgets: Budgets;
  readonly #cheapestOwners: CheapestOwners;

  constructor(timeline: Timeline, matcher: Matcher, budgets: Budgets) {
    this.#timeline = timeline;
    this.#matcher = matcher;
    this.#budgets = budgets;
    this.#cheapestOwners = new CheapestOwners(timeline);
  }

  /**
   * The quick refusal, from counts alone.
   * @param due the demand is due a reservation, so preemptible owners behind it must give way
   */
  precheck(demand: Demand, due: boolean): Precheck | undefined {
    if (demand.spec.owner.gang) return undefined;
    const { preemptible } = this.#timeline;
    const ceiling = takesBack(demand) ? Infinity : ceilingOf(demand);
    const reclaims = due && preemptible.size > 0 && [...preemptible].some(isStaying);
    if (!reclaims && !this.outranksAny(demand, ceiling)) return undefined;
    const room = this.#timeline.room(
      `without victims below ${ceiling}${reclaims ? " or preemptible" : ""}`,
      ({ owner, leaving, stuck, cause }) =>
        stuck !== undefined ||
        cause === "preemption" ||
        !(leaving || (owner.evictable && owner.priority < ceiling) || (reclaims && owner.preemptible)),
    );
    return lacksRoom(demand, room) ? undefined : { room, reclaims };
  }

  /** One that has evicted counts as outranking while any pod is still leaving, or its victims would come back. */
  outranksAny(demand: Demand, ceiling = ceilingOf(demand)): boolean {
    const { evictable } = this.#timeline;
    for (const priority of evictable.keys())
      for (const owner of priority < ceiling ? evictable.get(priority) : [])
        if (isStaying(owner)) return true;
    return demand.verdict?.type === "preempt";
  }

  /** Within its guarantee, it may also evict a sibling that borrows under their parent's limit. */
  mayFreeQuota(demand: Demand): boolean {
    return this.outranksAny(demand, quotaCeilingOf(demand));
  }

  /** The quick refusal for a demand that a limit keeps out: those under it that it may evict must hold enough. */
  precheckLimit(demand: Demand, now: number): Precheck | undefined {
    const rivals = this.#quotaRivals(demand);
    if (rivals.length === 0 && demand.verdict?.type !== "preempt") return undefined;
    const allowed = this.#matcher.quotas
      .requests(demand)
      .some((request) => demand.spec.owner.account?.allowsWithout(rivals, request, now));
    return allowed ? this.precheck(demand, false) : undefined;
  }

  /** The disruption budgets would let it be evicted. */
  affords(owner: Owner): boolean {
    return this.#budgets.afford([this.#withOptional(owner)]).length > 0;
  }

  /** The room that is held for it will do, with nobody else evicted. */
  stands(demand: Demand, now: number, { room }: Precheck, held: Placement): Eviction | undefined {
    return new Trial(this.#timeline, this.#matcher, demand, now, room).stands(held);
  }

  /** With no victims if the pods that are already leaving make room enough. */
  plan(demand: Demand, now: number, precheck: Precheck): Eviction | undefined {
    const { nodes } = this.#timeline.graph;
    const { room } = precheck;
    // Where urgent work fills the cluster, most of it waits for room that is reserved for the first of it.
    const view = viewWithout(now, demand.clearUntil(now), (booking) => !room.counts(booking));
    if (misfitByCounts(this.#timeline, demand, room, view)) return undefined;
    return this.#matcher.placer.onBudget(
      budgetFor(demand.roles.length, nodes.length),
      () =>
        (nodes.length > MANY_NODES && this.#planNearby(demand, now, precheck)) ||
        this.#plan(demand, now, precheck),
    );
  }

  /** On a large cluster, it looks first around the owners that have the least to lose, and then further and further. */
  #planNearby(demand: Demand, now: number, precheck: Precheck): Eviction | undefined {
    const vacated = !lacksRoom(demand, stayingRoom(this.#timeline));
    const withoutVictims = vacated && this.#plan(demand, now, precheck, { nodes: [], rank: -Infinity });
    if (withoutVictims) return withoutVictims;
    const owners = this.#cheapestVictims(demand, now, precheck);
    for (const neighbourhood of neighbourhoodsOf(this.#timeline, demand, precheck.room, owners)) {
      const eviction = this.#plan(demand, now, precheck, neighbourhood);
      if (eviction && eviction.notBefore === undefined) return eviction;
    }
    return undefined;
  }

  /** Its tenant's own borrowers go last, which only a look at the whole cluster can ensure, so they are left out. */
  *#cheapestVictims(demand: Demand, now: number, { reclaims }: Precheck): Generator<Owner> {
    const ceiling = reclaims || takesBack(demand) ? Infinity : ceilingOf(demand);
    for (const owner of this.#cheapestOwners.for(demand, now)) {
      if (ownRankOf(owner) >= ceiling) return;
      if (yieldsTo(demand, owner, this.#withOptional(owner), reclaims) && rankOf(demand, owner) < Infinity)
        yield owner;
    }
  }

  #plan(
    demand: Demand,
    now: number,
    { room, reclaims }: Precheck,
    nearby?: Neighbourhood,
  ): Eviction | undefined {
    const byRight =
      this.#timeline.preemptible.size === 0 &&
      ![...this.#timeline.evictable.keys()].some((priority) => priority < ceilingOf(demand));
    const trial = new Trial(this.#timeline, this.#matcher, demand, now, room, {
      byRight,
      among: nearby?.nodes,
    });
    const withoutVictims = trial.without([]);
    if (withoutVictims) return withoutVictims;

    const losses = new Map<Owner, Loss>();
    const considered = new Set<Owner>();
    const consider = (owner: Owner): void => {
      if (considered.has(owner) || owner.bookings.size === 0) return;
      considered.add(owner);
      if (nearby && rankOf(demand, owner) > nearby.rank) return;
      const all = this.#withOptional(owner);
      if (yieldsTo(demand, owner, all, reclaims)) losses.set(owner, lossOf(all, this.#timeline.graph, now));
    };
    for (const node of trial.nodes)
      for (const { owner, leaving } of node.bookings) if (!leaving) consider(owner);
    // Quota is freed wherever the victim runs.
    if (trial.needsQuota) for (const owner of this.#quotaRivals(demand)) consider(owner);
    // So is a device on the network.
    for (const { owner, leaving } of dependsOnPodRules(this.#timeline, demand)
      ? this.#timeline.neighbours.pooled
      : [])
      if (!leaving) consider(owner);
    const times = [
      ...new Set([now, ...Array.from(losses.keys(), (owner) => Math.max(now, safeUntil(owner)))]),
    ].sort((a, b) => a - b);
    const by = (time: number): Map<Owner, Loss> =>
      new Map([...losses].filter(([owner]) => safeUntil(owner) <= time));
    const first = times.length > 1 ? bisect(times, (time) => !trial.without([...by(time).keys()])) : 0;
    // Budgets and guarantees can rule out victims that would have room enough.
    for (const time of new Set([times[first], times.at(-1)])) {
      const eviction =
        time !== undefined && first < times.length && this.#fromLowest(demand, trial, by(time));
      const notBefore = eviction ? (largest(eviction.victims, (owner) => safeUntil(owner)) ?? now) : now;
      if (eviction) return notBefore > now ? { ...eviction, notBefore } : eviction;
    }
    return undefined;
  }

  #fromLowest(demand: Demand, trial: Trial, losses: ReadonlyMap<Owner, Loss>): Eviction | undefined {
    const ranks = [...new Set([...losses.keys()].map((owner) => rankOf(demand, owner)))].sort(
      (a, b) => a - b,
    );
    const upTo = (highest: number): Map<Owner, Loss> =>
      new Map([...losses].filter(([owner]) => rankOf(demand, owner) <= highest));
    const tooLow =
      ranks.length > FEW_RANKS ? bisect(ranks, (rank) => !trial.without([...upTo(rank).keys()])) : 0;
    for (const highest of ranks.slice(tooLow)) {
      const tier = upTo(highest);
      const all = trial.without([...tier.keys()]);
      const eviction = all && this.#cheapest(demand, trial, tier, all);
      if (eviction) return eviction;
    }
    return undefined;
  }

  #quotaRivals(demand: Demand): Owner[] {
    const { evictable } = this.#timeline;
    const { account } = demand.spec.owner;
    const isRival = (owner: Owner): boolean =>
      (owner.priority < ceilingOf(demand) || owner.account?.tenant !== account?.tenant) &&
      Boolean(account?.competesWith(owner.account)) &&
      isStaying(owner);
    return [...evictable.keys()]
      .filter((priority) => priority < quotaCeilingOf(demand))
      .flatMap((priority) => [...evictable.get(priority)].filter(isRival));
  }

  /** A gang takes its optional pods with it. They come first, since they alone may be enough. */
  #withOptional(owner: Owner): Owner[] {
    return [...this.#timeline.optional.get(owner), owner];
  }

  #cheapest(
    demand: Demand,
    trial: Trial,
    losses: ReadonlyMap<Owner, Loss>,
    { placement }: Eviction,
  ): Eviction | undefined {
    const { graph } = this.#timeline;
    const largest = demand.roles.reduce((a, b) => (graph.share(b.role) > graph.share(a.role) ? b : a));
    const candidates = {
      losses,
      needs: graph.needs(largest.role),
      pods: largest.pods.length,
      required: demand.spec.topology.required,
      nodes: trial.nodes,
      placement,
      view: trial.view(new Set()),
    };
    const work = (owners: readonly Owner[]): number =>
      owners.reduce((sum, owner) => sum + (losses.get(owner)?.work ?? 0), 0);
    const dearestFirst = (a: Owner, b: Owner): number => b.priority - a.priority || work([b]) - work([a]);

    // A gang's optional pods go with it, though the preemptor may not need their room.
    const allOf = ({ victims }: Eviction): Owner[] => [
      ...new Set(victims.flatMap((owner) => this.#withOptional(owner))),
    ];
    let best: Eviction | undefined;
    for (const order of victimOrders(candidates)) {
      const batches = order.map((batch) => batch.flatMap((owner) => this.#withOptional(owner)));
      const most = best ? MANY_VICTIMS + 4 * best.victims.length : Infinity;
      const enough = trial.shortestPrefix(whileBorrowing(demand, this.#budgets.afford(batches)), most);
      const eviction = enough && trial.reprieve(enough, enough.victims.toSorted(dearestFirst));
      if (
        eviction &&
        keepsGuarantee(demand, this.#matcher.quotas.placed(demand, eviction.placement), allOf(eviction)) &&
        (!best || work(eviction.victims) < work(best.victims))
      )
        best = eviction;
    }
    return best;
  }
}

function safeUntil(owner: Owner): number {
  return owner.safeUntil ?? -Infinity;
}

function quotaCeilingOf(demand: Demand): number {
  const hasParent = (demand.spec.owner.account?.tenant.path.length ?? 0) > 1;
  return hasParent && takesBack(demand) ? Infinity : ceilingOf(demand);
}
