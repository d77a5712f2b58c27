import type { Pod, PodTerm } from "../model/specs.ts";
import type { Assignment } from "../timeline/booking.ts";
import { selects } from "../timeline/neighbours.ts";
import { allowIf, DomainCount, type RuleMaker } from "./rule.ts";

/** The pods that match all of one role's required affinity terms, counted for each term. */
class Company {
  readonly terms: readonly PodTerm[];
  readonly counts: readonly DomainCount[];

  constructor(terms: readonly PodTerm[]) {
    this.terms = terms;
    this.counts = terms.map((term) => new DomainCount(term.topologyKey));
  }

  includes(pod: Pod): boolean {
    return this.terms.every((term) => selects(term, pod));
  }

  count({ pod, node }: Assignment, sign: 1 | -1): void {
    if (this.includes(pod)) for (const count of this.counts) count.add(node, sign);
  }
}

export const affinity: RuleMaker = ({ pods, view, timeline }) => {
  const byRole = new Map<string, Company>();
  for (const { role } of pods) {
    const terms = role.podRules?.attract;
    if (!terms?.[0] || byRole.has(role.key)) continue;
    const company = new Company(terms);
    for (const booking of timeline.neighbours.selected(terms[0]))
      if (view.finds(booking)) company.count(booking, 1);
    byRole.set(role.key, company);
  }
  if (byRole.size === 0) return undefined;

  return {
    name: "affinity",
    judge(pod) {
      const company = byRole.get(pod.role.key);
      if (!company) return () => 0;
      const { terms, counts } = company;
      // Or a gang that is attracted to itself could never begin.
      const first = counts.every((count) => count.total === 0) && company.includes(pod);
      return first
        ? (node) => allowIf(terms.every((term) => node.domain(term.topologyKey) !== undefined))
        : (node) => allowIf(counts.every((count) => count.near(node) > 0));
    },
    count(assignment, sign) {
      for (const company of byRole.values()) company.count(assignment, sign);
    },
  };
};
