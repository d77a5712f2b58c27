import type { Settings } from "../engine/settings.ts";
import { compareLicencePolicies, type LicenceFigures } from "../sim/licences.ts";
import { count, duration } from "../sim/report/summary.ts";
import { formatJson, formatTable } from "./terminal.ts";

const ROWS: readonly [label: string, cell: (figures: LicenceFigures) => string][] = [
  ["jobs that got their seats", ({ licensedJobs }) => count(licensedJobs)],
  ["failed starts", ({ failedStarts }) => count(failedStarts)],
  ["idle node-hours", ({ idleNodeHours }) => idleNodeHours.toFixed(1)],
  ["their mean wait", ({ meanWaitSeconds }) => duration(meanWaitSeconds)],
  ["other jobs' mean wait", ({ meanOtherWaitSeconds }) => duration(meanOtherWaitSeconds)],
  ["desktop users refused", ({ desktopsRefused }) => count(desktopsRefused)],
];

export async function reportLicences(settings: Settings, seed: number, json: boolean): Promise<string> {
  const policies = await compareLicencePolicies(settings, seed);
  if (json) return formatJson({ policies });
  const table = formatTable([
    ["", ...Object.keys(policies)],
    ...ROWS.map(([label, cell]) => [label, ...Object.values(policies).map(cell)]),
  ]);
  return `Scenario licences, seed ${seed}: jobs and desktop users race for one server's seats\n\n${table}`;
}
