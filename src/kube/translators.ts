import type { NodeSpec } from "../core/model/specs.ts";
import type { Budget } from "../core/preempt/budgets.ts";
import type { ClusterEvent } from "../engine/ports/cluster.ts";
import type { Translator } from "./cache/feed.ts";
import { translateNode, trimNode } from "./nodes/node.ts";
import type { KubeNode, KubePod } from "./objects/wire.ts";
import { type KubeBudget, translateBudget } from "./pods/budget.ts";
import { type TranslatedPod, translatePod, trimPod } from "./pods/pod.ts";
import { sharedRoles } from "./pods/roles.ts";
import { type ScheduledCondition as Told, conditionOf as toldTo } from "./status/condition.ts";

// How each of the collections that the engine hears of is turned into its events.

export type Report = (event: ClusterEvent) => void;

export interface PodTerms {
  ours(pod: KubePod): boolean;
  /** Kept up to date with what each of Berth's unbound pods has been told. */
  readonly told: Map<string, Told>;
  onPut(pod: TranslatedPod, changed: boolean): void;
  onGone(pod: TranslatedPod): void;
}

export function podTranslator(
  { ours, told, onPut, onGone }: PodTerms,
  report: Report,
): Translator<KubePod, TranslatedPod> {
  const roles = sharedRoles();
  return {
    trim: (pod) => {
      const condition = ours(pod) ? toldTo(pod) : undefined;
      if (condition) told.set(pod.metadata.uid, condition);
      else told.delete(pod.metadata.uid);
      return ours(pod) || pod.spec.nodeName ? trimPod(pod) : undefined;
    },
    translate: (pod, lookup) => translatePod(pod, ours(pod), lookup, undefined, roles),
    urgent: ({ node }) => node !== undefined,
    put: (pod, version, changed) => {
      report({ type: "pod", pod, version });
      onPut(pod, changed);
    },
    remove: (pod) => {
      told.delete(pod.uid);
      onGone(pod);
      report({ type: "podGone", uid: pod.uid });
    },
  };
}

export function nodeTranslator(report: Report): Translator<KubeNode, NodeSpec> {
  return {
    trim: trimNode,
    translate: translateNode,
    put(node, _version, changed) {
      if (changed) report({ type: "node", name: node.name, node });
    },
    remove: ({ name }) => report({ type: "node", name, node: undefined }),
  };
}

export function budgetTranslator(report: Report): Translator<KubeBudget, Budget> {
  return {
    trim: (budget) => budget,
    translate: translateBudget,
    put(budget, _version, changed) {
      if (changed) report({ type: "budget", namespace: budget.namespace, name: budget.name, budget });
    },
    remove: ({ namespace, name }) => report({ type: "budget", namespace, name, budget: undefined }),
  };
}
