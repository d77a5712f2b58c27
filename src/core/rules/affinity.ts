import { ensure } from "../base/collections.ts";
import type { Pod, PodTerm } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import { selects } from "../timeline/neighbours.ts";
import { allowIf, classAmong, DomainCount, type RuleMaker, type Scope, type Setting } from "./rule.ts";

/** The pods that match all of some required affinity terms, counted for each term. */
class Company {
  /** The gang's pods that are in it. */
  readonly members: readonly Pod[];
  readonly #terms: readonly PodTerm[];
  readonly #counts: readonly DomainCount[];
  /** How many of its pods are sure to be there. The others may have ended, and then a gang could begin elsewhere. */
  #sure = 0;
  #unplaced: number;

  constructor(terms: readonly PodTerm[], { pods, view, timeline }: Setting) {
    this.#terms = terms;
    this.#counts = terms.map((term) => new DomainCount(term.topologyKey, timeline.graph));
    this.members = pods.filter((pod) => this.includes(pod));
    this.#unplaced = this.members.length;
    for (const booking of terms[0] ? timeline.neighbours.selected(terms[0]) : []) {
      if (view.finds(booking) && this.includes(booking.pod)) this.#add(booking.node, 1, view.meets(booking));
    }
  }

  includes(pod: Pod): boolean {
    return this.#terms.every((term) => selects(term, pod));
  }

  count({ pod, node }: Assignment, sign: 1 | -1): void {
    if (!this.includes(pod)) return;
    this.#unplaced -= sign;
    this.#add(node, sign, true);
  }

  classOf(node: Node): string {
    return classAmong(this.#counts, node);
  }

  isNear(node: Node): boolean {
    return this.#counts.every((count) => count.near(node) > 0);
  }

  canReach(node: Node): boolean {
    return this.#terms.every(({ topologyKey }) => node.domain(topologyKey) !== undefined);
  }

  /** Where a pod that needs this company may go. One that is in it begins it, as in Kubernetes, and so never splits it. */
  allows(pod: Pod, trusting: boolean): (node: Node) => boolean {
    const free = this.includes(pod) ? this.#sure === 0 : trusting && this.#unplaced > 0;
    return free ? (node) => this.canReach(node) : (node) => this.isNear(node);
  }

  /** If it can begin in only one place, its members and all who need it must be there. */
  bonds(needs: (pod: Pod) => boolean): Scope[] {
    const single = this.members.length === 1 || this.members.every(needs);
    if (!single || this.#counts.some(({ total }) => total > 0)) return [];
    return this.#terms.map(({ topologyKey }) => ({
      covers: (pod) => needs(pod) || this.includes(pod),
      domain: (node) => node.domain(topologyKey),
    }));
  }

  #add(node: Node, sign: 1 | -1, sure: boolean): void {
    for (const count of this.#counts) count.add(node, sign);
    if (sure && this.#terms.some(({ topologyKey }) => node.domain(topologyKey) !== undefined))
      this.#sure += sign;
  }
}

/** Required affinity. A gang starts as one, so a member's company may be members that are placed after it. */
export const affinity: RuleMaker = (setting) => {
  const byTerms = new Map<string, Company>();
  const byRole = new Map<string, Company>();
  for (const { role } of setting.pods) {
    const terms = role.podRules?.attract;
    if (!terms?.length || byRole.has(role.key)) continue;
    const company = ensure(byTerms, JSON.stringify(terms), () => new Company(terms, setting));
    byRole.set(role.key, company);
  }
  if (byRole.size === 0) return undefined;

  const companies = [...byTerms.values()];
  const neededBy = (pod: Pod): Company | undefined => byRole.get(pod.role.key);
  const mayTrust = (pod: Pod): boolean => {
    const company = neededBy(pod);
    return company !== undefined && company.members.length > 0 && !company.includes(pod);
  };
  const trusted: Assignment[] = [];
  return {
    name: "affinity",
    classOf: (node) => classAmong(companies, node),
    judge(pod, trusting) {
      const allows = neededBy(pod)?.allows(pod, trusting);
      return (node) => allowIf(allows?.(node) ?? true);
    },
    count(assignment, sign) {
      for (const company of companies) company.count(assignment, sign);
      if (!mayTrust(assignment.pod)) return;
      if (sign > 0) trusted.push(assignment);
      else trusted.pop();
    },
    unmet: setting.pods.some(mayTrust)
      ? () => trusted.some(({ pod, node }) => !neededBy(pod)?.isNear(node))
      : undefined,
    outline: () => ({
      trait: (pod) => companies.map((company) => company.includes(pod)),
      ordered: setting.pods.some((pod) => neededBy(pod)?.includes(pod)),
      hope(pod) {
        const company = neededBy(pod);
        if (!company) return () => true;
        const spreads = company.members.some((member) => neededBy(member) !== company);
        return spreads ? (node) => company.canReach(node) : company.allows(pod, true);
      },
      bonds: companies.flatMap((company) => company.bonds((pod) => neededBy(pod) === company)),
    }),
  };
};
