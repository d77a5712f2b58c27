import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Journal } from "../effects/journal.ts";
import type { Group } from "../group/group.ts";
import { backoff } from "../ports/clock.ts";
import type { Pool } from "./pool.ts";

/** A gang that runs on units for which Berth has found no lease. */
export interface Shortfall {
  readonly group: Group;
  readonly attempt: number;
  /** The names of the pools that its pods were given, of which the config may no longer have all. */
  readonly pools: readonly string[];
}

/** Asks each provider for its list of leases, once in a term, and keeps what it takes to judge the answers. */
export class LeaseAudit {
  /** The UIDs of the pods that asked for pools, running or not, as the term began. */
  readonly pods = new Set<string>();
  readonly shortfalls: Shortfall[] = [];
  /** `askAt` is infinite while the provider is being asked. */
  readonly #pending = new Map<Pool, { failures: number; askAt: number }>();
  readonly #journal: Journal;

  constructor(pools: readonly Pool[], journal: Journal) {
    this.#journal = journal;
    for (const pool of pools) if (pool.leased) this.#pending.set(pool, { failures: 0, askAt: -Infinity });
  }

  get dueAt(): number {
    return Math.min(...Array.from(this.#pending.values(), ({ askAt }) => askAt));
  }

  ask(now: number): void {
    for (const [pool, question] of this.#pending) {
      if (question.askAt > now) continue;
      question.askAt = Infinity;
      this.#journal.requests.push({ type: "list", pool: pool.spec.name });
    }
  }

  failed(pool: Pool, now: number): void {
    const question = this.#pending.get(pool);
    if (question) question.askAt = now + backoff(++question.failures, SECOND, 5 * MINUTE);
  }

  answered(pool: Pool): void {
    this.#pending.delete(pool);
    if (this.#pending.size > 0) return;
    this.pods.clear();
    this.shortfalls.length = 0;
  }
}
