import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { Fifo } from "../../core/base/fifo.ts";
import type { Clock } from "../ports/clock.ts";
import { backoff, sleep } from "../ports/clock.ts";
import type { Cluster } from "../ports/cluster.ts";
import type { Effect, EffectResult } from "./effect.ts";
import { perform } from "./effect.ts";

const MOST_IN_FLIGHT = 64;

interface Handling {
  /** The results after which the executor tries again. */
  readonly retried: readonly EffectResult["outcome"]["result"][];
  /** The engine is told the last result. */
  readonly reported?: boolean;
}

const UNTIL_DONE: Handling = { retried: ["unknown", "refused"] };
const ONCE: Handling = { retried: [], reported: true };

const HANDLING: Record<Effect["type"], Handling> = {
  // A binding or an allocation is tried again only by the engine, after a commit has shown that it still leads.
  bind: ONCE,
  allocate: ONCE,
  claim: ONCE,
  // A later try could take the pods of the next attempt.
  suspend: ONCE,
  fence: { ...UNTIL_DONE, reported: true },
  end: { retried: ["unknown"], reported: true },
  autostart: { retried: ["unknown"], reported: true },
  spare: { retried: ["unknown"] },
  recount: { retried: ["unknown"] },
  announce: { retried: ["unknown"] },
  notify: UNTIL_DONE,
  ungate: UNTIL_DONE,
  evict: UNTIL_DONE,
  delete: UNTIL_DONE,
  forceDelete: UNTIL_DONE,
  resume: UNTIL_DONE,
};

interface Job {
  readonly effect: Effect;
  readonly failures: number;
}

/** Carries out committed effects, many at once and in order, so that gang follows gang. */
export class Executor {
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #report: (result: EffectResult) => void;
  readonly #isMoot: (effect: Effect) => boolean;
  readonly #jobs = new Fifo<Job>();
  /** These wait for all others, or a gang that has its devices would be bound only after a whole backlog had theirs. */
  readonly #allocations = new Fifo<Job>();
  #workers = 0;

  /** @param isMoot an effect that has failed is no longer to be tried */
  constructor(
    {
      cluster,
      clock,
      signal,
    }: { readonly cluster: Cluster; readonly clock: Clock; readonly signal: AbortSignal },
    report: (result: EffectResult) => void,
    isMoot: (effect: Effect) => boolean,
  ) {
    this.#isMoot = isMoot;
    this.#cluster = cluster;
    this.#clock = clock;
    this.#signal = signal;
    this.#report = report;
  }

  get busy(): boolean {
    return this.#workers > 0;
  }

  /** So many effects are queued that a new one would wait for a whole round of them. */
  get backlogged(): boolean {
    return this.#jobs.size >= MOST_IN_FLIGHT;
  }

  take(effects: readonly Effect[]): void {
    for (const effect of effects) {
      // Provisioning takes minutes, which must not hold up other gangs' bindings.
      if (effect.type === "claim") void this.#carryOut({ effect, failures: 0 });
      else this.#enqueue({ effect, failures: 0 });
    }
  }

  #enqueue(job: Job): void {
    (job.effect.type === "allocate" ? this.#allocations : this.#jobs).push(job);
    if (this.#workers < MOST_IN_FLIGHT) void this.#work();
  }

  #next(): Job | undefined {
    return this.#signal.aborted ? undefined : (this.#jobs.shift() ?? this.#allocations.shift());
  }

  async #work(): Promise<void> {
    this.#workers++;
    for (let job = this.#next(); job; job = this.#next()) await this.#carryOut(job);
    this.#workers--;
  }

  async #carryOut({ effect, failures }: Job): Promise<void> {
    if (failures > 0 && this.#isMoot(effect)) return;
    const outcome = await perform(this.#cluster, effect);
    const { retried, reported } = HANDLING[effect.type];
    if (retried.includes(outcome.result)) {
      const pause = sleep(this.#clock, backoff(failures + 1, SECOND / 2, MINUTE / 6), this.#signal);
      void pause.then(() => this.#enqueue({ effect, failures: failures + 1 }));
    } else if (reported) {
      this.#report({ effect, outcome });
    }
  }
}
