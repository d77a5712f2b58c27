import type { Demand } from "./demand.ts";
import { Matcher } from "./match/matcher.ts";
import type { NodePolicy } from "./node-policy.ts";
import { Outlook } from "./outlook.ts";
import { Pass, type Verdict, type Workings } from "./pass.ts";
import { Budgets } from "./preempt/budgets.ts";
import { Preemption } from "./preempt/preemption.ts";
import { type Estimate, estimateOf, Promises } from "./promises.ts";
import type { Strategy } from "./strategy.ts";
import type { Timeline } from "./timeline.ts";

export interface Policy {
  readonly strategy: Strategy;
  readonly nodePolicy: NodePolicy;
  /** Backfill takes the shortest first, not the next in line. */
  readonly shortestFirst: boolean;
}

const PASSES_PER_SWEEP = 64;

/** Makes the plan, pass after pass, and does again only the work that a change has made stale. */
export class Planner {
  readonly matcher: Matcher;
  readonly budgets = new Budgets();
  readonly #parts: Workings;
  readonly #shortestFirst: boolean;
  /** Refusals, by shape. Each holds until room is freed, for demands that need their room at least `until`. */
  readonly #refused = new Map<string, { until: number; verdict: Verdict & { type: "wait" } }>();
  readonly #reserved = new WeakMap<Demand, Verdict>();
  /** The timeline's revision at the end of the last pass. */
  #settledAt = -1;
  /** Room has been freed since the last pass, so reservations may move forward. */
  #freed = false;
  /** Some refusal rests on pod rules, which a pod that starts can satisfy. */
  #awaitsCompany = false;
  #passes = 0;

  constructor(timeline: Timeline, { strategy, nodePolicy, shortestFirst }: Policy) {
    const matcher = new Matcher(timeline, nodePolicy);
    const outlook = new Outlook(timeline, matcher);
    const preemption = new Preemption(timeline, matcher, this.budgets);
    this.matcher = matcher;
    this.#parts = { timeline, strategy, matcher, outlook, preemption, promises: new Promises(timeline) };
    this.#shortestFirst = shortestFirst;
  }

  /** Something has changed that could turn a "no" into a "yes". */
  get stale(): boolean {
    return this.#settledAt !== this.#parts.timeline.revision;
  }

  /** For changes that the timeline does not show. */
  unsettle(): void {
    this.#settledAt = -1;
  }

  /** When a pass is next due even if nothing changes. */
  dueAfter(now: number): number {
    return this.#parts.promises.nextAfter(now);
  }

  /** To be called for every demand that leaves the line other than by starting. */
  forget(demand: Demand): void {
    demand.forgotten = true;
    this.#parts.promises.withdraw(demand);
  }

  /** One pass. `line` is read lazily, so a start can add demands right behind itself. */
  *plan<D extends Demand>(line: Iterable<D>, now: number): Generator<readonly [D, Verdict]> {
    const pass = this.#begin(now);
    let again = false;
    for (const demand of this.#shortestFirst ? shortestBehindReservations(line, pass) : line) {
      if (demand.forgotten) continue;
      const verdict = this.#decide(pass, demand, now);
      demand.forgotten = verdict.type === "start";
      again ||= verdict.type === "start" && this.#awaitsCompany;
      yield [demand, verdict];
    }
    this.#settledAt = again ? -1 : this.#parts.timeline.revision;
  }

  /** When each of these would start if it were given a reservation in its turn. Leaves the plan as it was. */
  *forecast<D extends Demand>(
    demands: Iterable<D>,
    now: number,
  ): Generator<readonly [D, Estimate | undefined]> {
    const { timeline, strategy } = this.#parts;
    const { stale } = this;
    const supposed = new Promises(timeline);
    const head = this.dueAfter(now);
    let from = strategy.backfills || head === Infinity ? now : head;
    try {
      for (const demand of demands) {
        const slot = this.matcher.earliest(demand, from, Infinity);
        const estimate = slot && estimateOf(slot, false);
        if (slot) supposed.make("reservation", demand, slot);
        if (slot && !strategy.backfills) from = slot.at;
        yield [demand, estimate];
      }
    } finally {
      supposed.withdrawAll();
      if (!stale) this.#settledAt = timeline.revision;
    }
  }

  #begin(now: number): Pass {
    const { timeline, promises, outlook } = this.#parts;
    this.#freed = false;
    if (this.stale) this.#roomFreed();
    promises.beginPass();
    if (++this.#passes % PASSES_PER_SWEEP === 0) {
      timeline.sweep();
      outlook.sweep();
    }
    return new Pass(this.#parts, now, () => this.#roomFreed());
  }

  #roomFreed(): void {
    this.#freed = true;
    this.#awaitsCompany = false;
    if (this.#refused.size > 0) this.#refused.clear();
  }

  #decide(pass: Pass, demand: Demand, now: number): Verdict {
    const promised = this.#parts.promises.visit(demand);
    if (promised && promised.at > now && pass.reserving && !this.#freed) {
      pass.countReservation();
      return this.#reserved.get(demand)!;
    }
    if (promised) {
      this.#parts.promises.withdraw(demand);
      this.#roomFreed();
    }

    const until = demand.clearUntil(now);
    const known = this.#recall(demand.shape, until, pass);
    if (known) return known;
    const key = this.matcher.isParticular(demand) ? demand.identity : demand.shape;
    const verdict =
      this.#recall(key, until, pass) ??
      pass.judge(demand, promised?.kind === "reservation" ? promised : undefined);
    if (verdict.type === "reserve") this.#reserved.set(demand, verdict);
    if (verdict.type === "wait") this.#refused.set(key, { until, verdict });
    this.#awaitsCompany ||= demand.sociable && verdict.type !== "start";
    return verdict;
  }

  #recall(key: string, until: number, pass: Pass): Verdict | undefined {
    const known = this.#refused.get(key);
    return known && known.until <= until && (known.verdict.hopeless || !pass.reserving)
      ? known.verdict
      : undefined;
  }
}

function* shortestBehindReservations<D extends Demand>(line: Iterable<D>, pass: Pass): Generator<D> {
  const rest: D[] = [];
  for (const demand of line) {
    if (pass.reserving) yield demand;
    else rest.push(demand);
  }
  yield* rest.sort(
    ({ spec: a }, { spec: b }) => b.owner.priority - a.owner.priority || a.durationMs - b.durationMs,
  );
}
