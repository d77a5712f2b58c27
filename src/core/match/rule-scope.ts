// Which other pods a demand's placement depends on.

import { podTermsOf } from "../rules/own-rules.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { Demand } from "./demand.ts";

/** Whether the answer depends on who the pods are, and not on their shape alone. */
export function dependsOnPodRules(timeline: Timeline, demand: Demand): boolean {
  return demand.hasPodRules || concernsOthers(timeline, demand);
}

/** The same for all demands that fit alike. */
export function kindOf(timeline: Timeline, demand: Demand): string {
  if (!dependsOnPodRules(timeline, demand)) return demand.shape;
  return (keepsToItself(timeline, demand) && demand.pattern) || demand.identity;
}

/** Its rules are about its own pods alone, and nobody else's are about those. */
export function keepsToItself(timeline: Timeline, demand: Demand): boolean {
  return (
    demand.pattern !== undefined &&
    !concernsOthers(timeline, demand) &&
    podTermsOf(demand.roles).every((term) => timeline.neighbours.selected(term).length === 0)
  );
}

/** Some pod outside it has a say in where it can go. */
export function looksAtOthers(timeline: Timeline, demand: Demand): boolean {
  return dependsOnPodRules(timeline, demand) && !keepsToItself(timeline, demand);
}

function concernsOthers({ graph, neighbours }: Timeline, { spec, roles }: Demand): boolean {
  const spansNodes = ({ role }: Demand["roles"][number]): boolean => {
    const needs = graph.deviceNeeds(role);
    return needs !== undefined && graph.spansNodes(needs);
  };
  return neighbours.concerns(spec.pods) || (graph.hasPooledDevices && roles.some(spansNodes));
}
