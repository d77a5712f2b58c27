import { ensure } from "../base/collections.ts";
import type { Pod, Repulsion } from "../model/specs.ts";
import type { Booking } from "../timeline/booking.ts";
import { type Repeller, selects, termKey } from "../timeline/neighbours.ts";
import { classAmong, DomainCount, type RuleMaker } from "./rule.ts";

/** A term works both ways: pods that state it keep from those it selects, and those keep from them. */
interface Sides {
  readonly term: Repulsion;
  readonly stating: DomainCount;
  readonly selected: DomainCount;
}

/** Required anti-affinity, and the preferences for or against other pods. */
export const antiAffinity: RuleMaker = ({ pods, view, timeline: { neighbours, graph } }) => {
  const byTerm = new Map<string, Sides>();
  const sidesOf = (term: Repulsion): Sides =>
    ensure(byTerm, termKey(term), () => ({
      term,
      stating: new DomainCount(term.topologyKey, graph),
      selected: new DomainCount(term.topologyKey, graph),
    }));
  const tally = (term: Repulsion, count: DomainCount, bookings: Iterable<Booking>): void => {
    for (const booking of bookings) {
      if (term.weight === "required" ? view.meets(booking) : view.finds(booking)) count.add(booking.node, 1);
    }
  };

  const byRole = new Map<string, Sides[]>();
  const stated = ({ role }: Pod): Sides[] =>
    ensure(byRole, role.key, () => (role.podRules?.repel ?? []).map(sidesOf));
  for (const { term, selected } of new Set(pods.flatMap(stated)))
    tally(term, selected, neighbours.selected(term));
  for (const { term, bookings } of new Set<Repeller>(pods.flatMap((pod) => neighbours.repellersOf(pod)))) {
    tally(term, sidesOf(term).stating, bookings);
  }
  if (byTerm.size === 0) return undefined;

  const all = [...byTerm.values()];
  const counts = all.flatMap(({ stating, selected }) => [stating, selected]);
  const selecting = (pod: Pod): Sides[] => all.filter(({ term }) => selects(term, pod));
  return {
    name: "anti-affinity",
    classOf: (node) => classAmong(counts, node),
    judge(pod) {
      const forces = [
        ...stated(pod).map(({ term, selected }) => ({ weight: term.weight, from: selected })),
        ...selecting(pod).map(({ term, stating }) => ({ weight: term.weight, from: stating })),
      ];
      return (node) => {
        let cost = 0;
        for (const { weight, from } of forces) {
          const near = from.near(node);
          if (near > 0) cost += weight === "required" ? Infinity : weight * near;
        }
        return cost;
      };
    },
    count({ pod, node }, sign) {
      for (const { stating } of stated(pod)) stating.add(node, sign);
      for (const { selected } of selecting(pod)) selected.add(node, sign);
    },
    outline() {
      const required = all.filter(({ term }) => term.weight === "required");
      return {
        trait: (pod) => required.map(({ term }) => selects(term, pod)),
        caps: required.map((sides) => ({
          covers: (pod) => stated(pod).includes(sides) && selects(sides.term, pod),
          domain: (node) => node.domain(sides.term.topologyKey),
          most: () => 1,
        })),
      };
    },
  };
};
