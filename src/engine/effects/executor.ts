import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Clock } from "../ports/clock.ts";
import { backoff, sleep } from "../ports/clock.ts";
import type { Cluster } from "../ports/cluster.ts";
import type { Effect, EffectResult } from "./effect.ts";
import { perform } from "./effect.ts";

const MOST_IN_FLIGHT = 64;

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
  /** Two stacks make a queue that is cheap at both ends. */
  #front: Job[] = [];
  #back: Job[] = [];
  #workers = 0;

  constructor(cluster: Cluster, clock: Clock, signal: AbortSignal, report: (result: EffectResult) => void) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#signal = signal;
    this.#report = report;
  }

  get busy(): boolean {
    return this.#workers > 0;
  }

  take(effects: readonly Effect[]): void {
    for (const effect of effects) {
      // Provisioning takes minutes, which must not hold up other gangs' bindings.
      if (effect.type === "claim") void this.#carryOut({ effect, failures: 0 });
      else this.#enqueue({ effect, failures: 0 });
    }
  }

  #enqueue(job: Job): void {
    this.#back.push(job);
    if (this.#workers < MOST_IN_FLIGHT) void this.#work();
  }

  #next(): Job | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#signal.aborted ? undefined : this.#front.pop();
  }

  async #work(): Promise<void> {
    this.#workers++;
    for (let job = this.#next(); job; job = this.#next()) await this.#carryOut(job);
    this.#workers--;
  }

  async #carryOut({ effect, failures }: Job): Promise<void> {
    const outcome = await perform(this.#cluster, effect);
    const failed = outcome.result === "unknown" || outcome.result === "refused";
    // A binding is tried again only by the engine, after a commit has shown that it still leads.
    if (failed && effect.type !== "bind" && effect.type !== "claim") {
      const pause = sleep(this.#clock, backoff(failures + 1, SECOND / 2, MINUTE / 6), this.#signal);
      void pause.then(() => this.#enqueue({ effect, failures: failures + 1 }));
    } else if (effect.type === "bind" || effect.type === "claim" || effect.type === "fence") {
      this.#report({ effect, outcome });
    }
  }
}
