import { MINUTE } from "../../core/base/duration.ts";
import type { Demand } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { isDevice, sumAmounts } from "../../core/model/amounts.ts";
import { byFairShare, entitledFirst } from "../../core/queue/fair-share.ts";
import type { Account } from "../../core/quota/account.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Journal } from "../effects/journal.ts";
import type { UsageRecord } from "../ports/records.ts";
import type { Sharing, TenantSpec } from "../ports/settings.ts";
import type { TenantView } from "../ports/view.ts";
import { Tenant } from "./tenant.ts";

/** A restart forgets at most this much of what was used by work that ended while Berth was away. */
const SAVE_MS = MINUTE;

/** Who shares the cluster. Unless sharing is configured, nobody has an account and the line is the order. */
export class Tenants {
  readonly #sharing: Sharing | undefined;
  readonly #graph: ResourceGraph;
  readonly #journal: Journal;
  readonly #stored: ReadonlyMap<string, UsageRecord>;
  readonly #byNamespace = new Map<string, Tenant>();
  readonly #byName = new Map<string, Tenant>();
  /** What each had when its use was last stored. */
  readonly #saved = new Map<Tenant, ReadonlyMap<string, number>>();
  readonly #anyAssured: boolean;
  #accruedAt: number | undefined;
  #savedAt = -Infinity;

  constructor(
    sharing: Sharing | undefined,
    stored: readonly UsageRecord[],
    graph: ResourceGraph,
    journal: Journal,
  ) {
    this.#sharing = sharing;
    this.#graph = graph;
    this.#journal = journal;
    this.#stored = new Map(stored.map((record) => [record.tenant, record]));
    this.#anyAssured = false;
    if (!sharing) return;
    const specs = sharing.tenants;
    // A tenant that is guaranteed cores must not get another's guaranteed GPUs along with them.
    const devices = specs.flatMap(({ guaranteed }) => Object.keys(guaranteed).filter(isDevice));
    const none = Object.fromEntries(devices.map((device) => [device, 0]));
    for (const spec of specs) {
      const assured = Object.keys(spec.guaranteed).length > 0;
      const guaranteed = assured ? { ...none, ...spec.guaranteed } : spec.guaranteed;
      this.#enrol(this.#make({ ...spec, guaranteed }, sharing));
    }
    this.#anyAssured = [...this.#byName.values()].some(({ assured }) => assured);
  }

  /** A namespace that is not listed is a tenant by itself. */
  of(namespace: string): Tenant | undefined {
    const known = this.#byNamespace.get(namespace);
    const tenant = known ?? this.supposed(namespace);
    if (tenant && !known) this.#enrol(tenant);
    return tenant;
  }

  /** For a question, which must change nothing: a namespace that has no tenant yet gets one that is not kept. */
  supposed(namespace: string): Tenant | undefined {
    const sharing = this.#sharing;
    const known = this.#byNamespace.get(namespace);
    if (known || !sharing) return known;
    const name = this.#byName.has(namespace) ? `namespace/${namespace}` : namespace;
    return this.#make({ name, namespaces: [namespace], weight: 1, guaranteed: {}, limit: {} }, sharing);
  }

  /** The order in which a pass takes the line. */
  order<D extends Demand>(line: readonly D[], now: number): Iterable<D> {
    return this.#order(line, (some) =>
      byFairShare(some, (account) => (account as Tenant).score(this.#graph, now)),
    );
  }

  /** The order in which the demands would start, if there were room for each in its turn. */
  *expectedOrder<D extends Demand>(line: readonly D[], now: number): Generator<D, undefined> {
    const started = new Map<Account | undefined, Amounts>();
    const score = (account: Account): number =>
      (account as Tenant).score(this.#graph, now, started.get(account));
    for (const demand of this.#order(line, (some) => byFairShare(some, score, () => true))) {
      const { account } = demand.spec.owner;
      if (this.#sharing?.fair) started.set(account, sumAmounts([started.get(account) ?? {}, demand.amounts]));
      yield demand;
    }
  }

  #order<D extends Demand>(line: readonly D[], fairly: (some: readonly D[]) => Iterable<D>): Iterable<D> {
    const order = (some: readonly D[]): Iterable<D> => (this.#sharing?.fair ? fairly(some) : some);
    return this.#anyAssured ? entitledFirst(line, order) : order(line);
  }

  /** Whether that order would put a demand of the line ahead of one that joined now. */
  precedes(other: Demand, { entitled, spec: { owner } }: Demand, now: number): boolean {
    const { priority, sequence, account } = other.spec.owner;
    if (other.entitled !== entitled) return other.entitled;
    if (priority !== owner.priority) return priority > owner.priority;
    if (!this.#sharing?.fair || entitled || sequence < 0 || other.verdict?.type !== "wait") return true;
    return (account as Tenant).score(this.#graph, now) <= (owner.account as Tenant).score(this.#graph, now);
  }

  /** Charges each for what it has had since the last cycle, or after a restart since it was last stored. */
  accrue(now: number): void {
    if (!this.#sharing || this.#accruedAt === now) return;
    for (const [name, tenant] of this.#byName)
      if (tenant.taken.size > 0) tenant.accrue(this.#accruedAt ?? this.#stored.get(name)?.at ?? now, now);
    this.#accruedAt = now;
  }

  /** Stores a tenant's use whenever what it has changes, so that a restart can carry on from there, and once a minute. */
  save(now: number): void {
    if (!this.#sharing) return;
    const due = now >= this.#savedAt + SAVE_MS;
    if (due) this.#savedAt = now;
    for (const tenant of this.#byName.values()) {
      const [{ taken }, saved] = [tenant, this.#saved.get(tenant)];
      let changed = taken.size !== (saved?.size ?? 0) || (due && taken.size > 0);
      for (const [resource, amount] of taken) changed ||= saved?.get(resource) !== amount;
      if (!changed) continue;
      this.#saved.set(tenant, new Map(taken));
      tenant.accrue(now, now);
      this.#journal.usage.put(tenant.spec.name, tenant.record());
    }
  }

  views(now: number): TenantView[] {
    const tenants = [...this.#byName.values()];
    const uses = tenants.map((tenant) => tenant.dominantUse(this.#graph, now));
    const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0) || Infinity;
    const [allUse, allWeight] = [sum(uses), sum(tenants.map(({ spec }) => spec.weight))];
    const listed = new Map(this.#sharing?.tenants.map((spec) => [spec.name, spec]));
    return tenants.map(({ spec, taken }, i) => ({
      ...(listed.get(spec.name) ?? spec),
      listed: listed.has(spec.name),
      inUse: Object.fromEntries(taken),
      share: spec.weight / allWeight,
      usage: (uses[i] ?? 0) / allUse,
    }));
  }

  #make(spec: TenantSpec, { halfLifeMs }: Sharing): Tenant {
    return new Tenant(spec, halfLifeMs, this.#stored.get(spec.name));
  }

  #enrol(tenant: Tenant): void {
    this.#byName.set(tenant.spec.name, tenant);
    for (const namespace of tenant.spec.namespaces) this.#byNamespace.set(namespace, tenant);
  }
}
