import { selectorFor } from "../../src/core/model/labels.ts";
import { makeRole, type PodRules, type PodTerm } from "../../src/core/model/specs.ts";
import type { Job } from "../../src/sim/job.ts";

const HOST = "kubernetes.io/hostname";
const EVEN = { required: true, maxSkew: 1, minDomains: 1, honourAffinity: true, honourTaints: false };

/** What operators' examples have a job's pods say about each other. */
export const RULES = {
  "anti-affinity": (own) => ({ repel: [{ ...own, topologyKey: HOST, weight: "required" }] }),
  "preferred anti-affinity": (own) => ({ repel: [{ ...own, topologyKey: HOST, weight: 100 }] }),
  "host spread": (own) => ({ spread: [{ ...own, topologyKey: HOST, ...EVEN }] }),
  "zone spread": (own) => ({ spread: [{ ...own, topologyKey: "zone", ...EVEN }] }),
} satisfies Record<string, (own: Omit<PodTerm, "topologyKey">) => Partial<PodRules>>;

export type RuleName = keyof typeof RULES;

/** The rule selects the job's own pods, so no two jobs have the same roles. */
export function withRule(job: Job, name: RuleName): Job {
  const labels = { "job-name": job.name };
  const own = { namespaces: [job.namespace], selector: selectorFor(labels) };
  const podRules = { attract: [], repel: [], spread: [], locks: [], ...RULES[name](own) };
  const ruled = new Map(
    Array.from(new Set(job.pods), (role) => {
      const { requests, claims, nodeRules, perpetual } = role;
      return [role, makeRole({ requests, claims, nodeRules, perpetual, podRules })];
    }),
  );
  return { ...job, labels, pods: job.pods.map((role) => ruled.get(role) ?? role) };
}
