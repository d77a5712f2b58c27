import type { PastGroup } from "../../api/accounting-schemas.ts";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { classNamedBy, formatAmount, meanAmount } from "../../core/model/amounts.ts";
import { onFlavor, splitFlavor } from "../../core/model/flavors.ts";
import { resourceOf } from "../../engine/pools/pool.ts";
import { readTotals } from "../../kube/objects/quantity.ts";
import { type Column, figureCell, formatCsv, textCell } from "./csv.ts";
import { toSeconds } from "./group-text.ts";
import { formatTable, NONE, someOf } from "./terminal.ts";

const NODES_NAMED = 3;

export function formatHistory(groups: readonly PastGroup[]): string {
  // Cores by flavor would crowd out what is scarce.
  const kinds = kindsIn(groups).filter((kind) => !kind.startsWith("cpu@"));
  const span = (seconds: number | null) => (seconds === null ? NONE : formatDuration(seconds * SECOND, 2));
  const hours = (some: readonly PastGroup[]) => kinds.map((kind) => hoursOf(some, kind).toFixed(2));
  const headings = kinds.map((kind) => `${kind.toUpperCase()}-HOURS`);
  return formatTable([
    [
      "ENDED",
      "NAMESPACE",
      "NAME",
      "TENANT",
      "OUTCOME",
      "PODS",
      "WAIT",
      "RUN",
      ...headings,
      "SUBMITTER",
      "NODES",
    ],
    ...groups.map((group) => [
      toSeconds(group.endedAt),
      group.namespace,
      group.name,
      group.tenant ?? NONE,
      group.outcome,
      `${group.size ?? "?"}`,
      span(group.waitSeconds),
      span(group.runSeconds),
      ...hours([group]),
      group.submitter ?? NONE,
      someOf(group.nodes, NODES_NAMED) || NONE,
    ]),
    ["Total", ...Array<string>(7).fill(""), ...hours(groups), ""],
  ]);
}

/** The simulator's job list, with more columns. */
export function historyCsv(groups: readonly PastGroup[]): string {
  const resources = new Set(["cpu", ...groups.flatMap(({ requests }) => Object.keys(requests)).sort()]);
  resources.delete("pods");
  const columns: Column<PastGroup>[] = [
    ["name", ({ name }) => textCell(name)],
    ["namespace", ({ namespace }) => textCell(namespace)],
    ["tenant", ({ tenant }) => tenant && textCell(tenant)],
    ["outcome", ({ outcome }) => outcome],
    ["attempts", ({ attempts }) => attempts],
    ["submit_time", ({ submittedAt }) => submittedAt],
    ["start_time", ({ startedAt }) => startedAt],
    ["end_time", ({ endedAt }) => endedAt],
    ["wait_time", ({ waitSeconds }) => Math.round(waitSeconds)],
    ["run_time", ({ runSeconds }) => runSeconds && Math.round(runSeconds)],
    ["time_limit", ({ timeLimit }) => timeLimit],
    ["priority", ({ priority }) => priority],
    ["pods", podsOf],
  ];
  for (const resource of resources) columns.push([resource, (group) => requestOf(group, resource)]);
  for (const kind of kindsIn(groups))
    columns.push([`${kind}_hours`, (group) => figureCell(hoursOf([group], kind))]);
  columns.push(
    ["submitter", ({ submitter }) => submitter && textCell(submitter)],
    ["node_names", ({ nodes }) => (nodes.length > 0 ? textCell(nodes.join(" ")) : null)],
  );

  return formatCsv(columns, groups);
}

/** How many pods its requests were summed over. */
function podsOf({ requests, size }: PastGroup): number {
  return Number(requests.pods ?? size ?? 1);
}

/** A pool's units are the gang's. The rest is one pod's: where they differ, the mean, rounded up. */
function requestOf(group: PastGroup, resource: string): string | null {
  const quantity = group.requests[resource] ?? null;
  if (quantity === null || resource.startsWith(resourceOf(""))) return quantity;
  return formatAmount(
    resource,
    meanAmount(resource, readTotals({ [resource]: quantity })[resource] ?? 0, podsOf(group)),
  );
}

/** `nvidia.com/gpu` and `amd.com/gpu` are both `gpu`, `berth.dev/matlab` is `matlab`, and a class goes by its name. A flavor stays. */
function kindOf(name: string): string {
  const [resource, flavor] = splitFlavor(name);
  const kind = classNamedBy(resource) ?? resource.slice(resource.indexOf("/") + 1).toLowerCase();
  return flavor === undefined ? kind : onFlavor(kind, flavor);
}

function kindsIn(groups: readonly PastGroup[]): string[] {
  return [
    ...new Set(["cpu", "gpu", ...groups.flatMap(({ hours }) => Object.keys(hours).map(kindOf)).sort()]),
  ];
}

function hoursOf(groups: readonly PastGroup[], kind: string): number {
  const all = groups.flatMap(({ hours }) => Object.entries(hours));
  return all.reduce((sum, [resource, hours]) => sum + (kindOf(resource) === kind ? hours : 0), 0);
}
