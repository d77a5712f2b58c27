import { Memo, type Note } from "../base/memo.ts";
import type { Demand } from "../match/demand.ts";
import { Matcher, type Slot } from "../match/matcher.ts";
import type { NodePolicy } from "../match/node-policy.ts";
import { dependsOnPodRules, kindOf } from "../match/rule-scope.ts";
import type { Estimate, Refusal, Verdict } from "../match/verdict.ts";
import type { Wait } from "../model/reasons.ts";
import { waitFor } from "../model/reasons.ts";
import { Budgets } from "../preempt/budgets.ts";
import { Preemption } from "../preempt/preemption.ts";
import { podTermsOf } from "../rules/own-rules.ts";
import type { Booking, PlannedCause } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { Contest } from "./contest.ts";
import { DryRun, type Precedes } from "./dry-run.ts";
import { Feasibility } from "./feasibility.ts";
import { Forecasts } from "./forecasts.ts";
import { LaterPodSets } from "./later-pod-sets.ts";
import { Parking } from "./parking.ts";
import type { PlannerParts } from "./parts.ts";
import { Pass, PREEMPTING } from "./pass.ts";
import { estimateOf, type Promised, Promises, reservesRoom } from "./promises.ts";
import { Shortfalls } from "./shortfalls.ts";
import { SlotSearch } from "./slots.ts";
import type { Strategy } from "./strategy.ts";
import { Turns } from "./turns.ts";
import { Unrest } from "./unrest.ts";
import { Walk } from "./walk.ts";

export interface Policy {
  readonly strategy: Strategy;
  readonly nodePolicy: NodePolicy;
  /** Backfill takes the shortest first, not the next in line. */
  readonly shortestFirst: boolean;
}

const REINSTATED = waitFor("Resources", "Waiting for the room that is reserved for it.");
const PASSES_PER_SWEEP = 64;

/** Makes the plan, pass after pass, and does again only the work that a change has made stale. */
export class Planner {
  readonly matcher: Matcher;
  readonly budgets = new Budgets();
  readonly laterPodSets: LaterPodSets;
  readonly #parts: PlannerParts;
  readonly #shortestFirst: boolean;
  readonly #shortfalls: Shortfalls;
  readonly #parking = new Parking();
  readonly #refused = new Memo<Refusal>();
  /** The timeline's revision at the end of the last pass. */
  #settledAt = -1;
  /** Room has been freed since the last pass, so reservations may move forward. */
  #freed = false;
  /** Those whose refusals rest on pod rules, which a pod that starts can satisfy. */
  readonly #blockedByPodRules = new Set<Demand>();
  #passes = 0;
  #retries = 0;
  readonly #forecasts: Forecasts;

  /** @param grows an autoscaler adds nodes */
  constructor(timeline: Timeline, { strategy, nodePolicy, shortestFirst }: Policy, grows = false) {
    const matcher = new Matcher(timeline, nodePolicy, true);
    const feasibility = new Feasibility(timeline, matcher, grows);
    const preemption = new Preemption(timeline, matcher, this.budgets);
    this.matcher = matcher;
    this.#shortfalls = new Shortfalls(timeline, matcher);
    this.laterPodSets = new LaterPodSets(timeline, matcher);
    const promises = new Promises(timeline, matcher.quotas);
    this.#parts = {
      timeline,
      strategy,
      matcher,
      feasibility,
      preemption,
      promises,
      laterPodSets: this.laterPodSets,
      contest: new Contest(timeline),
    };
    this.#forecasts = new Forecasts(this.#parts);
    this.#shortestFirst = shortestFirst;
  }

  /** Something has changed that could turn a "no" into a "yes". */
  get stale(): boolean {
    return this.#settledAt !== this.#parts.timeline.revision;
  }

  get forecastsOutdated(): boolean {
    return this.#forecasts.outdated;
  }

  /** The room that is reserved for waiting demands. */
  get reserved(): ReadonlyMap<Demand, Promised> {
    return this.#parts.promises.all;
  }

  /** Gives a demand the room that it had before a restart. The next pass leaves that where it is, if it is still good. */
  reinstate(demand: Demand, cause: PlannedCause, slot: Slot, now: number): Estimate | undefined {
    const estimate = estimateOf(slot, true);
    this.#parts.promises.now = now;
    this.#parts.promises.make(cause, demand, slot, true);
    if (cause === "quota") return undefined;
    demand.verdict =
      cause === "preemption"
        ? { type: "preempt", wait: PREEMPTING, estimate, victims: [] }
        : { type: "reserve", wait: REINSTATED, estimate };
    return estimate;
  }

  /** For changes that the timeline does not show. */
  unsettle(): void {
    this.#settledAt = -1;
  }

  /** When a pass is next due even if nothing changes. */
  dueAfter(now: number): number {
    const { promises, feasibility } = this.#parts;
    return Math.min(promises.nextAfter(now), feasibility.dueAt > now ? feasibility.dueAt : Infinity);
  }

  /**
   * To be called for every demand that leaves the line other than by starting.
   * @param successor takes its place, and keeps others out of its room until the pass comes to it
   */
  forget(demand: Demand, successor?: Demand): void {
    demand.forgotten = true;
    this.#forecasts.forget(demand);
    // The timeline does not show reserved quota.
    if (this.reserved.get(demand)?.cause === "quota") this.unsettle();
    else if (successor) this.#parts.promises.transfer(demand, successor);
    this.#parts.promises.withdraw(demand);
  }

  /**
   * One pass. It yields each verdict that is news, and nothing for any other, so that the caller can pause.
   * A long line mostly waits for the same reasons as before, and then costs little more than reading it.
   */
  *plan<D extends Demand>(line: Iterable<D>, now: number): Generator<readonly [D, Verdict] | undefined> {
    const pass = this.#begin(now);
    const unrest = new Unrest(this.reserved);
    const walk = new Walk(pass, this.#shortfalls, this.matcher.quotas, unrest);
    const turns = new Turns(
      this.#shortestFirst ? walk.shortestFirst(line, this.#parking as Parking<D>) : walk.inOrder(line),
    );
    let blockedBeforeStart = 0;
    for (let demand = turns.next(); demand; demand = turns.next()) {
      pass.restoreFarBack(demand);
      const before = demand.verdict;
      const promised =
        before?.type === "wait" && !demand.spec.owner.account ? undefined : this.#promiseOf(demand);
      const verdict = this.#decide(pass, demand, now);
      demand.verdict = verdict;
      demand.forgotten = verdict.type === "start";
      unrest.note(demand, before, verdict, promised);
      if (verdict.type === "wait" && !verdict.hopeless) pass.ahead.depth.countBlocked(demand);
      yield isNews(before, verdict) ? [demand, verdict] : undefined;
      if (verdict.type !== "start") continue;
      blockedBeforeStart = this.#blockedByPodRules.size;
      turns.putNext(demand.followers as readonly D[]);
    }
    const satisfiesRules = [...this.#blockedByPodRules]
      .slice(0, blockedBeforeStart)
      .some((demand) => !demand.forgotten && this.#hasCompany(demand));
    // Twice at most, since two demands can give way to each other for ever.
    const retries = unrest.callsForPass && this.#retries < 2;
    this.#retries = retries ? this.#retries + 1 : 0;
    this.#settledAt = satisfiesRules || retries ? -1 : this.#parts.timeline.revision;
  }

  /** Why the demand would not fit even once every pod that can end has ended, if it would not. */
  hopeless(demand: Demand): Wait | undefined {
    return this.#parts.feasibility.hopeless(demand);
  }

  /** When each of these would start if it were given a reservation in its turn. Leaves the plan as it was. */
  *forecast<D extends Demand>(
    demands: Iterable<D>,
    now: number,
  ): Generator<readonly [D, Estimate | undefined]> {
    const { stale } = this;
    try {
      yield* this.#forecasts.round(demands, now);
    } finally {
      if (!stale) this.#settledAt = this.#parts.timeline.revision;
    }
  }

  /** Whether each of these promises could be kept on the timeline as it is now, if need be on other nodes. */
  canKeep([demand, ...rest]: readonly Demand[], now: number): boolean {
    const { timeline } = this.#parts;
    const promised = demand && this.reserved.get(demand);
    if (!demand || !promised) return true;
    return timeline.without(promised.bookings, () => {
      const slot = new SlotSearch(this.#parts, demand, promised).keep(now);
      const moved = slot?.placement.map((assignment) => demand.booking("reservation", assignment, slot.at));
      return moved !== undefined && timeline.with(moved, () => this.canKeep(rest, now));
    });
  }

  /** For questions about a demand that has not joined the line. */
  dryRun(precedes: Precedes, now: number): DryRun {
    return new DryRun(this.#parts, this.#forecasts.slots, precedes, now);
  }

  #begin(now: number): Pass {
    const { timeline, promises, feasibility } = this.#parts;
    this.#freed = false;
    if (this.stale) {
      this.#roomFreed();
      this.#blockedByPodRules.clear();
    }
    promises.beginPass(now);
    if (++this.#passes % PASSES_PER_SWEEP === 0) {
      timeline.sweep();
      feasibility.sweep();
      this.#refused.sweep();
    }
    return new Pass(this.#parts, now, () => this.#roomFreed());
  }

  #promiseOf(demand: Demand): Promised | undefined {
    const { promises } = this.#parts;
    return promises.all.get(demand) ?? promises.withdrawn(demand);
  }

  #roomFreed(): void {
    this.#freed = true;
    this.#refused.clear();
  }

  /** Some pod that runs may bear on its rules. Most rules are about a gang's own pods alone. */
  #hasCompany({ pattern, roles }: Demand): boolean {
    const { neighbours } = this.#parts.timeline;
    const runs = ({ kind }: Booking): boolean => kind === "allocation";
    return pattern === undefined || podTermsOf(roles).some((term) => neighbours.selected(term).some(runs));
  }

  /** Its own pod rules could make it hopeless, where others of its shape only have to wait. */
  #holdsFor(refusal: Refusal, demand: Demand): boolean {
    return !demand.hasPodRules || refusal.hopeless || !this.#parts.feasibility.hopeless(demand);
  }

  #decide(pass: Pass, demand: Demand, now: number): Verdict {
    const { promises } = this.#parts;
    const promised = promises.visit(demand);
    const stands = promised && promised.at > now && reservesRoom(promised) && pass.ahead.isDue(demand);
    if (stands && demand.verdict && (!this.#freed || pass.keepsInPlace(demand, promised))) {
      pass.ahead.countReservation(demand);
      return demand.verdict;
    }
    if (promised) promises.withdraw(demand);
    if (promised && promised.cause !== "quota") this.#roomFreed();
    const had = promised ?? promises.withdrawn(demand);
    const reservation = had?.cause !== "quota" && demand.verdict ? had : undefined;
    const { account } = demand.spec.owner;
    if (account?.assured) {
      demand.rights = this.matcher.quotas.rights(demand);
      demand.reclaimed =
        demand.entitled && reservation?.cause === "preemption" ? reservation.placement : undefined;
    }
    return (
      (account && pass.enforceLimit(demand, account, reservation)) ?? this.#judge(pass, demand, reservation)
    );
  }

  /** Asks the pass only what it has not refused already. */
  #judge(pass: Pass, demand: Demand, reservation: Promised | undefined): Verdict {
    const { entitled, commonShape } = demand;
    const { matcher } = this;
    const recall = (note: Note<Refusal> | undefined): Refusal | undefined =>
      note && !reservation ? this.#recall(note, demand, pass) : undefined;
    if (!demand.note || !this.#refused.recall(demand.note)) demand.note = this.#refused.note(commonShape);
    const known = entitled ? undefined : recall(demand.note);
    if (known && this.#holdsFor(known, demand)) return known;

    // Such a refusal is the same for all of its shape, and finding that out would cost more than the count.
    const short = !entitled && !demand.spec.owner.account?.flavored && pass.lacksRoom(demand);
    const byCount = short && this.#isOnlyMatched(pass, demand);
    const key = byCount ? undefined : this.#keyOf(demand);
    const own = key !== undefined && key !== commonShape && recall(this.#refused.note(key));
    const unruled =
      !own && !entitled && key !== commonShape && (byCount || this.#isOnlyMatched(pass, demand));
    const { closures } = matcher.quotas;
    const verdict = own || pass.judge(demand, reservation);
    if (verdict.type === "start") return verdict;

    const counted = verdict.type === "wait" && verdict.shortfall !== undefined;
    if (demand.hasPodRules && !counted && (demand.needsCompany || demand.spreads))
      this.#blockedByPodRules.add(demand);
    if (
      verdict.type !== "wait" ||
      verdict.wait.reason === "OverQuota" ||
      verdict.wait.reason === "OverBudget"
    )
      return verdict;
    // A refusal that owes nothing to the tenant or to pod rules holds for all of them, or each would cost a search.
    const common =
      unruled &&
      matcher.quotas.closures === closures &&
      (counted || !dependsOnPodRules(this.#parts.timeline, demand));
    const kept = common ? commonShape : key;
    if (kept !== undefined) this.#refused.remember(kept, verdict);
    return verdict;
  }

  /** The same for all demands that get the same verdict. */
  #keyOf(demand: Demand): string {
    const rights = demand.rights.map(({ quota }) => quota.name);
    return demand.entitled ? `${rights} ${demand.identity}` : kindOf(this.#parts.timeline, demand);
  }

  /** If it does not fit now, neither a later start nor victims are sought for it. */
  #isOnlyMatched(pass: Pass, demand: Demand): boolean {
    return !pass.ahead.isDue(demand) && !this.#parts.preemption.precheck(demand, false);
  }

  /** One that got no reservation only because the depth was used up says nothing for a demand within it. */
  #recall(note: Note<Refusal>, demand: Demand, pass: Pass): Refusal | undefined {
    const known = this.#refused.recall(note);
    if (!known || (pass.ahead.isWithinDepth(demand) && !known.hopeless)) return undefined;
    if (known.until === -Infinity) return known;
    const until = demand.leastUntil(pass.now);
    // Pods with no limit may use some room that pods with a long one may not.
    const lends = this.#parts.timeline.firm + this.#parts.timeline.stuck.size > 0;
    return known.until === until || (known.until < until && !(lends && until === Infinity))
      ? known
      : undefined;
  }
}

function isNews(before: Verdict | undefined, verdict: Verdict): boolean {
  if (before?.type === "wait" && verdict.type === "wait") {
    return before.wait.reason !== verdict.wait.reason || before.hopeless !== verdict.hopeless;
  }
  if (before?.type === "reserve" && verdict.type === "reserve") {
    const [old, fresh] = [before.estimate, verdict.estimate];
    return before.wait.reason !== verdict.wait.reason || old.at !== fresh.at || old.assumed !== fresh.assumed;
  }
  return true;
}
