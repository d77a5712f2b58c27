import { formatDuration, SECOND } from "../../core/base/duration.ts";
import type { Cluster, Decision, Job, JobDetail, Verdict } from "../../hub/schemas.ts";
import { formatTable, NONE, printable } from "./terminal.ts";

export function formatClusters(clusters: readonly Cluster[]): string {
  if (clusters.length === 0) return 'No clusters are registered. Add one with "berth clusters add NAME".';
  return formatTable([
    ["NAME", "STATUS", "AGE", "JOBS", "STATE"],
    ...clusters.map(({ name, status, ageSeconds, assigned, summary, problem }) => [
      name,
      status,
      ageSeconds === null ? NONE : formatDuration(ageSeconds * SECOND, 2),
      `${assigned}`,
      problem ?? (pairs(summary) || NONE),
    ]),
  ]);
}

export function formatJobs(jobs: readonly Job[], now: number): string {
  if (jobs.length === 0) return "There are no such jobs.";
  return formatTable([
    ["ID", "NAMESPACE", "NAME", "STATE", "CLUSTER", "AGE", "MESSAGE"],
    ...jobs.map((job) => [
      job.id,
      job.namespace,
      job.name,
      stateOf(job),
      job.cluster ?? NONE,
      formatDuration(Math.max(0, now - Date.parse(job.submittedAt)), 2),
      job.message ?? NONE,
    ]),
  ]);
}

export function formatJob(job: JobDetail): string {
  const facts = [
    ["Job:", `${job.namespace}/${job.name} (${job.kind})`],
    ["State:", stateOf(job)],
    ["Cluster:", job.cluster ?? ""],
    ["Message:", job.message ?? ""],
    ["Submitted:", `${job.submittedAt} by ${job.submitter ?? "the admin"}`],
    ["Attributes:", pairs(job.attributes)],
    ["Selection:", job.selection ? JSON.stringify(job.selection) : "the hub's default"],
  ];
  const decisions = job.decisions.map((decision) => `${decision.at}  ${formatDecision(decision)}`);
  return [formatTable(facts.filter(([, value]) => value)), ...decisions].join("\n\n");
}

export function formatDecision({ cause, cluster, rule, algorithm, shape, verdicts }: Decision): string {
  if (verdicts.length === 0) return "No cluster is registered.";
  const headline = cluster
    ? `${cluster} wins by rule ${rule} (${algorithm})${shape ? `, with the shape ${shape}` : ""}.`
    : "No cluster can take it now.";
  const value = ({ value }: Verdict): string => {
    if (value === undefined) return NONE;
    return algorithm === "earliest" ? formatDuration(value * SECOND, 2) : `${Number(value.toPrecision(6))}`;
  };
  const rows = verdicts.map((it) => [it.cluster, it.outcome, value(it), it.message ?? ""]);
  const header = ["CLUSTER", "OUTCOME", algorithm === "earliest" ? "WAIT" : "VALUE", "WHY"];
  return `${printable(cause ? `${cause} ${headline}` : headline)}\n${formatTable([header, ...rows], "  ")}`;
}

function stateOf({ state, cancelling }: Job): string {
  return cancelling ? "cancelling" : state;
}

function pairs(values: Readonly<Record<string, unknown>>): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(" ");
}
