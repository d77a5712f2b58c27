import { groupBy } from "../base/collections.ts";
import type { Node } from "./booking.ts";
import type { ResourceGraph } from "./graph.ts";

/** How a topology label divides some machines. */
export interface Division {
  readonly domains: number;
  /** No two of them share a domain, as with the host name. */
  readonly perNode: boolean;
  /** Each of them has the label. */
  readonly complete: boolean;
}

export function divide(machines: readonly Node[], key: string): Division {
  const values = machines.flatMap((node) => node.domain(key) ?? []);
  const domains = new Set(values).size;
  return { domains, perNode: domains === values.length, complete: values.length === machines.length };
}

/** Of the whole cluster. */
export function divisionBy(graph: ResourceGraph, key: string): Division {
  return graph.derived(key, () =>
    divide(
      graph.nodes.filter(({ spec }) => spec && !spec.pool),
      key,
    ),
  );
}

function nodesByDomain(graph: ResourceGraph, key: string): ReadonlyMap<string | undefined, readonly Node[]> {
  return graph.derived(`nodes by ${key}`, () => groupBy(graph.nodes, (node) => node.domain(key)));
}

export function nodesIn(graph: ResourceGraph, key: string, values: Iterable<string>): Node[] {
  const byValue = nodesByDomain(graph, key);
  return [...values].flatMap((value) => byValue.get(value) ?? []);
}

/** The same as slots, which a census can sum without a look at the nodes. The domains are in the order of their first nodes' names. */
export function slotsByDomain(graph: ResourceGraph, key: string): readonly (readonly [string, Int32Array])[] {
  return graph.derived(`slots by ${key}`, () =>
    [
      ...groupBy(
        graph.nodes.toSorted((a, b) => a.rank - b.rank),
        (node) => node.domain(key),
      ),
    ].flatMap(([value, nodes]) =>
      value === undefined ? [] : [[value, Int32Array.from(nodes, ({ slot }) => slot)] as const],
    ),
  );
}
