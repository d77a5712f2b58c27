import { ensure, sum } from "../base/collections.ts";
import { isDevice } from "../model/amounts.ts";
import type { Role } from "../model/specs.ts";
import { deviceKeyOf } from "./device-needs.ts";
import type { ResourceGraph } from "./graph.ts";

/** On a production trace, twice as many packed no better. */
const MOST_USUAL = 16;

export interface Usual {
  readonly role: Role;
  /** Its part of the usual pods, from 0 to 1. */
  readonly weight: number;
}

interface Waiting {
  readonly roles: readonly { readonly role: Role; readonly pods: readonly unknown[] }[];
}

interface Kind {
  readonly key: string;
  /** The same for kinds that differ only a little in cores, memory and the like. */
  readonly family: string;
}

interface Tally extends Kind {
  readonly role: Role;
  pods: number;
}

/**
 * The kinds of pod with devices that run or wait the most. It remembers nothing of those that have gone, so a restart
 * does not change it. It counts nothing until it is first asked.
 */
export class Mix {
  readonly #graph: ResourceGraph;
  readonly #kinds = new WeakMap<Role, Kind | null>();
  #line: () => readonly Waiting[] = () => [];
  #tallies: Map<string, Tally> | undefined;
  #usual: readonly Usual[] | undefined;

  constructor(graph: ResourceGraph) {
    this.#graph = graph;
  }

  /** Says where the waiting work is. Every change to that must be told to `countWaiting`. */
  follow(line: () => readonly Waiting[]): void {
    this.#line = line;
  }

  countWaiting(demands: readonly Waiting[], sign: 1 | -1): void {
    for (const { roles } of this.#tallies ? demands : [])
      for (const { role, pods } of roles) this.count(role, sign * pods.length);
  }

  count(role: Role, pods: number): void {
    const kind = this.#tallies && ensure(this.#kinds, role, () => kindOf(role));
    if (!this.#tallies || !kind) return;
    const tally = ensure(this.#tallies, kind.key, () => ({ ...kind, role, pods: 0 }));
    tally.pods += pods;
    if (tally.pods === 0) this.#tallies.delete(kind.key);
    this.#usual = undefined;
  }

  get usual(): readonly Usual[] {
    this.#usual ??= usualOf((this.#tallies ?? this.#begin()).values());
    return this.#usual;
  }

  #begin(): Map<string, Tally> {
    this.#tallies = new Map();
    for (const { bookings } of this.#graph.nodes)
      for (const { kind, pod } of bookings) if (kind === "allocation") this.count(pod.role, 1);
    this.countWaiting(this.#line(), 1);
    return this.#tallies;
  }
}

function kindOf(role: Role): Kind | null {
  const devices = deviceKeyOf(role);
  if (devices === undefined) return null;
  const amounts = Object.entries(role.requests).filter(([name]) => !isDevice(name));
  const sizes = amounts.map(([name, amount]) => [name, Math.round(2 * Math.log2(amount))]);
  const common = devices + role.nodeRulesKey;
  return { key: `${common}${amounts}`, family: `${common}${sizes}` };
}

/** A family's commonest kind stands for all of it. */
function usualOf(tallies: Iterable<Tally>): Usual[] {
  const families = new Map<string, { head: Tally; pods: number }>();
  for (const tally of tallies) {
    const family = ensure(families, tally.family, () => ({ head: tally, pods: 0 }));
    family.pods += tally.pods;
    if (commonestFirst(tally, family.head) < 0) family.head = tally;
  }
  const usual = [...families.values()]
    .sort((a, b) => b.pods - a.pods || commonestFirst(a.head, b.head))
    .slice(0, MOST_USUAL);
  const total = sum(usual, ({ pods }) => pods);
  return usual.map(({ head, pods }) => ({ role: head.role, weight: pods / total }));
}

function commonestFirst(a: Tally, b: Tally): number {
  return b.pods - a.pods || (a.key < b.key ? -1 : 1);
}
