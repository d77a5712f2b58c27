import type { Settings } from "../../engine/ports/settings.ts";
import type { SelectionFigures } from "../../sim/hub/figures.ts";
import { compareLicencePolicies } from "../../sim/licences.ts";
import { count, duration, percent } from "../../sim/report/summary.ts";
import { compareTwoQueuePolicies } from "../../sim/two-queue.ts";
import { formatJson, formatTable, NONE, printable } from "../format/terminal.ts";

/** Plays one workload under several policies, and gives the text to print. */
type Comparison = (settings: Settings, seed: number, json: boolean) => Promise<string>;

export const COMPARISONS = {
  licences: comparison("Jobs and desktop users race for one server's seats", compareLicencePolicies, {
    "jobs that got their seats": ({ licensedJobs }) => count(licensedJobs),
    "failed starts": ({ failedStarts }) => count(failedStarts),
    "idle node-hours": ({ idleNodeHours }) => idleNodeHours.toFixed(1),
    "their mean wait": ({ meanWaitSeconds }) => duration(meanWaitSeconds),
    "other jobs' mean wait": ({ meanOtherWaitSeconds }) => duration(meanOtherWaitSeconds),
    "desktop users refused": ({ desktopsRefused }) => count(desktopsRefused),
  }),
  "two-queue": comparison("Hybrid jobs wait for nodes and in a vendor's queue", compareTwoQueuePolicies, {
    "hybrid jobs": ({ hybridJobs }) => count(hybridJobs),
    "idle node-hours": ({ idleNodeHours }) => idleNodeHours.toFixed(1),
    "mean start lag": ({ meanStartLagSeconds }) => duration(meanStartLagSeconds),
    "mean turnaround": ({ meanTurnaroundSeconds }) => duration(meanTurnaroundSeconds),
    preemptions: ({ preemptions }) => count(preemptions),
    "borrowers evicted": ({ borrowerEvictions }) => count(borrowerEvictions),
    "other jobs' mean wait": ({ meanBackgroundWaitSeconds }) => duration(meanBackgroundWaitSeconds),
  }),
} satisfies Record<string, Comparison>;

export function isComparison(name: string | undefined): name is keyof typeof COMPARISONS {
  return name !== undefined && Object.hasOwn(COMPARISONS, name);
}

function comparison<Figures>(
  title: string,
  play: (settings: Settings, seed: number) => Promise<Record<string, Figures>>,
  rows: Record<string, (figures: Figures) => string>,
): Comparison {
  return async (settings, seed, json) => {
    const policies = await play(settings, seed);
    if (json) return formatJson({ policies });
    return `${title} (seed ${seed})\n\n${sideBySide(policies, rows)}`;
  };
}

export function formatSelections(title: string, selections: Record<string, SelectionFigures>): string {
  const names = new Set(Object.values(selections).flatMap(({ clusters }) => Object.keys(clusters)));
  const perCluster = Array.from(names, (name) => [
    `${name}: jobs, utilization`,
    ({ clusters: { [name]: own } }: SelectionFigures) =>
      own ? `${count(own.jobs)}, ${percent(own.utilization)}` : NONE,
  ]);
  const table = sideBySide(selections, {
    jobs: ({ jobs }) => count(jobs),
    "never started": ({ neverStarted }) => count(neverStarted),
    cost: ({ cost }) => count(Math.round(cost)),
    "mean wait": ({ meanWaitSeconds }) => duration(meanWaitSeconds),
    "95th percentile": ({ waitSeconds }) => duration(waitSeconds?.p95),
    imbalance: ({ imbalance }) => percent(imbalance),
    ...(Object.fromEntries(perCluster) as object),
  });
  return `${printable(title)}, through a hub\n\n${table}`;
}

function sideBySide<Figures>(
  columns: Record<string, Figures>,
  rows: Record<string, (figures: Figures) => string>,
): string {
  return formatTable([
    ["", ...Object.keys(columns)],
    ...Object.entries(rows).map(([label, cell]) => [label, ...Object.values(columns).map(cell)]),
  ]);
}
