import { groupBy, sum } from "../base/collections.ts";
import type { Pod, PodTerm, Repulsion, Role, Spread } from "../model/specs.ts";
import type { Tally } from "../slices/tallies.ts";
import type { Node } from "../timeline/booking.ts";
import { divisionBy } from "../timeline/division.ts";
import { selects } from "../timeline/neighbours.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { coverageOf } from "./spread.ts";

export interface RuleTally extends Tally {
  readonly rule: string;
}

/**
 * What a role's rules about its own pods ask of the domains, as counts. A search for a later start then passes over the
 * times at which there is room enough, but in too few domains.
 * @param gang all pods that are placed with those of the role
 */
export function ruleTalliesOf(
  role: Role,
  own: readonly Pod[],
  gang: readonly Pod[],
  timeline: Timeline,
): RuleTally[] {
  const { repel = [], spread = [] } = role.podRules ?? {};
  const isOwn = (term: PodTerm): boolean => own.every((pod) => selects(term, pod));
  const upTo = (term: Repulsion | Spread, most: number, wanted = own.length): RuleTally => ({
    rule: "weight" in term ? "anti-affinity" : "spread",
    roleKey: role.key,
    key: term.topologyKey,
    wanted,
    worth: (_, room) => Math.min(room, most),
  });

  const evenly = (constraint: Spread): RuleTally[] => {
    const { maxSkew, minDomains } = constraint;
    const { domains } = coverageOf(constraint, role, timeline.graph);
    if (domains < minDomains) return [upTo(constraint, maxSkew)];
    const others = sum(gang, (pod) => Number(selects(constraint, pod))) - own.length;
    const slack = (domains - 1) * maxSkew;
    const most = Math.floor((own.length + others + slack) / domains);
    const least = Math.ceil((own.length - slack) / domains);
    return [
      upTo(constraint, most),
      ...(least > 0 ? [upTo(constraint, least, domains * least - others)] : []),
    ];
  };
  // Pods that are there already could make up for a domain that has no room.
  const isAlone = (term: PodTerm): boolean =>
    term.selector.length > 0 && timeline.neighbours.selected(term).length === 0;

  return [
    ...repel
      .filter((term) => term.weight === "required" && isOwn(term))
      .filter(({ topologyKey }) => divisionBy(timeline.graph, topologyKey).complete)
      .map((term) => upTo(term, 1)),
    ...spread.filter((term) => term.required && isOwn(term) && isAlone(term)).flatMap(evenly),
  ];
}

export function isReached(
  { key, wanted, worth }: Tally,
  nodes: readonly Node[],
  roomOn: (node: Node) => number,
): boolean {
  const domains = groupBy(nodes, (node) => node.domain(key));
  return (
    sum(domains, ([domain, some]) => (domain === undefined ? 0 : worth(domain, sum(some, roomOn)))) >= wanted
  );
}
