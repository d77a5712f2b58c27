import { ensure, groupBy } from "../base/collections.ts";
import { NO_FLAVOR } from "../model/flavors.ts";
import { addTo } from "../quota/charge.ts";
import type { Tally } from "../slices/tallies.ts";
import type { Node } from "../timeline/booking.ts";
import type { Demand } from "./demand.ts";

/** Sums the room of nodes by domain, and knows whether any domain has enough for a demand. */
export class DomainTotals {
  readonly #demand: Demand;
  readonly #byFlavor: boolean;
  /** By role, and then by tally: what a required domain must have. */
  readonly #wanted: readonly number[];
  /** By required domain, and then as `#wanted`. With no required level the cluster is one domain. */
  readonly #totals = new Map<string, number[]>();
  /** By role: its tallies, each with its place in the totals and the room in each of its domains. */
  readonly #tallies: readonly (readonly { tally: Tally; column: number; rooms: Map<string, number> }[])[];
  /** How many domains have room for every role, by flavor. */
  readonly #holders = new Map<string, number>();
  /** By role, for the roles that want a pool, which is in no domain. */
  readonly #poolTotals: number[];

  /**
   * @param wanted by role, how many pods must have room
   * @param byFlavor the gang keeps to one flavor
   */
  constructor(demand: Demand, wanted: readonly number[], tallies: readonly Tally[], byFlavor: boolean) {
    const columns = groupBy(
      tallies.map((tally, i) => ({ tally, column: wanted.length + i, rooms: new Map<string, number>() })),
      ({ tally }) => tally.roleKey,
    );
    this.#demand = demand;
    this.#byFlavor = byFlavor;
    this.#poolTotals = demand.spec.pools?.map(() => 0) ?? [];
    this.#tallies = columns.size > 0 ? demand.roles.map(({ role }) => columns.get(role.key) ?? []) : [];
    this.#wanted = [...wanted, ...tallies.map((tally) => tally.wanted)];
  }

  get suffice(): boolean {
    return this.#holders.size > 0 && !this.#poolTotals.includes(0);
  }

  /** Those that have a domain with enough. */
  get flavors(): string[] {
    return [...this.#holders.keys()];
  }

  /** The values of the required level whose domains have enough. */
  get domains(): Set<string> {
    return new Set(
      [...this.#totals].flatMap(([domain, totals]) =>
        this.#holds(totals) ? domain.slice(domain.indexOf("/") + 1) : [],
      ),
    );
  }

  /** The node has room for `gain` more pods of the role. */
  add(role: number, node: Node, gain: number): void {
    if (role < this.#poolTotals.length) {
      this.#poolTotals[role]! += gain;
      return;
    }
    const key = this.#demand.spec.topology.required;
    const required = key ? node.domain(key) : "";
    if (required === undefined) return;
    const flavor = this.#byFlavor ? node.flavor : NO_FLAVOR;
    const domain = flavor ? `${flavor}/${required}` : required;
    const totals = this.#totals.get(domain) ?? ensure(this.#totals, domain, () => this.#wanted.map(() => 0));
    const held = this.#holds(totals);
    totals[role]! += gain;
    if (this.#tallies.length > 0) this.#tally(role, node, gain, domain, totals);
    if (this.#holds(totals) !== held) addTo(this.#holders, flavor, held ? -1 : 1);
  }

  #tally(role: number, node: Node, gain: number, required: string, totals: number[]): void {
    for (const { tally, column, rooms } of this.#tallies[role] ?? []) {
      const domain = node.domain(tally.key);
      if (domain === undefined) continue;
      const key = required ? `${required} ${domain}` : domain;
      const before = rooms.get(key) ?? 0;
      rooms.set(key, before + gain);
      totals[column]! += tally.worth(domain, before + gain) - tally.worth(domain, before);
    }
  }

  #holds(totals: readonly number[]): boolean {
    const wanted = this.#wanted;
    for (let column = this.#poolTotals.length; column < wanted.length; column++) {
      if (totals[column]! < wanted[column]!) return false;
    }
    return true;
  }
}
