import { SECOND } from "../core/base/duration.ts";
import { obstacleOf } from "./asking.ts";
import { capacityDesk } from "./capacity/desk.ts";
import { type CycleTiming, Engine } from "./engine.ts";
import type { Group } from "./group.ts";
import type { Figures } from "./outside/pool.ts";
import type { Capacity } from "./ports/capacity.ts";
import { backoff, type Clock, sleep } from "./ports/clock.ts";
import type { Cluster } from "./ports/cluster.ts";
import type { Grant, Outside } from "./ports/outside.ts";
import type { ProbeReply, ProbeReport } from "./ports/probe.ts";
import type { Settings } from "./ports/settings.ts";
import type { Steering } from "./ports/steering.ts";
import { Deposed, type Store } from "./ports/store.ts";
import {
  type GroupView,
  type MemberView,
  NotReady,
  type PoolReport,
  type PoolView,
  type Queue,
  type TenantView,
  type Update,
  type WaitingPod,
} from "./ports/view.ts";
import { RunTimes } from "./run-times.ts";
import { isHeld } from "./standby/cast.ts";
import { hearProbe } from "./standby/hearing.ts";
import { PRODUCER_FIRST } from "./standby/wording.ts";
import type { State } from "./state.ts";
import { steeringDesk } from "./steering/desk.ts";

export interface Ports {
  readonly cluster: Cluster;
  readonly outside: Outside;
  readonly store: Store;
  readonly clock: Clock;
  /** Told why the state is about to be dropped and loaded again. */
  onFailure(error: unknown): void;
  /** Told how long each cycle took to decide, and to commit. */
  onCycle?(timing: CycleTiming): void;
}

/** Keeps an engine running, and lets others read its queue. Any failure is handled like a crash. */
export class Scheduler implements Queue {
  readonly runTimes = new RunTimes();
  readonly capacity: Capacity = capacityDesk({
    call: (act) => this.#call(act),
    sleep: (ms) => sleep(this.#clock!, ms, new AbortController().signal),
  });
  readonly steering: Steering = steeringDesk((act) => this.#call(act));
  readonly #listeners = new Set<(update: Update) => void>();
  readonly #pushed = new Map<string, Figures & PoolReport>();
  #settings: Settings;
  #clock: Clock | undefined;
  /** Set once it has made its first plan. */
  #engine: Engine | undefined;
  #term: AbortSignal | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  get ready(): boolean {
    return this.#engine !== undefined;
  }

  /** While it is ready. Aborts when the state is dropped. */
  get term(): AbortSignal | undefined {
    return this.#engine && this.#term;
  }

  /** Bindings or evictions are under way. */
  get acting(): boolean {
    return this.#engine?.starter.busy ?? false;
  }

  get #state(): State | undefined {
    return this.#engine?.state;
  }

  /** For the next `run`. */
  configure(settings: Settings): void {
    this.#settings = settings;
    for (const pool of this.#pushed.keys()) {
      if (settings.pools.find(({ name }) => name === pool)?.source.kind !== "pushed")
        this.#pushed.delete(pool);
    }
  }

  /** Until the signal aborts. Rejects only with `Deposed`. */
  async run(ports: Ports, signal: AbortSignal): Promise<void> {
    this.#clock = ports.clock;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        await this.#lead(ports, signal, () => {
          failures = 1;
        });
      } catch (error) {
        if (error instanceof Deposed) throw error;
        if (!signal.aborted) ports.onFailure(error);
        await sleep(ports.clock, backoff(failures, SECOND / 2, 10 * SECOND), signal);
      }
    }
  }

  groups(): GroupView[] {
    return [...(this.#state?.groups.byId.values() ?? [])].sort(inLine).map((group) => group.view());
  }

  members(groupId: number): MemberView[] {
    const members = this.#state?.groups.byId.get(groupId)?.members.values() ?? [];
    return Array.from(members, ({ pod, node }) => ({ name: pod.name, node }));
  }

  grants(groupId: number): Grant[] {
    return this.#state?.groups.byId.get(groupId)?.leases.map((lease) => lease.grant()) ?? [];
  }

  pools(): PoolView[] {
    return this.#state?.pools.views(this.#clock!.now()) ?? [];
  }

  /** None, unless sharing is configured. */
  tenants(): TenantView[] {
    return this.#state?.tenants.views(this.#clock!.now()) ?? [];
  }

  push(pool: string, report: PoolReport): boolean {
    if (report.sequence <= (this.#pushed.get(pool)?.sequence ?? -Infinity)) return false;
    const figures = { ...report, at: this.#clock!.now() };
    this.#pushed.set(pool, figures);
    this.#engine?.push(pool, figures);
    return true;
  }

  report(podUid: string, report: ProbeReport): Promise<ProbeReply | undefined> {
    return this.#call((state) => hearProbe(state, podUid, report));
  }

  waiting(groupId: number): WaitingPod[] {
    const state = this.#state;
    const group = state?.groups.byId.get(groupId);
    if (!state || !group?.wait) return [];
    const { wait, estimate, started } = group;
    return group
      .where(({ waiting }) => waiting)
      .map((member) => {
        const behind = group.demands.length > 0 && isHeld(member) ? PRODUCER_FIRST : undefined;
        const own = started ? obstacleOf(member, state.now) : behind;
        return {
          pod: member.pod,
          version: member.version,
          wait: own ?? wait,
          estimate: own ? undefined : estimate,
        };
      });
  }

  subscribe(listener: (update: Update) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #call<T>(act: (state: State) => T): Promise<T> {
    return this.#engine?.call(act) ?? Promise.reject(new NotReady());
  }

  async #lead(
    { cluster, outside, store, clock, onCycle }: Ports,
    stop: AbortSignal,
    onProgress: () => void,
  ): Promise<void> {
    const term = new AbortController();
    this.#term = term.signal;
    // At once, though a commit may still be under way: nothing is to be read from a term that is over.
    const end = (): void => {
      this.#engine = undefined;
      term.abort();
    };
    stop.addEventListener("abort", end);
    try {
      const leadership = await store.lead();
      const publish = (update: Update, timing: CycleTiming): void => {
        onCycle?.(timing);
        this.#engine = engine;
        onProgress();
        if (update.groups.length + update.holds.length > 0)
          for (const listener of this.#listeners) listener(update);
      };
      const engine = new Engine(this.#settings, {
        cluster,
        outside,
        pushed: this.#pushed,
        clock,
        leadership,
        runTimes: this.runTimes,
        signal: term.signal,
        publish,
      });
      if (!term.signal.aborted) await engine.run();
    } finally {
      stop.removeEventListener("abort", end);
      end();
    }
  }
}

function inLine(a: Group, b: Group): number {
  if (a.sequence !== undefined && b.sequence !== undefined)
    return b.priority - a.priority || a.sequence - b.sequence;
  return Number(a.sequence === undefined) - Number(b.sequence === undefined) || a.id - b.id;
}
