import { DAY, MINUTE } from "../../core/base/duration.ts";
import type { Demand } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import { byFairShare, entitledFirst } from "../../core/queue/fair-share.ts";
import type { Planner } from "../../core/queue/planner.ts";
import type { Sections } from "../../core/queue/sections.ts";
import type { Account } from "../../core/quota/account.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Journal } from "../effects/journal.ts";
import type { UsageRecord } from "../ports/records.ts";
import type { Sharing, TenantSpec } from "../ports/settings.ts";
import type { TenantView } from "../ports/view.ts";
import { Calendar } from "./hours.ts";
import { Tenant } from "./tenant.ts";
import { resolveTree } from "./tree.ts";
import { viewsOf } from "./views.ts";

/** A restart forgets at most this much of what was used by pods that vanished while Berth was away. */
const SAVE_MS = MINUTE;

interface Deadlines {
  deadlineOf(uid: string): number | undefined;
}

interface Parts {
  readonly timeline: Timeline;
  readonly planner: Planner;
  readonly allocations: Deadlines;
  readonly journal: Journal;
}

/** Who shares the cluster. Unless sharing is configured, nobody has an account and the line is the order. */
export class Tenants {
  readonly #sharing: Sharing | undefined;
  readonly #graph: ResourceGraph;
  readonly #planner: Planner;
  readonly #allocations: Deadlines;
  readonly #journal: Journal;
  readonly #calendar = new Calendar();
  readonly #stored: ReadonlyMap<string, UsageRecord>;
  readonly #byNamespace = new Map<string, Tenant>();
  /** Every account. Those of tenants go by their names. */
  readonly #byKey = new Map<string, Tenant>();
  /** The accounts whose use is to be stored in this cycle, whatever they have. */
  readonly #billed = new Set<Tenant>();
  /** What each had when its use was last stored. */
  readonly #saved = new Map<Tenant, { version: number; readonly taken: ReadonlyMap<string, number> }>();
  readonly #anyAssured: boolean;
  readonly #anyBudget: boolean;
  #accruedAt: number | undefined;
  #savedAt = -Infinity;

  constructor(
    sharing: Sharing | undefined,
    stored: readonly UsageRecord[],
    { timeline, planner, allocations, journal }: Parts,
  ) {
    this.#sharing = sharing;
    this.#graph = timeline.graph;
    this.#planner = planner;
    this.#allocations = allocations;
    this.#journal = journal;
    this.#stored = new Map(stored.map((record) => [record.tenant, record]));
    const specs = resolveTree(sharing?.tenants ?? []);
    const parents = new Set(specs.map(({ parent }) => parent));
    for (const spec of specs) {
      const tenant = this.#enrol(this.#make(spec));
      if (sharing?.fair && (spec.namespaces.length > 1 || parents.has(spec.name)))
        for (const namespace of spec.namespaces) this.#enrol(this.#makePart(tenant, namespace));
    }
    this.#anyAssured = [...this.#byKey.values()].some(({ assured }) => assured);
    this.#anyBudget = specs.some(({ budget }) => budget);
  }

  /** When a budget that has kept somebody waiting may next renew. */
  get dueAt(): number {
    return this.#calendar.dueAt;
  }

  /** A pass may take the line in another order than its own. */
  get takeTurns(): boolean {
    return this.#anyAssured || this.#sharing?.fair === true;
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
    const known = this.#byNamespace.get(namespace);
    if (known || !this.#sharing) return known;
    const name = this.#byKey.has(namespace) ? `namespace/${namespace}` : namespace;
    return this.#make({ name, namespaces: [namespace], weight: 1, guaranteed: {}, limit: {} });
  }

  /** Charges a namespace's tenant, and each of its ancestors, for having had some amounts. */
  bill(namespace: string, amounts: Amounts, from: number, to: number): void {
    const tenant = this.of(namespace)?.tenant as Tenant | undefined;
    if (!tenant) return;
    for (const bills of [tenant.ownBills, ...tenant.lineage.map(({ bills }) => bills)])
      bills.add(amounts, from, to, this.#calendar.starts);
    this.#billed.add(tenant);
    // Before the first cycle, this is work that ended while Berth was away.
    for (const account of this.#accruedAt === undefined ? (this.of(namespace)?.lineage ?? []) : [])
      account.accrueUnseen(amounts, Math.max(from, this.#stored.get(account.key)?.at ?? from), to);
  }

  /** The order in which a pass takes the line. */
  order<D extends Demand>(line: Sections<D>, now: number): Iterable<D> {
    if (!this.takeTurns) return line;
    return this.#order(line.toArray(), (some) =>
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
      for (const some of (this.#sharing?.fair && account?.path) || [])
        started.set(some, sumAmounts([started.get(some) ?? {}, demand.amounts]));
      yield demand;
    }
  }

  #order<D extends Demand>(line: readonly D[], fairly: (some: readonly D[]) => Iterable<D>): Iterable<D> {
    const order = (some: readonly D[]): Iterable<D> => (this.#sharing?.fair ? fairly(some) : some);
    return this.#anyAssured
      ? entitledFirst(line, (demand) => this.#planner.matcher.quotas.rights(demand), order)
      : order(line);
  }

  /** Whether that order would put a demand of the line ahead of one that joined now. */
  precedes(other: Demand, { entitled, spec: { owner } }: Demand, now: number): boolean {
    const { priority, sequence, account } = other.spec.owner;
    if (other.entitled !== entitled) return other.entitled;
    if (priority !== owner.priority) return priority > owner.priority;
    if (!this.#sharing?.fair || entitled || sequence < 0 || other.verdict?.type !== "wait") return true;
    const scoreAgainst = (own: Account | undefined, rival: Account | undefined): number =>
      (own as Tenant).lineage.findLast((some) => !rival?.path.includes(some))?.score(this.#graph, now) ?? 0;
    return scoreAgainst(account, owner.account) <= scoreAgainst(owner.account, account);
  }

  /** A new day may have renewed a budget. */
  advance(now: number): void {
    if (this.#calendar.advance(now) && this.#anyBudget) this.#planner.unsettle();
  }

  /** Charges each for what it has had since the last cycle, or after a restart since it was last stored. */
  accrue(now: number): void {
    if (!this.#sharing || this.#accruedAt === now) return;
    this.advance(now);
    for (const [name, tenant] of this.#byKey)
      if (tenant.taken.size > 0) tenant.accrue(this.#accruedAt ?? this.#stored.get(name)?.at ?? now, now);
    this.#accruedAt = now;
  }

  /** Stores a tenant's use whenever what it has changes, so that a restart can carry on from there, and once a minute. */
  save(now: number): void {
    if (!this.#sharing) return;
    const due = now >= this.#savedAt + SAVE_MS;
    if (due) this.#savedAt = now;
    for (const tenant of this.#byKey.values()) {
      const { taken, version } = tenant;
      if (!(this.#billed.delete(tenant) || (due && taken.size > 0) || this.#hasChanged(tenant))) continue;
      this.#saved.set(tenant, { version, taken: new Map(taken) });
      tenant.accrue(now, now);
      this.#journal.usage.put(tenant.key, tenant.record());
    }
  }

  views(now: number): TenantView[] {
    if (!this.#sharing) return [];
    const tenants = [...this.#byKey.values()].filter((account) => account.tenant === account);
    const bookings = this.#graph.nodes.flatMap((node) => [...node.bookings]);
    return viewsOf(tenants, this.#sharing.tenants, { graph: this.#graph, bookings, now });
  }

  #hasChanged(tenant: Tenant): boolean {
    const { taken, version } = tenant;
    const saved = this.#saved.get(tenant);
    if (!saved) return taken.size > 0;
    if (saved.version === version) return false;
    saved.version = version;
    return (
      taken.size !== saved.taken.size || [...taken].some(([name, amount]) => saved.taken.get(name) !== amount)
    );
  }

  #make(spec: TenantSpec, key = spec.name, parent = this.#byKey.get(spec.parent ?? "")): Tenant {
    return new Tenant(spec, {
      key,
      parent,
      part: key !== spec.name,
      halfLifeMs: this.#sharing?.halfLifeMs ?? DAY,
      stored: this.#stored.get(key),
      calendar: this.#calendar,
      deadlineOf: ({ pod }) => this.#allocations.deadlineOf(pod.uid),
    });
  }

  /** An account for one of a tenant's namespaces, which has the tenant's rules and none of its own. */
  #makePart(tenant: Tenant, namespace: string): Tenant {
    const spec = {
      ...tenant.spec,
      namespaces: [namespace],
      weight: 1,
      guaranteed: {},
      limit: {},
      budget: undefined,
    };
    return this.#make(spec, `${spec.name} ${namespace}`, tenant);
  }

  #enrol(tenant: Tenant): Tenant {
    this.#byKey.set(tenant.key, tenant);
    for (const namespace of tenant.spec.namespaces) this.#byNamespace.set(namespace, tenant);
    return tenant;
  }
}
