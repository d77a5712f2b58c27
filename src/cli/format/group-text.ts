import type { Group, GroupDetail, ScaleUp } from "../../api/schemas.ts";
import { formatRange } from "../../api/start-range.ts";
import { formatTaskCounts } from "../../api/task-counts.ts";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { formatDevices } from "../../core/devices/device-text.ts";
import { formatTable, NONE, printable, someOf } from "./terminal.ts";

/** The events that end an attempt, and begin the next. */
const UNDOINGS = ["Requeued", "Preempted"];
const TASKS_SHOWN = 10;
const NODES_NAMED = 8;
const SWEEP_HINT =
  'Its pods are a gang, and must all start together. If they are tasks that can run one by one, as in a sweep, give the Job the mark berth.dev/gang: "false", and no mark that names a group or its size.';
export const ASSUMED = "assumes how long pods without a time limit will run";

export function formatSuspension({ by, at }: { by: string; at: string }, now: number): string {
  return `The queue was suspended by ${printable(by)} ${ago(at, now)}. No queued group starts until "berth resume --queue", but a gang on standby still can.`;
}

export function formatGroup(group: GroupDetail, now: number): string {
  const when = (time: string | null) => time && `${toSeconds(time)} (${ago(time, now)})`;
  const facts = Object.entries({
    Name: group.name,
    ID: group.id,
    Namespace: group.namespace,
    Tenant: group.tenant,
    "Submitted by": group.submitter,
    Workload: group.workloads.map(({ kind, name }) => `${kind}/${name}`).join(", "),
    State: group.position ? `${group.state}, number ${group.position} in line` : group.state,
    Reason: reason(group),
    "Suspended by": group.suspendedBy,
    After: group.after.map(({ name, on, met }) => `${on}:${name} (${met ? "met" : "not met"})`).join(", "),
    "Estimated start": estimate(group, now),
    "Likely start": likelyStart(group, now),
    "Scale-up": group.scaleUp && scaleUp(group.scaleUp, now),
    Progress: group.tasks && formatTaskCounts(group.tasks),
    Tasks: group.progress && tasks(group.progress, now),
    "Probe's problem": group.progress?.problem,
    Attempt: group.attempt > 1 ? `${group.attempt}` : null,
    Pods: group.state === "queued" && group.pods === 0 ? `${pods(group)} (none is made yet)` : pods(group),
    Spares: group.spares && `${group.spares.kept} of ${group.spares.wanted}`,
    Nodes: someOf(group.nodes, NODES_NAMED),
    Priority: `${group.priority}`,
    Requests: pairs(group.requests),
    "Time limit": group.timeLimit ?? "none",
    Created: when(group.createdAt),
    Queued: when(group.queuedAt),
    Started: when(group.startedAt),
    Released: when(group.release?.at ?? null),
    Result: group.release?.resultUri,
    Ends: group.endsAt && `${toSeconds(group.endsAt)} (${due(group.endsAt, now)})`,
    Ended: when(group.endedAt),
  });
  const claiming = group.members.some(({ devices }) => devices);
  const byName = group.members.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const members = byName.map(({ name, node, devices = [] }) => [
    name,
    node ?? NONE,
    ...(claiming ? [formatDevices(devices) || NONE] : []),
  ]);
  const pools = group.pools.map(({ name, type, count, attributes }) => [
    name,
    type,
    `${count}`,
    pairs(attributes) || NONE,
  ]);
  const siblings = group.siblings.map((it) => [
    it.id,
    it.name,
    it.state,
    someOf(it.nodes, 1) || NONE,
    reason(it) ?? NONE,
  ]);
  const history = group.history.map(({ at, event, message }) => [toSeconds(at), event, message]);
  return [
    formatTable(facts.flatMap(([label, value]) => (value ? [[`${label}:`, value]] : []))),
    ...(maySweep(group) ? [SWEEP_HINT] : []),
    ...section("Its workload's other groups", ["ID", "NAME", "STATE", "NODES", "REASON"], siblings),
    ...section("Members", ["POD", "NODE", ...(claiming ? ["DEVICES"] : [])], members),
    ...section("Pools", ["POOL", "TYPE", "COUNT", "ATTRIBUTES"], pools),
    ...section("Tasks", ["ID"], newest(group.taskIds)),
    ...section("Earlier attempts", ["ATTEMPT", "ENDED", "CAUSE"], earlierAttempts(group)),
    ...section("History", ["TIME", "EVENT", "MESSAGE"], history),
  ].join("\n\n");
}

/** A gang that is too large, and is one Job of many tasks. */
function maySweep({ reason, size, workloads: [only, other] }: Group): boolean {
  return (
    reason === "NeverFits" && (size ?? 0) > 1 && !other && only?.kind === "Job" && only.completions !== null
  );
}

/** Numbered back from the present one, since the history may have lost its oldest entries. */
function earlierAttempts({ attempt, history }: GroupDetail): string[][] {
  const ends = history.filter(({ event }) => UNDOINGS.includes(event));
  return ends.map(({ at, message }, i) => [`${attempt - ends.length + i}`, toSeconds(at), message]);
}

function tasks(progress: NonNullable<Group["progress"]>, now: number): string {
  const { tasks, outstanding, failed, position, estimatedFront, reportedAt } = progress;
  const parts = [
    `${tasks} submitted, ${outstanding} outstanding`,
    failed > 0 && `${failed} failed`,
    position && `at position ${position}`,
    estimatedFront && `at the front ${due(estimatedFront, now, "~")}`,
  ];
  return `${parts.filter(Boolean).join(", ")} (reported ${ago(reportedAt, now)})`;
}

function scaleUp({ state, source, reason, message, since }: ScaleUp, now: number): string {
  const details = [source, reason, since && `since ${ago(since, now)}`].filter(Boolean).join(", ");
  return `${state.replace("-", " ")}${details && ` (${details})`}${message ? `: ${message}` : ""}`;
}

function newest(ids: readonly string[]): string[][] {
  const hidden = ids.length - TASKS_SHOWN;
  const note = hidden > 0 ? [`(${hidden} earlier; --json has them all)`] : [];
  return [...note, ...ids.slice(-TASKS_SHOWN)].map((id) => [id]);
}

export function pairs(values: Readonly<Record<string, string>>): string {
  return Object.entries(values)
    .map((entry) => entry.join("="))
    .sort()
    .join(", ");
}

function section(title: string, header: string[], rows: string[][]): string[] {
  return rows.length > 0 ? [`${title}:\n${formatTable([header, ...rows], "  ")}`] : [];
}

export function pods({ pods, size, tasks, endedAt }: Group): string {
  if (tasks && size === 1) return endedAt ? NONE : `${pods}`;
  if (!endedAt && size !== null && pods > size) return `${pods} (needs ${size})`;
  return `${endedAt ? NONE : pods}/${size ?? "?"}`;
}

export function reason({ reason, message, outcome }: Group): string | null {
  if (outcome && outcome !== reason) return `${outcome}: its pods are being stopped`;
  return reason && message ? `${reason}: ${message}` : reason;
}

function estimate({ estimatedStart, estimateReserved, estimateAssumed }: Group, now: number): string | null {
  if (!estimatedStart) return null;
  const text = `${toSeconds(estimatedStart)} (${due(estimatedStart, now)}), ${estimateReserved ? "" : "not "}reserved`;
  return estimateAssumed ? `${text}; ${ASSUMED}` : text;
}

/** The range that holds four in five true starts. */
export function likelyStart({ estimatedEarliest, estimatedLatest }: Group, now: number): string | null {
  return estimatedEarliest && estimatedLatest ? formatRange(estimatedEarliest, estimatedLatest, now) : null;
}

/** An estimate that has passed is waiting for pods that overran. */
export function due(time: string, now: number, mark = ""): string {
  const leftMs = Date.parse(time) - now;
  return leftMs < SECOND ? `${mark}soon` : `in ${mark}${formatDuration(leftMs, 2)}`;
}

export function ago(time: string, now: number): string {
  return `${formatDuration(now - Date.parse(time), 2)} ago`;
}

export function toSeconds(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}
