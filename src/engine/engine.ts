import { Calls } from "./calls.ts";
import { applyReport } from "./dispatch.ts";
import { Forecaster } from "./forecaster.ts";
import { honourClaims } from "./holds/claims.ts";
import { Inbox } from "./inbox.ts";
import { applyEvent } from "./intake.ts";
import { undoUnmended } from "./mend.ts";
import { applyAnswer } from "./outside/answers.ts";
import { type Answer, runErrand } from "./outside/errands.ts";
import type { Figures } from "./outside/pool.ts";
import type { Clock } from "./ports/clock.ts";
import type { Cluster, ClusterEvent } from "./ports/cluster.ts";
import type { Outside } from "./ports/outside.ts";
import type { Settings } from "./ports/settings.ts";
import type { Leadership } from "./ports/store.ts";
import type { Update } from "./ports/view.ts";
import { restore } from "./restore.ts";
import { review } from "./review.ts";
import type { RunTimes } from "./run-times.ts";
import { type Report, Starter } from "./starter.ts";
import { State } from "./state.ts";
import { nextTurns } from "./turns.ts";
import { applyVerdict } from "./verdicts.ts";

export interface Surroundings {
  readonly cluster: Cluster;
  readonly outside: Outside;
  readonly clock: Clock;
  readonly leadership: Leadership;
  readonly runTimes: RunTimes;
  /** The last figures of each pushed pool, which may be from an earlier term. */
  readonly pushed: ReadonlyMap<string, Figures>;
  readonly signal: AbortSignal;
  /** Called after every cycle, once its changes are committed. */
  publish(update: Update, timing: CycleTiming): void;
}

export interface CycleTiming {
  readonly decideMs: number;
  readonly commitMs: number;
}

type Event =
  | ClusterEvent
  | Report
  | { readonly type: "call" }
  | { readonly type: "answer"; readonly answer: Answer }
  | { readonly type: "figures"; readonly pool: string; readonly figures: Figures };

/** A cycle lets other work run at least this often. Events that arrive meanwhile wait in the inbox. */
const SLICE_MS = 10;
/** Clients' calls get about this much of a cycle, so that a flood of them cannot hold up scheduling. */
const CALLS_MS = 50;

/** One term of leadership: cycle after cycle, until it is stopped or a commit fails. */
export class Engine {
  readonly state: State;
  readonly starter: Starter;
  readonly #around: Surroundings;
  readonly #inbox: Inbox<Event>;
  readonly #forecaster: Forecaster;
  readonly #calls: Calls;
  #planDueAt = Infinity;
  #sliceEnd = 0;

  constructor(settings: Settings, around: Surroundings) {
    const { cluster, clock, leadership, runTimes, signal } = around;
    this.#around = around;
    this.state = new State(settings, leadership.stored, runTimes);
    this.#inbox = new Inbox(clock, signal);
    this.#calls = new Calls(signal);
    this.#forecaster = new Forecaster(this.state, clock);
    this.starter = new Starter(cluster, clock, signal, (report) => this.#inbox.put(report));
  }

  async run(): Promise<void> {
    const { cluster, clock, leadership, signal } = this.#around;
    await cluster.watch((event) => this.#inbox.put(event), signal);
    this.state.now = clock.now();
    restore(this.state, leadership.stored, this.#inbox.take() as ClusterEvent[]);
    for (const [pool, figures] of this.#around.pushed) this.push(pool, figures);
    while (!signal.aborted) {
      await this.#cycle();
      await this.#inbox.wait(this.#nextCycleAt());
    }
  }

  push(pool: string, figures: Figures): void {
    this.#inbox.put({ type: "figures", pool, figures });
  }

  /** Runs `act` in the next cycle, and resolves once what it did is committed. */
  call<T>(act: (state: State) => T): Promise<T> {
    this.#inbox.put({ type: "call" });
    return this.#calls.add(act);
  }

  async #cycle(): Promise<void> {
    const { state } = this;
    const { clock, leadership, outside, signal, publish } = this.#around;
    state.now = clock.now();
    this.#sliceEnd = state.now + SLICE_MS;

    await this.#pace(this.#decide());
    const { changes, effects, errands, update } = state.journal.turn();
    const decidedAt = clock.now();
    if (changes && !signal.aborted) await leadership.commit(changes);
    if (signal.aborted) return;
    this.starter.take(effects);
    for (const errand of errands)
      void runErrand(outside, errand).then((answer) => this.#inbox.put({ type: "answer", answer }));
    publish(update, { decideMs: decidedAt - state.now, commitMs: clock.now() - decidedAt });
    this.#calls.answer();
  }

  /** Yields wherever other work could run. */
  *#decide(): Generator<void> {
    const { state } = this;
    const { allocations, agenda, nodes, pools, holds, orders, tenants, line, now } = state;
    tenants.accrue(now);
    for (const event of this.#inbox.take()) yield this.#apply(event);
    holds.tick(now);
    orders.tick(now);
    for (const { group } of allocations.extendOverdue(now)) if (group) agenda.add(group);
    nodes.readmit(now);
    pools.publish(now);
    yield* this.#schedule();
    undoUnmended(state);
    yield* this.#review();
    if (this.#forecaster.dueAt <= now) this.#forecaster.run();
    yield* this.#serve();
    pools.poll(now, (type) => line.wants(type) || holds.wants(type));
    tenants.save(now);
  }

  /** Gives out what room there is: to holds that have lost theirs, to their claimants, and then down the line. */
  *#schedule(): Generator<void> {
    const { state } = this;
    yield* this.#review();
    state.holds.rescue(state.now);
    yield* honourClaims(state);
    yield* this.#review();
    if (this.#needsPlan()) yield* this.#plan();
  }

  /** Each call finds the plan up to date, so a hold cannot take room that the line has yet to be offered. */
  *#serve(): Generator<void> {
    const stopAt = this.#around.clock.now() + CALLS_MS;
    while (this.#calls.waiting && this.#around.clock.now() < stopAt) {
      yield this.#calls.serveNext(this.state);
      yield* this.#schedule();
      yield* this.#review();
    }
  }

  #apply(event: Event): void {
    const { state } = this;
    if (event.type === "report") applyReport(state, event);
    else if (event.type === "answer") applyAnswer(state, event.answer);
    else if (event.type === "figures") state.pools.get(event.pool)?.observe(event.figures);
    else if (event.type !== "call") applyEvent(state, event);
  }

  *#review(): Generator<void> {
    const { agenda, leases, now } = this.state;
    for (const group of agenda.take(now)) yield review(this.state, group);
    leases.settle(now);
  }

  *#plan(): Generator<void> {
    const { state } = this;
    const { planner, now } = state;
    let evicted = false;
    this.#forecaster.outdate();
    for (const news of planner.plan(nextTurns(state), now)) {
      if (news) applyVerdict(state, ...news);
      evicted ||= news?.[1].type === "preempt" && news[1].victims.length > 0;
      yield;
    }
    // Victims that were not yet bound have left their room already.
    if (evicted) planner.unsettle();
    this.#planDueAt = planner.dueAfter(now);
  }

  async #pace(steps: Generator<void>): Promise<void> {
    const { clock } = this.#around;
    while (!steps.next().done) {
      if (clock.now() < this.#sliceEnd) continue;
      await clock.breathe();
      this.#sliceEnd = clock.now() + SLICE_MS;
    }
  }

  #needsPlan(): boolean {
    const { planner, line, now } = this.state;
    return planner.stale || line.changed || this.#planDueAt <= now;
  }

  #nextCycleAt(): number {
    const { timeline, agenda, nodes, pools, leases, holds, orders, now } = this.state;
    if (this.#needsPlan() || this.#calls.waiting || holds.changed.size > 0) return now;
    const nextEnd = timeline.endings.times.find((time) => time > now) ?? Infinity;
    const outsideAt = Math.min(nodes.dueAt, pools.dueAt, leases.dueAfter(now), holds.dueAt, orders.dueAt);
    return Math.min(nextEnd, outsideAt, agenda.nextAt, this.#planDueAt, this.#forecaster.dueAt);
  }
}
