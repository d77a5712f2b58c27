import { type Pod, type PodTerm, type Role, withoutPodRules } from "../model/specs.ts";
import { selects } from "../timeline/neighbours.ts";

interface PodsOfRole {
  readonly role: Role;
  readonly pods: readonly Pod[];
}

/**
 * A gang's pod rules, with each selector replaced by the roles of the gang that it selects. Gangs with the same
 * pattern fit alike, as long as their rules select no other pod. Nothing if a rule tells one role's pods apart.
 */
export function patternOf(roles: readonly PodsOfRole[]): string | undefined {
  let uneven = false;
  const abstracted = <Term extends PodTerm>(term: Term): object => {
    const { selector, namespaces, ...rest } = term;
    const selected = roles.map(({ pods }) => pods.filter((pod) => selects(term, pod)).length);
    uneven ||= roles.some(({ pods }, i) => selected[i] !== 0 && selected[i] !== pods.length);
    return [rest, selector.length > 0, selected];
  };
  const pattern = roles.map(({ role, pods }) => {
    const { attract = [], repel = [], spread = [], locks } = role.podRules ?? {};
    const terms = [attract.map(abstracted), repel.map(abstracted), spread.map(abstracted)];
    return [pods.length, withoutPodRules(role).key, terms, locks];
  });
  return uneven ? undefined : JSON.stringify(pattern);
}

export function podTermsOf(roles: readonly PodsOfRole[]): PodTerm[] {
  return roles.flatMap(({ role: { podRules } }) =>
    podRules ? [...podRules.attract, ...podRules.repel, ...podRules.spread] : [],
  );
}
