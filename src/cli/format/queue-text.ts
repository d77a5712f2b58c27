import type { Group } from "../../api/schemas.ts";
import { formatTaskCounts } from "../../api/task-counts.ts";
import { largest, sum } from "../../core/base/collections.ts";
import { ASSUMED, ago, due, likelyStart, pairs, pods, reason } from "./group-text.ts";
import { cutTo, formatTable, NONE, printable, someOf } from "./terminal.ts";

/** Room for an array's counts, or for a reason and the start of its sentence. */
const REASON_WIDTH = 32;
const SHORTEST_REASON = 12;
const SHORTEST_NAME = 16;
const GAP = 2;

type Columns = Map<string, string[]>;

/** @param width the terminal's, or `wide` for every column at any width */
export function formatQueue(groups: readonly Group[], now: number, width: number | "wide"): string {
  const wide = width === "wide";
  const namesakes = new Set(groups.map(({ namespace, name }) => `${namespace}/${name}`)).size < groups.length;
  const cells: Record<string, false | ((group: Group) => string | number | null)> = {
    POS: ({ position }) => position,
    NAMESPACE: ({ namespace }) => namespace,
    NAME: ({ name }) => name,
    ID: (wide || namesakes) && (({ id }) => id),
    TENANT: groups.some(({ tenant }) => tenant) && (({ tenant }) => tenant),
    SUBMITTER: wide && (({ submitter }) => submitter),
    STATE: ({ state }) => state,
    PRIORITY: wide && (({ priority }) => priority),
    PODS: pods,
    REQUESTS: wide && (({ requests: { pods, ...others } }) => pairs(others)),
    LIMIT: ({ timeLimit }) => timeLimit,
    START: (group) => start(group, now),
    LIKELY: wide && ((group) => (hasStarted(group) ? null : likelyStart(group, now))),
    END: wide && (({ endsAt, endedAt }) => (endedAt ? ago(endedAt, now) : endsAt && due(endsAt, now))),
    NODES: wide && (({ nodes }) => someOf(nodes, 3)),
    REASON: remarks,
  };
  const columns: Columns = new Map();
  for (const [heading, cell] of Object.entries(cells))
    if (cell)
      columns.set(heading, [heading, ...groups.map((group) => printable(`${cell(group) ?? ""}`) || NONE)]);
  if (!wide) narrow(columns, width);

  const all = [...columns.values()];
  const rows = Array.from({ length: groups.length + 1 }, (_, row) => all.map((column) => column[row] ?? ""));
  const marked = groups.some((group) => group.estimateAssumed && !hasStarted(group));
  const lines = [...formatTable(rows).split("\n"), ...(marked ? ["", `~ ${ASSUMED}`] : [])];
  return lines.map((line) => (wide ? line : cutTo(line, width))).join("\n");
}

/** Makes room for the last column. Those that say the least go first, and names are cut only as a last resort. */
function narrow(columns: Columns, width: number): void {
  const widthOf = (cells: readonly string[] = []): number => largest(cells, ({ length }) => length) ?? 0;
  const excess = (reasonWidth: number): number =>
    sum(columns, ([heading, cells]) =>
      heading === "REASON" ? Math.min(reasonWidth, widthOf(cells)) : widthOf(cells) + GAP,
    ) - width;
  const oneNamespace = new Set(columns.get("NAMESPACE")?.slice(1)).size === 1;
  for (const heading of ["TENANT", ...(oneNamespace ? ["NAMESPACE"] : []), "LIMIT", "PODS"])
    if (excess(REASON_WIDTH) > 0) columns.delete(heading);

  const names = columns.get("NAME") ?? [];
  const most = Math.max(SHORTEST_NAME, widthOf(names) - excess(SHORTEST_REASON));
  // Generated names differ at their ends.
  columns.set(
    "NAME",
    names.map((name) => (name.length > most ? cutTo(name, most - 5) + name.slice(-5) : name)),
  );
}

/** In a table, only what an autoscaler has answered is worth the room. */
function remarks(group: Group): string {
  const { state, source } = group.scaleUp ?? {};
  const growth = source && state !== "wanted" ? `[scale-up ${state?.replace("-", " ")}] ` : "";
  const parts = [group.tasks && formatTaskCounts(group.tasks), growth + (reason(group) ?? "")];
  return parts.filter(Boolean).join("; ");
}

/** On standby only the producer has started, and it is the rest that people wait for. */
function hasStarted(group: Group): group is Group & { startedAt: string } {
  return group.startedAt !== null && group.state !== "standby";
}

function start(group: Group, now: number): string | null {
  if (hasStarted(group)) return ago(group.startedAt, now);
  if (!group.estimatedStart) return null;
  const text = due(group.estimatedStart, now, group.estimateAssumed ? "~" : "");
  return group.estimateReserved ? `${text} (reserved)` : text;
}
