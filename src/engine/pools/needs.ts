import { poolRole } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import type { Labels } from "../../core/model/labels.ts";
import { labelOf } from "../../core/model/labels.ts";
import type { Wait } from "../../core/model/reasons.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Lifetime, Role } from "../../core/model/specs.ts";
import { lifetimeOf } from "../../core/model/specs.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { poolOfTasks } from "../group/tasks.ts";
import type { Terms } from "../group/terms.ts";
import type { Lease } from "./leases.ts";
import type { Pool } from "./pool.ts";
import { BACKEND } from "./pool.ts";
import type { Pools } from "./pools.ts";

/** A member, or a placeholder for one. */
type User = Pick<Member, "pod">;

/** Units by pool type: what the gang asks for once, and what each of these members adds. */
export function unitsOf(group: Group, { pools }: Terms, members: readonly User[]): Amounts {
  const once = [pools?.once ?? {}, group.facts.standby?.units ?? {}];
  return sumAmounts([...once, ...members.map((member) => addedBy(group, member))]);
}

/** What a producer requests counts once, though every pod of its template says it. */
function addedBy({ facts: { standby } }: Group, { pod }: User): Amounts {
  const each = pod.marks.pools?.each ?? {};
  if (!standby) return each;
  return Object.fromEntries(Object.entries(each).filter(([type]) => !Object.hasOwn(standby.units, type)));
}

/** Works out what a group still has to ask of pools, for one batch of its waiting members after another. */
export class PoolNeeds {
  readonly #pools: Pools;
  readonly #group: Group;
  readonly #leases: readonly Lease[];
  readonly #required: Labels;
  /** By type: units that are leased beyond what the placed pods need. Negative where they lack some. */
  readonly #spare = new Map<string, number>();

  constructor(pools: Pools, leases: readonly Lease[], group: Group, terms: Terms) {
    this.#pools = pools;
    this.#group = group;
    this.#leases = leases;
    this.#required = terms.pools?.require ?? {};
    // A pod that is stopping still has its licence.
    const users = leases.length > 0 ? group.where(({ placement }) => placement !== undefined) : [];
    for (const [type, units] of Object.entries(unitsOf(group, terms, users))) this.#add(type, -units);
    for (const { pool, terms } of leases) this.#add(pool.spec.type, terms.count);
  }

  /** The gang is short of units before any more members have taken theirs, as when a lease has been lost. */
  get lacking(): boolean {
    return [...this.#spare.values()].some((spare) => spare < 0);
  }

  /** A role for each type of which these members need more than is spare, or why no pool will ever do. */
  take(members: readonly User[]): Role[] | Wait {
    for (const member of members) {
      for (const [type, units] of Object.entries(addedBy(this.#group, member))) this.#add(type, -units);
    }
    const units = Object.fromEntries(Array.from(this.#spare, ([type, spare]) => [type, -spare]));
    const lifetime = lifetimeOf(members.map(({ pod }) => pod));
    for (const [type, spare] of this.#spare) this.#spare.set(type, Math.max(0, spare));
    const pinned = this.#pools.get(poolOfTasks(this.#group) ?? "");
    return poolRoles(this.#pools, {
      units,
      required: this.#required,
      lifetime,
      leases: this.#leases,
      pinned,
    });
  }

  #add(type: string, units: number): void {
    this.#spare.set(type, (this.#spare.get(type) ?? 0) + units);
  }
}

interface PoolNeed {
  /** By type. A type of which none are wanted is still checked. */
  readonly units: Amounts;
  readonly required: Labels;
  readonly lifetime: Lifetime;
  readonly leases: readonly Lease[];
  /** No other pool of this one's type will do. */
  readonly pinned?: Pool;
}

/** A role for each type that is wanted, or why no pool will ever do. */
export function poolRoles(
  pools: Pools,
  { units, required, lifetime, leases, pinned }: PoolNeed,
): Role[] | Wait {
  // A gang may want a QPU from one vendor and also a licence, which has no vendor.
  const bears = (type: string, [attribute, value]: [string, string]): boolean =>
    pools
      .ofType(type)
      .map(({ labels }) => labelOf(labels, attribute))
      .some((own) => (attribute === BACKEND ? own === value : own !== undefined));
  const types = Object.keys(units).sort();
  const unknown = types.find((type) => pools.ofType(type).length === 0);
  if (unknown) return waitFor("NoSuchPool", `No pool has the type ${unknown}.`);
  const unmet = Object.entries(required).find(
    (entry) => types.length > 0 && !types.some((type) => bears(type, entry)),
  );
  if (unmet) return waitFor("NoSuchPool", `No pool of type ${types.join(" or ")} has ${unmet.join("=")}.`);

  const roles: Role[] = [];
  for (const type of types) {
    const count = units[type] ?? 0;
    if (count <= 0) continue;
    // Further pods draw on the pool that the gang already has.
    const held = [...leases.map(({ pool }) => pool), pinned].find((pool) => pool?.spec.type === type);
    const attributes = held
      ? { [BACKEND]: held.spec.name }
      : Object.fromEntries(Object.entries(required).filter((entry) => bears(type, entry)));
    const never = whyNever(pools, type, count, attributes);
    if (never) return waitFor("NoSuchPool", never);
    roles.push(poolRole(type, count, attributes, lifetime));
  }
  return roles;
}

function whyNever(pools: Pools, type: string, units: number, required: Labels): string | undefined {
  const wanted = Object.entries(required);
  const fitting = pools
    .ofType(type)
    .filter(({ labels }) => wanted.every(([key, value]) => labelOf(labels, key) === value));
  if (fitting.length === 0)
    return `No pool of type ${type} has ${wanted.map((entry) => entry.join("=")).join(" and ")}.`;
  const most = Math.max(
    ...fitting.map(({ spec: { source, headroom } }) =>
      source.kind === "fixed" ? source.capacity - headroom : Infinity,
    ),
  );
  return units > most
    ? `It needs ${units} of ${type} from one pool, and the largest has ${most}.`
    : undefined;
}
