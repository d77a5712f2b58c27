import type { Effort } from "../packing/backtrack.ts";
import type { Slice } from "../slices/slices.ts";
import type { DemandSpec } from "./demand.ts";
import { cover, domainsOf, holders, within } from "./domains.ts";
import type { Draft, Part } from "./draft.ts";
import { placeGreedily } from "./greedy.ts";
import { Search } from "./search.ts";
import { fillSlices } from "./slice-fill.ts";

/** Places a whole gang in a draft, within the domains that its topology and its slices ask for. */
export class Arrangement {
  readonly #draft: Draft;
  readonly #search: Search;
  readonly #levels: readonly string[];
  readonly #spec: DemandSpec;
  readonly #slices: readonly Slice[];

  constructor(
    draft: Draft,
    levels: readonly string[],
    spec: DemandSpec,
    slices: readonly Slice[],
    budget?: Effort,
  ) {
    this.#spec = spec;
    this.#slices = slices;
    this.#draft = draft;
    this.#search = new Search(draft, budget);
    this.#levels = levels;
  }

  /** The search gave up somewhere, so a failure does not prove that there is no placement. */
  get undecided(): boolean {
    return this.#search.gaveUp;
  }

  place(parts: readonly Part[]): boolean {
    const { topology, beside = [] } = this.#spec;
    const { required, preferred } = topology;
    const nearby = (some: readonly Part[], key: string): Part[] => {
      const values = new Set(beside.map((node) => node.domain(key)));
      values.delete(undefined);
      return some.map((part) => ({
        ...part,
        nodes: part.nodes.filter((node) => values.has(node.domain(key))),
      }));
    };
    const inside = (some: readonly Part[]): boolean => {
      if (!preferred) return this.#compact(some, this.#below(required));
      return (beside.length > 0 && this.#anywhere(nearby(some, preferred))) || this.#fewest(some, preferred);
    };
    if (!required) return inside(parts);
    const known = beside.some((node) => node.domain(required) !== undefined);
    return this.#tightest(known ? nearby(parts, required) : parts, required, inside);
  }

  #tightest(parts: readonly Part[], key: string, place: (parts: readonly Part[]) => boolean): boolean {
    return holders(this.#draft, parts, key).some((domain) => place(within(parts, [domain])));
  }

  /** As few domains of `key` as can be, and those under one domain of a wider level where that costs nothing. */
  #fewest(parts: readonly Part[], key: string): boolean {
    const span = (some: readonly Part[]): number => cover(some, domainsOf(this.#draft, some, key)).length;
    const compact = (some: readonly Part[]): boolean => this.#compact(some, [key, ...this.#below(key)]);
    const least = span(parts);
    const wider = least > 1 ? this.#levels.slice(0, Math.max(0, this.#levels.indexOf(key))).reverse() : [];
    const asTight = (some: readonly Part[]): boolean => span(some) <= least && compact(some);
    return wider.some((level) => this.#tightest(parts, level, asTight)) || compact(parts);
  }

  /** Few domains at each of the levels in turn. */
  #compact(parts: readonly Part[], [key, ...below]: readonly string[]): boolean {
    if (key === undefined) return this.#anywhere(parts);
    if (this.#tightest(parts, key, (some) => this.#compact(some, below))) return true;
    const domains = domainsOf(this.#draft, parts, key);
    const chosen = cover(parts, domains);
    const spare = domains.filter((domain) => !chosen.includes(domain)).reverse();
    // Roles compete for nodes and rules refuse some, so the counts can promise too much.
    for (let extra = 0; extra < spare.length; extra = 2 * extra + 1) {
      if (this.#compact(within(parts, [...chosen, ...spare.slice(0, extra)]), below)) return true;
    }
    return this.#compact(parts, below);
  }

  #anywhere(parts: readonly Part[]): boolean {
    const slices = this.#slices;
    if (slices.length === 0) return this.#onOwnNodes(parts);
    const { topology, grows = false } = this.#spec;
    return (
      fillSlices(this.#draft, parts, slices, { fewest: topology.preferred !== undefined, grows }) ||
      this.#search.runSliced(parts, slices, (confined) => this.#onOwnNodes(confined))
    );
  }

  /** Each part on any of its nodes. */
  #onOwnNodes(parts: readonly Part[]): boolean {
    if (placeGreedily(this.#draft, parts)) return true;
    // The first pod of a gang that is attracted to itself may have picked a domain too small for the rest.
    const anchors = parts.flatMap(({ pods }) => pods[0]!.role.podRules?.attract ?? []);
    const greedily = (some: readonly Part[]): boolean => placeGreedily(this.#draft, some);
    for (const key of new Set(anchors.map((term) => term.topologyKey))) {
      if (this.#tightest(parts, key, greedily)) return true;
    }
    return this.#search.run(parts);
  }

  #below(key: string | undefined): readonly string[] {
    const level = key === undefined ? -1 : this.#levels.indexOf(key);
    return level < 0 ? [] : this.#levels.slice(level + 1);
  }
}
