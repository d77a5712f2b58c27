import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { namesFlavor } from "../../core/model/flavors.ts";
import { Account } from "../../core/quota/account.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { UsageRecord } from "../ports/records.ts";
import type { TenantSpec } from "../ports/settings.ts";
import type { Books } from "./budget.ts";
import { HourBudget } from "./budget.ts";
import { Bills } from "./hours.ts";

/** What a tenant has now counts as this much use already, so that one pass shares out room too. */
const AHEAD_MS = 10 * MINUTE;

export interface TenantTerms extends Omit<Books, "bills"> {
  readonly key: string;
  readonly parent: Tenant | undefined;
  readonly part?: boolean;
  readonly halfLifeMs: number;
  readonly stored: UsageRecord | undefined;
}

/** An account with a past: how much it has used, fading by half in each half-life. */
export class Tenant extends Account {
  readonly spec: TenantSpec;
  /** What its stored use goes by. */
  readonly key: string;
  readonly budget: HourBudget | undefined;
  /** Of its own groups, and of those of all below it too. */
  readonly ownBills: Bills;
  readonly bills: Bills;
  readonly #halfLifeMs: number;
  /** Amounts times seconds, by resource, as of `#at`. */
  readonly #used = new Map<string, number>();
  #at: number;
  /** What it has, flavors aside, as of a version. */
  #has: { readonly version: number; readonly amounts: readonly (readonly [string, number])[] } | undefined;
  #score: { readonly version: number; readonly at: number; readonly value: number } | undefined;

  constructor(
    spec: TenantSpec,
    { key, parent, part, halfLifeMs, stored, calendar, deadlineOf }: TenantTerms,
  ) {
    const bills = new Bills();
    const budget = spec.budget && new HourBudget(spec.name, spec.budget, { calendar, bills, deadlineOf });
    super(spec, { parent, part, budget });
    this.key = key;
    this.budget = budget;
    this.bills = bills;
    this.ownBills = new Bills(stored?.spent);
    for (const account of this.lineage) account.bills.include(this.ownBills);
    this.spec = spec;
    this.#halfLifeMs = halfLifeMs;
    this.#at = stored?.at ?? 0;
    for (const [resource, used] of Object.entries(stored?.used ?? {})) this.#used.set(resource, used);
  }

  /** Itself and its ancestors. */
  get lineage(): readonly Tenant[] {
    return this.path as readonly Tenant[];
  }

  /** Charges it for having had what it has now since `from`. */
  accrue(from: number, now: number): void {
    this.#addUse(this.#amounts, from, now);
  }

  /** Charges it for what it has no longer, and was not seen to give up. */
  accrueUnseen(amounts: Amounts, from: number, to: number): void {
    this.#addUse(
      Object.entries(amounts).filter(([resource]) => !namesFlavor(resource)),
      from,
      to,
    );
  }

  /** Its use of the resource of which it has had the largest part, in seconds of the whole cluster. */
  dominantUse(graph: ResourceGraph, now: number, aheadMs = 0, more: Amounts = {}): number {
    const left = this.#fade(now - this.#at);
    let most = 0;
    const weigh = (resource: string): void => {
      const total = resource === "pods" ? 0 : graph.total(resource);
      if (total === 0) return;
      const ahead = (((this.taken.get(resource) ?? 0) + (more[resource] ?? 0)) * aheadMs) / SECOND;
      most = Math.max(most, ((this.#used.get(resource) ?? 0) * left + ahead) / total);
    };
    for (const resource of this.#used.keys()) weigh(resource);
    for (const [resource] of this.#amounts) if (!this.#used.has(resource)) weigh(resource);
    for (const resource in more) weigh(resource);
    return most;
  }

  /** The same between cycles, which on a quiet cluster can be hours apart: with what it has had since the last. */
  presentUse(graph: ResourceGraph, now: number): number {
    return this.dominantUse(graph, now, ((1 - this.#fade(now - this.#at)) * this.#halfLifeMs) / Math.LN2);
  }

  /**
   * The lowest goes first.
   * @param more what it is supposed to have beside what it has
   */
  score(graph: ResourceGraph, now: number, more?: Amounts): number {
    const version = this.version + graph.changes.version;
    if (!more && this.#score?.version === version && this.#score.at === now) return this.#score.value;
    const value = this.dominantUse(graph, now, AHEAD_MS, more) / this.spec.weight;
    if (!more) this.#score = { version, at: now, value };
    return value;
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
    return { tenant: this.key, used, at: this.#at, spent: this.ownBills.spent };
  }

  get #amounts(): readonly (readonly [string, number])[] {
    const { version, taken } = this;
    if (this.#has?.version !== version)
      this.#has = { version, amounts: [...taken].filter(([resource]) => !namesFlavor(resource)) };
    return this.#has.amounts;
  }

  #addUse(amounts: readonly (readonly [string, number])[], from: number, to: number): void {
    const at = Math.max(this.#at, to);
    const left = this.#fade(at - this.#at);
    const seconds =
      (this.#fade(at - to) * (1 - this.#fade(to - from)) * this.#halfLifeMs) / Math.LN2 / SECOND;
    for (const [resource, used] of this.#used) this.#used.set(resource, used * left);
    for (const [resource, amount] of amounts)
      this.#used.set(resource, (this.#used.get(resource) ?? 0) + amount * seconds);
    this.#at = at;
    this.#score = undefined;
  }

  #fade(ms: number): number {
    return 2 ** (-Math.max(0, ms) / this.#halfLifeMs);
  }
}
