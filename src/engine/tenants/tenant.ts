import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { Account } from "../../core/quota/account.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { UsageRecord } from "../ports/records.ts";
import type { TenantSpec } from "../ports/settings.ts";

/** What a tenant has now counts as this much use already, so that one pass shares out room too. */
const AHEAD_MS = 10 * MINUTE;

/** An account with a past: how much it has used, fading by half in each half-life. */
export class Tenant extends Account {
  readonly spec: TenantSpec;
  readonly #halfLifeMs: number;
  /** Amounts times seconds, by resource, as of `#at`. */
  readonly #used = new Map<string, number>();
  #at: number;

  constructor(spec: TenantSpec, halfLifeMs: number, stored?: UsageRecord) {
    super(spec);
    this.spec = spec;
    this.#halfLifeMs = halfLifeMs;
    this.#at = stored?.at ?? 0;
    for (const [resource, used] of Object.entries(stored?.used ?? {})) this.#used.set(resource, used);
  }

  /** Charges it for having had what it has now since `from`. */
  accrue(from: number, now: number): void {
    const left = this.#fade(now - this.#at);
    const seconds = ((1 - this.#fade(now - from)) * this.#halfLifeMs) / Math.LN2 / SECOND;
    for (const [resource, used] of this.#used) this.#used.set(resource, used * left);
    for (const [resource, amount] of this.taken)
      this.#used.set(resource, (this.#used.get(resource) ?? 0) + amount * seconds);
    this.#at = now;
  }

  /** Its use of the resource of which it has had the largest part, in seconds of the whole cluster. */
  dominantUse(graph: ResourceGraph, now: number, aheadMs = 0, more: Amounts = {}): number {
    const left = this.#fade(now - this.#at);
    let most = 0;
    for (const resource of new Set([...this.#used.keys(), ...this.taken.keys(), ...Object.keys(more)])) {
      const used =
        (this.#used.get(resource) ?? 0) * left +
        (((this.taken.get(resource) ?? 0) + (more[resource] ?? 0)) * aheadMs) / SECOND;
      if (resource !== "pods") most = Math.max(most, used / (graph.total(resource) || Infinity));
    }
    return most;
  }

  /**
   * The lowest goes first.
   * @param more what it is supposed to have beside what it has
   */
  score(graph: ResourceGraph, now: number, more?: Amounts): number {
    return this.dominantUse(graph, now, AHEAD_MS, more) / this.spec.weight;
  }

  timeLimit(statedMs: number | undefined): number | undefined {
    return statedMs ?? this.spec.defaultTimeLimitMs ?? this.spec.longestTimeLimitMs;
  }

  /** Why a stated time limit is refused, if it is. */
  objection(statedMs: number | undefined): string | undefined {
    const { name, longestTimeLimitMs = Infinity } = this.spec;
    if (statedMs === undefined || statedMs <= longestTimeLimitMs) return undefined;
    const [stated, longest] = [statedMs, longestTimeLimitMs].map((ms) => formatDuration(ms));
    return `Its time limit of ${stated} is past the longest that tenant ${name} may have, ${longest}.`;
  }

  record(): UsageRecord {
    const used: Amounts = Object.fromEntries(this.#used);
    return { tenant: this.spec.name, used, at: this.#at };
  }

  #fade(ms: number): number {
    return 2 ** (-Math.max(0, ms) / this.#halfLifeMs);
  }
}
