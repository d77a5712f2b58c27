import type { NodeSpec } from "../core/model/specs.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type { Cluster } from "../engine/ports/cluster.ts";
import type { Outside } from "../engine/ports/outside.ts";
import type { Settings } from "../engine/ports/settings.ts";
import type { Store } from "../engine/ports/store.ts";
import { Scheduler } from "../engine/scheduler.ts";
import { type Job, JobRun } from "./job.ts";
import { MemoryCluster, type Script } from "./memory-cluster.ts";
import { MemoryOutside } from "./memory-outside.ts";
import { MemoryStore } from "./memory-store.ts";
import { VirtualClock } from "./virtual-clock.ts";

/** Thrown by a store that is made to fail. Any other failure of a cycle is a bug, and ends the run. */
export class InjectedFault extends Error {}

/** The production scheduler on a virtual clock, an in-memory cluster and an in-memory store. */
export class World {
  readonly clock: VirtualClock;
  readonly cluster: MemoryCluster;
  readonly store = new MemoryStore();
  readonly outside = new MemoryOutside();
  readonly scheduler: Scheduler;
  #process = new AbortController();
  #failure: unknown;
  #jobs = 0;

  constructor(nodes: Iterable<NodeSpec>, settings: Settings, startAt = 0) {
    this.clock = new VirtualClock(startAt);
    this.cluster = new MemoryCluster(this.clock);
    this.scheduler = new Scheduler(settings);
    for (const node of nodes) this.cluster.setNode(node);
  }

  /** Starts Berth, which reaches the cluster, the store and all else through these. */
  start(
    cluster: Cluster = this.cluster,
    store: Store = this.store,
    outside: Outside = this.outside,
    clock: Clock = this.clock,
  ): this {
    this.#process = new AbortController();
    const onFailure = (error: unknown): void => {
      if (!(error instanceof InjectedFault)) this.#failure ??= error;
    };
    this.scheduler
      .run({ cluster, store, outside, clock, onFailure, onFault: onFailure }, this.#process.signal)
      .catch(onFailure);
    return this;
  }

  /** Berth does nothing more, though calls that it has already made may still land. */
  crash(): void {
    this.store.watchedUntil = this.scheduler.watchedUntil ?? this.store.watchedUntil;
    this.#process.abort();
  }

  submit(job: Job, observe?: Script["observe"]): JobRun {
    return new JobRun(job, `job${++this.#jobs}`, this.cluster, this.clock, observe).start();
  }

  async run(until: number, done?: () => boolean): Promise<void> {
    await this.clock.run(until, () => this.#failure !== undefined || (done?.() ?? false));
    if (this.#failure !== undefined) throw this.#failure;
  }
}
