import type { V1LabelSelector, V1NodeSelector, V1NodeSelectorTerm } from "@kubernetes/client-node";
import { MATCH_NOTHING, type Requirement, type Selector, selectorFor } from "../../core/model/labels.ts";
import type { NodeChoice, NodeTerm } from "../../core/model/node-terms.ts";

type Expressions = readonly { key: string; operator: string; values?: string[] }[];

/** A selector that is missing matches nothing, and one that is empty matches everything. */
export function labelSelector(selector: V1LabelSelector | undefined): Selector {
  if (!selector) return MATCH_NOTHING;
  return [...selectorFor(selector.matchLabels ?? {}), ...requirements(selector.matchExpressions)];
}

export function nodeChoice({ nodeSelectorTerms }: V1NodeSelector): NodeChoice {
  return (nodeSelectorTerms ?? []).map(nodeTerm);
}

/** An empty term matches no node. */
export function nodeTerm({ matchExpressions, matchFields }: V1NodeSelectorTerm): NodeTerm {
  const labels = requirements(matchExpressions);
  if (matchFields?.length) return { labels, name: requirements(matchFields) };
  return { labels: labels.length > 0 ? labels : MATCH_NOTHING };
}

function requirements(expressions: Expressions = []): Selector {
  return expressions.map(({ key, operator, values = [] }) => ({
    key,
    operator: operator as Requirement["operator"],
    values,
  }));
}
