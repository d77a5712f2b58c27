import { type Amounts, sumAmounts } from "../../core/amounts.ts";
import { poolRole } from "../../core/demand.ts";
import { type Labels, labelOf } from "../../core/labels.ts";
import type { Role } from "../../core/model.ts";
import { type Wait, waitFor } from "../../core/reasons.ts";
import type { ClusterPod } from "../cluster.ts";
import type { Group, Member } from "../group.ts";
import type { Terms } from "../terms.ts";
import { BACKEND } from "./pool.ts";
import type { Pools } from "./pools.ts";

/** Units by pool type: what the gang asks for once, and what each of these pods adds. */
export function unitsOf(group: Group, { pools }: Terms, pods: readonly Partial<ClusterPod>[]): Amounts {
  return sumAmounts([
    pools?.once ?? {},
    group.standby?.units ?? {},
    ...pods.map((pod) => addedBy(group, pod)),
  ]);
}

/** What a producer requests counts once, though every pod of its template says it. */
function addedBy({ standby }: Group, { marks }: Partial<ClusterPod>): Amounts {
  const each = marks?.pools?.each ?? {};
  if (!standby) return each;
  return Object.fromEntries(Object.entries(each).filter(([type]) => !Object.hasOwn(standby.units, type)));
}

/** Works out what a group still has to ask of pools, for one set of its waiting members after another. */
export class Wants {
  readonly #pools: Pools;
  readonly #group: Group;
  readonly #required: Labels;
  /** By type: units that are leased beyond what the placed pods need. Negative where they lack some. */
  readonly #spare = new Map<string, number>();

  constructor(pools: Pools, group: Group, terms: Terms) {
    this.#pools = pools;
    this.#group = group;
    this.#required = terms.pools?.require ?? {};
    if (!terms.pools) return;
    // Not the members but their room, since a pod that is stopping still has its licence.
    const placed = [...(group.owner?.bookings ?? [])].filter(({ kind }) => kind === "allocation");
    const pods = placed.map(({ pod }) => pod as Partial<ClusterPod>);
    for (const [type, units] of Object.entries(unitsOf(group, terms, pods))) this.#add(type, -units);
    for (const { pool, count } of group.leases) this.#add(pool.spec.type, count);
  }

  /** A role for each type of which these members need more than is spare, or why no pool will ever do. */
  take(members: readonly Member[]): Role[] | Wait {
    for (const { pod } of members) {
      for (const [type, units] of Object.entries(addedBy(this.#group, pod))) this.#add(type, -units);
    }
    const types = [...this.#spare.keys()].sort();
    const unknown = types.find((type) => this.#pools.ofType(type).length === 0);
    if (unknown) return waitFor("NoSuchPool", `No pool has the type ${unknown}.`);
    const unmet = Object.entries(this.#required).find(
      (entry) => types.length > 0 && !types.some((type) => this.#bears(type, entry)),
    );
    if (unmet) return waitFor("NoSuchPool", `No pool of type ${types.join(" or ")} has ${unmet.join("=")}.`);

    const perpetual = members.some(({ pod }) => pod.role.perpetual);
    const roles: Role[] = [];
    for (const type of types) {
      const units = -this.#spare.get(type)!;
      if (units <= 0) continue;
      this.#spare.set(type, 0);
      const required = this.#requiredOf(type);
      const never = this.#whyNever(type, units, required);
      if (never) return waitFor("NoSuchPool", never);
      roles.push(poolRole(type, units, required, perpetual));
    }
    return roles;
  }

  #add(type: string, units: number): void {
    this.#spare.set(type, (this.#spare.get(type) ?? 0) + units);
  }

  /** A gang may want a QPU from one vendor and also a licence, which has no vendor. */
  #bears(type: string, [attribute, value]: [string, string]): boolean {
    const values = this.#pools.ofType(type).map(({ labels }) => labelOf(labels, attribute));
    return values.some((own) => (attribute === BACKEND ? own === value : own !== undefined));
  }

  /** Further pods draw on the pool that the gang already has. */
  #requiredOf(type: string): Labels {
    const held = this.#group.leases.find(({ pool }) => pool.spec.type === type);
    if (held) return { [BACKEND]: held.pool.spec.name };
    return Object.fromEntries(Object.entries(this.#required).filter((entry) => this.#bears(type, entry)));
  }

  #whyNever(type: string, units: number, required: Labels): string | undefined {
    const wanted = Object.entries(required);
    const fitting = this.#pools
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
}
