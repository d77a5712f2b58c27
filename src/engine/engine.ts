import type { Steps } from "../core/base/steps.ts";
import { Calls } from "./calls/calls.ts";
import { Executor } from "./effects/executor.ts";
import type { CycleOutput } from "./effects/journal.ts";
import { askOutside } from "./effects/outside-request.ts";
import { Forecaster } from "./forecaster.ts";
import type { RunTimes } from "./group/run-times.ts";
import { Inbox } from "./inbox.ts";
import { discountBlindness } from "./lifecycle/blindness.ts";
import { followClaims } from "./lifecycle/claim-changes.ts";
import { honourClaims } from "./lifecycle/claims.ts";
import { applyResult, isMoot } from "./lifecycle/dispatch.ts";
import { contain } from "./lifecycle/faults.ts";
import { applyEvent } from "./lifecycle/observe.ts";
import { planWithOvertaking } from "./lifecycle/overtaking.ts";
import { requeueIncomplete, retryReplacements } from "./lifecycle/replacement.ts";
import { applyReply } from "./lifecycle/replies.ts";
import { restore, restorePlanned } from "./lifecycle/restore.ts";
import { review } from "./lifecycle/review.ts";
import { nextAlarm, passTime } from "./lifecycle/time.ts";
import { nextTurns } from "./lifecycle/turns.ts";
import { applyVerdict } from "./lifecycle/verdicts.ts";
import { type Clock, sleep } from "./ports/clock.ts";
import type { Cluster, ClusterEvent } from "./ports/cluster.ts";
import type { Outside, QueueFigures } from "./ports/outside.ts";
import type { Figures, Stored } from "./ports/records.ts";
import type { Settings } from "./ports/settings.ts";
import type { EndedFilter, Leadership } from "./ports/store.ts";
import type { CycleTiming, Update } from "./ports/view.ts";
import { State } from "./state/state.ts";

export interface Surroundings {
  readonly cluster: Cluster;
  readonly outside: Outside;
  readonly clock: Clock;
  readonly leadership: Omit<Leadership, "stored">;
  readonly runTimes: RunTimes;
  /** The last figures of each pushed pool, which may have come while no engine ran. */
  readonly pushed: ReadonlyMap<string, Figures & QueueFigures>;
  readonly signal: AbortSignal;
  /** Called after every cycle, once its changes are committed. */
  publish(update: Update, timing: CycleTiming): void;
  /** Told of a fault that has failed one group or one call, and nothing else. */
  onFault(error: unknown): void;
}

/** Something that has happened, as the way to take it in. */
type Event = (state: State) => void;

/** A cycle lets other work run at least this often. Events that arrive meanwhile wait in the inbox. */
const SLICE_MS = 10;
/** Clients' calls get about this much of a cycle, so that a flood of them cannot hold up scheduling. */
const CALLS_MS = 50;
/** The longest that a cycle is put off behind a backlog of effects. */
const GATHER_MS = 500;

/** One term of leadership: cycle after cycle, until it is stopped or a commit fails. */
export class Engine {
  readonly state: State;
  readonly executor: Executor;
  /** The latest cycle. */
  cycle = Promise.resolve();
  readonly #around: Surroundings;
  readonly #inbox: Inbox<ClusterEvent | Event>;
  readonly #forecaster: Forecaster;
  readonly #calls: Calls<State>;
  /** When each blind spell began that has ended, and whose news has yet to be committed. */
  readonly #blindSpells: number[] = [];
  #planDueAt = Infinity;

  constructor(settings: Settings, stored: Stored, around: Surroundings) {
    const { clock, runTimes, signal, onFault } = around;
    this.#around = around;
    this.state = new State(settings, stored, runTimes, onFault);
    this.#inbox = new Inbox(clock, signal);
    this.#calls = new Calls(signal, onFault);
    this.#forecaster = new Forecaster(this.state, clock);
    this.executor = new Executor(
      around,
      (result) => this.#inbox.put((state) => applyResult(state, result)),
      (effect) => isMoot(this.state, effect),
    );
  }

  /** Reads the cluster, and makes the first plan. It is apart from `run`, so that what it has read can be collected. */
  async start(stored: Stored): Promise<void> {
    const { clock, pushed, signal } = this.#around;
    await this.#watch();
    if (signal.aborted) return;
    this.state.now = clock.now();
    this.state.tenants.advance(this.state.now);
    const found = this.#inbox.take().filter((event) => typeof event !== "function");
    await this.#pace(restore(this.state, stored, found));
    for (const [pool, figures] of pushed)
      if (figures.at > (this.state.pools.get(pool)?.figures?.at ?? -Infinity)) this.push(pool, figures);
    await this.#cycle(() => restorePlanned(this.state, stored));
  }

  #watch(): Promise<void> {
    const { cluster, signal } = this.#around;
    return cluster.watch((event) => {
      if (event.type === "caughtUp") this.#blindSpells.push(event.blindSince);
      this.#inbox.put(event);
    }, signal);
  }

  async run(): Promise<void> {
    const { cluster, signal } = this.#around;
    while (!signal.aborted) {
      await this.#inbox.wait(this.#nextCycleAt());
      await this.#gather();
      // Nothing is decided on a view that may be old: a timer would act on what is no longer so.
      while (cluster.blindSince() !== undefined && !signal.aborted) await this.#inbox.next();
      if (signal.aborted) return;
      this.cycle = this.#cycle();
      await this.cycle;
    }
  }

  /** Up to when it has seen, and stored, all that happened in the cluster. */
  get watchedUntil(): number {
    const { cluster, clock } = this.#around;
    return this.#blindSpells[0] ?? cluster.blindSince() ?? clock.now();
  }

  push(pool: string, figures: Figures & QueueFigures): void {
    this.#inbox.put(({ pools }) => pools.observe(pool, figures));
  }

  /** Runs `act` in the next cycle, and resolves once what it did is committed. */
  call<T>(act: (state: State) => Steps<T>): Promise<T> {
    this.#inbox.wake();
    return this.#calls.add(act);
  }

  /** Behind a backlog of effects a new one could not go out anyway, so many results share one cycle and its commit. */
  async #gather(): Promise<void> {
    const { clock, signal } = this.#around;
    const until = clock.now() + GATHER_MS;
    while (this.executor.backlogged && !this.#calls.waiting && !signal.aborted && clock.now() < until)
      await sleep(clock, SLICE_MS, signal);
  }

  /** Decide, commit, and only then act. */
  async #cycle(beforePlan?: () => void): Promise<void> {
    const { state } = this;
    const { clock, leadership, outside, signal, publish } = this.#around;
    state.now = clock.now();
    const spells = this.#blindSpells.length;

    const { changes, effects, requests, lookups, update } = await this.#pace(this.#decide(beforePlan));
    const decidedAt = clock.now();
    if (changes && !signal.aborted) await leadership.commit(changes);
    if (signal.aborted) return;
    this.#blindSpells.splice(0, spells);
    this.executor.take(effects);
    for (const request of requests)
      void askOutside(outside, request).then((reply) => this.#inbox.put((state) => applyReply(state, reply)));
    for (const filter of lookups) void this.#lookUp(filter);
    publish(update, { decideMs: decidedAt - state.now, commitMs: clock.now() - decidedAt });
    this.#calls.answer();
  }

  /** A read that fails is handled like a commit that does. */
  async #lookUp(filter: EndedFilter): Promise<void> {
    const [answer] = await Promise.allSettled([this.#around.leadership.ended(filter)]);
    this.#inbox.put(({ dependants }) => {
      if (answer.status === "rejected") throw answer.reason;
      dependants.recall(filter, answer.value);
    });
  }

  *#decide(beforePlan?: () => void): Steps<CycleOutput> {
    const { state } = this;
    const { pools, holds, planned, tenants, line, now } = state;
    tenants.accrue(now);
    yield* this.#takeIn(this.#inbox.take());
    passTime(state);
    yield* this.#review();
    beforePlan?.();
    yield* this.#schedule();
    requeueIncomplete(state);
    yield* this.#review();
    if (this.#forecaster.dueAt() <= now) {
      yield* this.#forecaster.run();
      yield* this.#review();
    }
    yield* this.#serve();
    pools.poll(now, (type) => line.wants(type) || holds.wants(type));
    state.leaseAudit.ask(now);
    planned.save();
    tenants.save(now);
    return yield* state.journal.flush();
  }

  *#takeIn(events: readonly (ClusterEvent | Event)[]): Steps {
    const { state } = this;
    state.blindSince = this.#blindSpells[0];
    if (state.blindSince !== undefined)
      state.allocations.lastBlindSpell = { since: state.blindSince, until: state.now };
    discountBlindness(state);
    for (const event of events) yield typeof event === "function" ? event(state) : applyEvent(state, event);
    state.blindSince = undefined;
  }

  /** Gives out what room there is: to holds that have lost theirs, to their claimants, and then down the line. */
  *#schedule(): Steps {
    const { state } = this;
    state.holds.relocate(state.now);
    yield* honourClaims(state);
    // A claimant may have taken devices that the rest of its hold was to keep.
    state.holds.relocate(state.now);
    yield* this.#review();
    if (this.#needsPlan()) yield* planWithOvertaking(state, () => this.#plan());
  }

  /** Each call finds the plan up to date, so a hold cannot take room that the line has yet to be offered. */
  *#serve(): Steps {
    const stopAt = this.#around.clock.now() + CALLS_MS;
    while (this.#calls.waiting && this.#around.clock.now() < stopAt) {
      yield* this.#calls.serveNext(this.state);
      yield* this.#review();
      yield* this.#schedule();
      yield* this.#review();
    }
  }

  *#review(): Steps {
    const { agenda, allowance, leases, line, timeline, now } = this.state;
    followClaims(this.state);
    for (const group of line.takeMakeshift(timeline.lasting.changes.version)) agenda.add(group);
    for (const group of allowance.takeRefused()) agenda.add(group);
    for (const group of agenda.take(now)) yield contain(this.state, group, () => review(this.state, group));
    leases.settle(now);
  }

  *#plan(): Steps {
    const { state } = this;
    const { planner, now } = state;
    let evicted = false;
    this.#forecaster.outdate();
    for (const news of planner.plan(nextTurns(state), now)) {
      if (news) contain(state, news[0].group, () => applyVerdict(state, ...news));
      evicted ||= news?.[1].type === "preempt" && news[1].victims.length > 0;
      yield;
    }
    // Victims that were not yet bound have left their room already.
    if (evicted) planner.unsettle();
    this.#planDueAt = planner.dueAfter(now);
    retryReplacements(state);
  }

  async #pace<T>(steps: Steps<T>): Promise<T> {
    const { clock } = this.#around;
    for (let sliceEnd = clock.now() + SLICE_MS; ; ) {
      const step = steps.next();
      if (step.done) return step.value;
      if (clock.now() < sliceEnd) continue;
      await clock.breathe();
      sliceEnd = clock.now() + SLICE_MS;
    }
  }

  #needsPlan(): boolean {
    const { planner, line, now } = this.state;
    return planner.stale || line.changed || this.#planDueAt <= now;
  }

  #nextCycleAt(): number {
    const { state } = this;
    if (this.#needsPlan() || state.holds.stale || this.#calls.waiting) return state.now;
    return Math.min(
      nextAlarm(state),
      this.#planDueAt,
      this.#forecaster.dueAt(),
      state.leaseAudit.dueAt,
      state.tenants.dueAt,
    );
  }
}
