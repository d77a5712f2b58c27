import { createHash } from "node:crypto";
import type { V1Job, V1PodAffinity } from "@kubernetes/client-node";
import { marksOf } from "../objects/marks.ts";
import type { Wire } from "../objects/wire.ts";
import { podsOfJobs } from "./job.ts";
import type { Kind, PodSetTemplate, Resource, Template } from "./kind.ts";
import { conditionOf, outcomeByConditions, withLabels } from "./kind.ts";

const PREFIX = "jobset.sigs.k8s.io";
const JOB_KEY = `${PREFIX}/job-key`;
const EXCLUSIVE = `alpha.${PREFIX}/exclusive-topology`;
/** With this, each Job's domain is chosen ahead by node labels, and all of its pods are made at once. */
const PRESELECTED = `alpha.${PREFIX}/node-selector`;
/** No cluster has more domains than this. */
const MOST_EXCLUSIVE_JOBS = 10_000;

interface ReplicatedJob {
  name: string;
  replicas?: number;
  dependsOn?: { name: string; status: string }[];
  template?: Wire<V1Job>;
}

type JobSet = Resource<
  { startupPolicy?: { startupPolicyOrder?: string }; replicatedJobs?: ReplicatedJob[] },
  { replicatedJobsStatus?: { active?: number }[] }
>;

export const jobSet: Kind<JobSet> = {
  plural: "jobsets",
  gang: true,
  suspension: {
    field: ["spec", "suspend"],
    isSettled: (object) =>
      conditionOf(object, ["Suspended"]) !== undefined &&
      !object.status?.replicatedJobsStatus?.some(({ active }) => active),
  },
  describe(object) {
    const { replicatedJobs = [], startupPolicy } = object.spec ?? {};
    const stages = stagesOf(replicatedJobs);
    const podSets = replicatedJobs.flatMap((job, i) => {
      const follows =
        startupPolicy?.startupPolicyOrder === "InOrder"
          ? i > 0
          : job.dependsOn?.some(({ status }) => status === "Ready");
      return podSetsOf(object, job).map((set) => ({
        ...set,
        late: follows ? ({ first: 0, after: "ready" } as const) : set.late,
        template: withLabels(set.template, { [`${PREFIX}/jobset-name`]: object.metadata.name }),
        numbering: { perJob: job.template?.spec?.completions ?? job.template?.spec?.parallelism ?? 1 },
        stages: stages?.get(job.name),
        inherited: marksOf(job.template?.metadata),
      }));
    });
    return { podSets, begun: false, outcome: outcomeByConditions(object, ["Completed"], ["Failed"]) };
  },
};

/**
 * With an exclusive topology each Job is a pod set. Its first pod picks a domain, and the others are made only once
 * that one is bound.
 */
function podSetsOf(
  { metadata }: JobSet,
  { name, replicas = 1, template: job }: ReplicatedJob,
): PodSetTemplate[] {
  const labels = { [`${PREFIX}/replicatedjob-name`]: name };
  const { [EXCLUSIVE]: topologyKey, [PRESELECTED]: preselected } = {
    ...metadata.annotations,
    ...job?.metadata?.annotations,
  };
  if (!topologyKey || preselected !== undefined || replicas > MOST_EXCLUSIVE_JOBS)
    return [{ ...podsOfJobs(name, job?.spec, replicas), labels }];
  return Array.from({ length: replicas }, (_, index) => {
    const jobName = `${metadata.name}-${name}-${index}`;
    const key = createHash("sha1").update(`${metadata.namespace}/${jobName}`).digest("hex");
    const set = podsOfJobs(`${name}-${index}`, job?.spec, 1, jobName);
    return {
      ...set,
      labels: { ...labels, [`${PREFIX}/job-index`]: `${index}` },
      late: set.count > 1 ? { first: 1, after: "placed" } : undefined,
      template: keptApart(withLabels(set.template, { [JOB_KEY]: key }), key, topologyKey),
    };
  });
}

/** With the rules that JobSet's webhook adds: beside the pods of its own Job, and away from all others'. */
function keptApart(template: Template | undefined, key: string, topologyKey: string): Template | undefined {
  if (!template?.spec) return template;
  const { podAffinity, podAntiAffinity } = template.spec.affinity ?? {};
  const withTerm = (rules: Wire<V1PodAffinity> | undefined, ...operators: string[]): Wire<V1PodAffinity> => {
    const matchExpressions = operators.map((operator) => ({
      key: JOB_KEY,
      operator,
      values: operator === "Exists" ? [] : [key],
    }));
    const before = rules?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    const term = { labelSelector: { matchExpressions }, namespaceSelector: {}, topologyKey };
    return { ...rules, requiredDuringSchedulingIgnoredDuringExecution: [...before, term] };
  };
  const affinity = {
    ...template.spec.affinity,
    podAffinity: withTerm(podAffinity, "In"),
    podAntiAffinity: withTerm(podAntiAffinity, "Exists", "NotIn"),
  };
  return { ...template, spec: { ...template.spec, affinity } };
}

/** A replicated job begins a stage after those that must be complete, and may last until one waits for its end. */
function stagesOf(jobs: readonly ReplicatedJob[]): Map<string, [number, number]> | undefined {
  const stages = new Map<string, [number, number]>();
  // A job can depend only on those before it.
  for (const { name, dependsOn = [] } of jobs) {
    const begins = dependsOn.map(
      ({ name, status }) => (stages.get(name)?.[0] ?? 0) + Number(status === "Complete"),
    );
    const from = Math.max(0, ...begins);
    for (const { name, status } of dependsOn) {
      const earlier = status === "Complete" ? stages.get(name) : undefined;
      if (earlier) earlier[1] = Math.min(earlier[1], from - 1);
    }
    stages.set(name, [from, jobs.length]);
  }
  return [...stages.values()].some(([from]) => from > 0) ? stages : undefined;
}
