import { ensure, groupBy, sum } from "../base/collections.ts";
import type { Pod, Role } from "../model/specs.ts";
import { lotsOf, type Slice } from "../slices/slices.ts";
import type { Node } from "../timeline/booking.ts";
import type { Part } from "./draft.ts";

/** At most how many of a part's pods its nodes can take. */
export type Measure = (part: Part) => number;

/** A gang's nodes, or those of them that are in one domain. It is divided only as far as it is asked about. */
export class Area {
  /** By role, the largest first. */
  readonly #whole: ReadonlyMap<string, { readonly part: Part; readonly order: number }>;
  readonly #nodesOf: (roleKey: string) => readonly Node[];
  /** By label, then role, then domain. */
  readonly #divisions = new Map<string, Map<string, Map<string | undefined, Node[]>>>();
  readonly #insides = new Map<string, Area>();

  constructor(of: readonly Part[] | Area, nodesOf?: (roleKey: string) => readonly Node[]) {
    this.#whole =
      of instanceof Area
        ? of.#whole
        : new Map(of.map((part, order) => [part.pods[0]?.role.key ?? "", { part, order }]));
    this.#nodesOf = nodesOf ?? ((roleKey) => this.#whole.get(roleKey)?.part.nodes ?? []);
  }

  /** Some of the gang's pods, confined to the area. The largest role comes first. */
  partsOf(pods: readonly Pod[]): Part[] {
    return [...groupBy(pods, ({ role }) => role.key).values()]
      .sort(([a], [b]) => this.orderOf(a.role) - this.orderOf(b.role))
      .flatMap((alike) => this.#partOf(alike[0].role, alike) ?? []);
  }

  orderOf({ key }: Role): number {
    return this.#whole.get(key)?.order ?? 0;
  }

  /** The least of its nodes' ranks, which breaks ties. */
  rankOf({ key }: Role): number {
    return this.#nodesOf(key).reduce((least, { rank }) => Math.min(least, rank), Infinity);
  }

  room(role: Role, measure: Measure): number {
    const part = this.#partOf(role);
    return part ? measure(part) : 0;
  }

  /** The domains inside it that a slice might take. */
  domainsFor({ key, domain, pods: [{ role }] }: Slice): Area[] {
    const values = domain === undefined ? [...this.#divided(key, role.key).keys()] : [domain];
    return values.flatMap((value) => (value === undefined ? [] : this.#inside(key, value)));
  }

  /** At most how many slices of that shape the area takes, if it is all one domain. */
  takes({ roles, inner }: Slice, measure: Measure): number {
    let most = Infinity;
    for (const { role, count } of roles) most = Math.min(most, Math.floor(this.room(role, measure) / count));
    for (const lot of most > 0 ? lotsOf(inner) : [])
      most = Math.min(most, Math.floor(this.capacity(lot[0], measure) / lot.length));
    return most;
  }

  /** At most how many slices of that shape its domains take between them. */
  capacity(slice: Slice, measure: Measure): number {
    return sum(this.domainsFor(slice), (domain) => domain.takes(slice, measure));
  }

  #partOf({ key }: Role, pods?: readonly Pod[]): Part | undefined {
    const part = this.#whole.get(key)?.part;
    return part && { census: part.census, pods: pods ?? part.pods, nodes: this.#nodesOf(key) };
  }

  #inside(key: string, value: string): Area {
    const nodesOf = (roleKey: string): readonly Node[] => this.#divided(key, roleKey).get(value) ?? [];
    return ensure(this.#insides, `${key}=${value}`, () => new Area(this, nodesOf));
  }

  #divided(key: string, roleKey: string): Map<string | undefined, Node[]> {
    const byRole = ensure(this.#divisions, key, () => new Map());
    return ensure(byRole, roleKey, () => groupBy(this.#nodesOf(roleKey), (node) => node.domain(key)));
  }
}
