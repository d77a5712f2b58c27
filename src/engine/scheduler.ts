import { largest } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import { atOnce, type Steps } from "../core/base/steps.ts";
import type { Pod } from "../core/model/specs.ts";
import { isPlaceholder } from "../core/model/specs.ts";
import { capacityCalls } from "./calls/capacity.ts";
import { receiveReport } from "./calls/probe.ts";
import { steeringCalls } from "./calls/steering.ts";
import { Engine } from "./engine.ts";
import { podGateOf } from "./gates/gates.ts";
import { PRODUCER_FIRST } from "./gates/task.ts";
import type { Group } from "./group/group.ts";
import { isWaiting } from "./group/member.ts";
import { awaitsRelease } from "./group/producer.ts";
import { waitOf } from "./group/request.ts";
import { RunTimes } from "./group/run-times.ts";
import type { Capacity } from "./ports/capacity.ts";
import type { Clock } from "./ports/clock.ts";
import { backoff, sleep } from "./ports/clock.ts";
import type { Cluster } from "./ports/cluster.ts";
import type { Grant, Outside } from "./ports/outside.ts";
import type { ProbeReply, ProbeReport } from "./ports/probe.ts";
import type { Figures } from "./ports/records.ts";
import type { Settings } from "./ports/settings.ts";
import type { Steering } from "./ports/steering.ts";
import type { Store } from "./ports/store.ts";
import { Deposed } from "./ports/store.ts";
import type {
  CycleTiming,
  GroupPicker,
  GroupView,
  Listing,
  MemberView,
  PoolReport,
  PoolView,
  Queue,
  TenantView,
  Update,
  WaitingPod,
} from "./ports/view.ts";
import { NotReady } from "./ports/view.ts";
import { listingOf } from "./state/listing.ts";
import type { State } from "./state/state.ts";

export interface Ports {
  readonly cluster: Cluster;
  readonly outside: Outside;
  readonly store: Store;
  readonly clock: Clock;
  /** Told why the state is about to be dropped and loaded again. */
  onFailure(error: unknown): void;
  /** Told of a fault that has failed one group or one call, while all else goes on. */
  onFault(error: unknown): void;
  /** Told how long each cycle took to decide, and to commit. */
  onCycle?(timing: CycleTiming): void;
}

/** A call waits for the watches to catch up, unless they have been behind for this long already. */
const CALLS_WAIT_MS = 10 * SECOND;

/** Keeps an engine running, and lets others read its queue. Any failure is handled like a crash. */
export class Scheduler implements Queue {
  readonly runTimes = new RunTimes();
  readonly capacity: Capacity = capacityCalls({
    call: (act) => this.#call(act),
    callInSteps: (act) => this.#callInSteps(act),
    sleep: async (ms) => this.#ready && sleep(this.#ready.clock, ms, this.#ready.term),
  });
  readonly steering: Steering = steeringCalls((act) => this.#call(act));
  readonly #listeners = new Set<(update: Update) => void>();
  readonly #pushed = new Map<string, Figures & PoolReport>();
  #settings: Settings;
  #clock: Clock | undefined;
  /** Set from an engine's first plan until its state is dropped. */
  #ready: { readonly engine: Engine; readonly clock: Clock; readonly term: AbortSignal } | undefined;
  /** When the last engine in this process stopped, which the store may not have heard. */
  #watchedUntil: number | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  get ready(): boolean {
    return this.#ready !== undefined;
  }

  /** While it is ready. Aborts when the state is dropped. */
  get term(): AbortSignal | undefined {
    return this.#ready?.term;
  }

  /** While it is ready: up to when it has seen all that happened in the cluster. */
  get watchedUntil(): number | undefined {
    return this.#ready?.engine.watchedUntil;
  }

  /** Bindings or evictions are under way. */
  get acting(): boolean {
    return this.#ready?.engine.executor.busy ?? false;
  }

  /** Many more are waiting for their turn. */
  get backlogged(): boolean {
    return this.#ready?.engine.executor.backlogged ?? false;
  }

  get #state(): State | undefined {
    return this.#ready?.engine.state;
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

  *list(picks: GroupPicker = () => true): Steps<Listing> {
    for (let state = this.#state; state; state = this.#state) {
      const listing = yield* listingOf(state, picks);
      // Nothing is to be read from a term that is over.
      if (state === this.#state) return listing;
    }
    return { groups: [], positions: new Map() };
  }

  group(id: number): GroupView | undefined {
    return this.#state?.groups.byId.get(id)?.view();
  }

  /** All at once, which stalls the process if they are many. */
  groups(): GroupView[] {
    return atOnce(this.list()).groups;
  }

  members(groupId: number): MemberView[] {
    const members = this.#state?.groups.byId.get(groupId)?.members.values() ?? [];
    return Array.from(members, ({ pod, placement }) => {
      const claims = this.#state?.allocations.get(pod.uid)?.devices;
      const devices = claims?.length ? claims.flatMap((claim) => claim.devices) : undefined;
      return { name: pod.name, node: placement?.node, devices, workload: pod.marks.workload };
    });
  }

  grants(groupId: number): Grant[] {
    return this.#state?.leases.of(groupId).map((lease) => lease.grant()) ?? [];
  }

  pools(): PoolView[] {
    return this.#ready?.engine.state.pools.views(this.#ready.clock.now()) ?? [];
  }

  /** None, unless sharing is configured. */
  tenants(): TenantView[] {
    return this.#ready?.engine.state.tenants.views(this.#ready.clock.now()) ?? [];
  }

  push(pool: string, report: PoolReport): boolean {
    if (report.sequence <= (this.#pushed.get(pool)?.sequence ?? -Infinity)) return false;
    if (!this.#clock) throw new NotReady();
    const figures = { ...report, at: this.#clock.now() };
    this.#pushed.set(pool, figures);
    this.#ready?.engine.push(pool, figures);
    return true;
  }

  report(podUid: string, report: ProbeReport): Promise<ProbeReply | undefined> {
    return this.#call((state) => receiveReport(state, podUid, report));
  }

  waiting(groupId: number): WaitingPod[] {
    const state = this.#state;
    const group = state?.groups.byId.get(groupId);
    return state && group ? waitingPodsOf(group, state.now) : [];
  }

  /** Placeholders for the pods that a waiting group asks room for, and that do not exist yet. */
  unmade(groupId: number): Pod[] {
    const [demand] = this.#state?.groups.byId.get(groupId)?.request.demands ?? [];
    return demand?.spec.pods.filter(isPlaceholder) ?? [];
  }

  async committed(): Promise<void> {
    await this.#ready?.engine.cycle.catch(() => {});
  }

  subscribe(listener: (update: Update) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #call<T>(act: (state: State) => T): Promise<T> {
    return this.#callInSteps(function* (state) {
      const result = act(state);
      yield;
      return result;
    });
  }

  #callInSteps<T>(act: (state: State) => Steps<T>): Promise<T> {
    const ready = this.#ready;
    const blindMs = ready ? ready.clock.now() - ready.engine.watchedUntil : Infinity;
    return ready && blindMs < CALLS_WAIT_MS ? ready.engine.call(act) : Promise.reject(new NotReady());
  }

  async #lead(ports: Ports, stop: AbortSignal, onProgress: () => void): Promise<void> {
    const term = new AbortController();
    // At once, though a commit may still be under way: nothing is to be read from a term that is over.
    const end = (): void => {
      if (this.#ready?.term === term.signal) this.#watchedUntil = this.watchedUntil;
      this.#ready = undefined;
      term.abort();
    };
    stop.addEventListener("abort", end);
    try {
      await (await this.#start(ports, term.signal, onProgress)).run();
    } finally {
      stop.removeEventListener("abort", end);
      end();
    }
  }

  async #start(
    { cluster, outside, store, clock, onCycle, onFault }: Ports,
    term: AbortSignal,
    onProgress: () => void,
  ): Promise<Engine> {
    const { stored: loaded, ...leadership } = await store.lead();
    const stored = {
      ...loaded,
      watchedUntil: largest([loaded.watchedUntil, this.#watchedUntil], (time) => time),
    };
    const publish = (update: Update, timing: CycleTiming): void => {
      onCycle?.(timing);
      this.#ready ??= { engine, clock, term };
      onProgress();
      if (update.groups.length + update.holds.length > 0 || update.ordersChanged)
        for (const listener of this.#listeners) listener(update);
    };
    const engine = new Engine(this.#settings, stored, {
      cluster,
      outside,
      pushed: this.#pushed,
      clock,
      leadership,
      runTimes: this.runTimes,
      signal: term,
      publish,
      onFault,
    });
    if (!term.aborted) await engine.start(stored);
    return engine;
  }
}

/** A pod is told its group's reason, unless it has one of its own. */
function waitingPodsOf(group: Group, now: number): WaitingPod[] {
  const { request, attempt } = group;
  const wait = waitOf(request);
  if (!wait) return [];
  return group.where(isWaiting).map((member) => {
    const behind = request.demands.length > 0 && awaitsRelease(group, member) ? PRODUCER_FIRST : undefined;
    const own = attempt ? podGateOf(group, member, now) : behind;
    return {
      pod: member.pod,
      version: member.version,
      wait: own ?? wait,
      estimate: own ? undefined : request.estimate,
    };
  });
}
