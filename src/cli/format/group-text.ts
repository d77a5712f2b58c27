import type { Group, GroupDetail, ScaleUp } from "../../api/schemas.ts";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { formatDevices } from "../../core/devices/device-text.ts";
import { formatTable, NONE, printable } from "./terminal.ts";

/** The events that end an attempt, and begin the next. */
const UNDOINGS = ["Requeued", "Preempted"];
const TASKS_SHOWN = 10;
const ASSUMED = "assumes how long pods without a time limit will run";

export function formatQueue(groups: readonly Group[], now: number): string {
  const shared = groups.some(({ tenant }) => tenant);
  const namesakes = new Set(groups.map(({ namespace, name }) => `${namespace}/${name}`)).size < groups.length;
  const table = formatTable([
    [
      "POS",
      "NAMESPACE",
      "NAME",
      ...(namesakes ? ["ID"] : []),
      ...(shared ? ["TENANT"] : []),
      "STATE",
      "PODS",
      "LIMIT",
      "START",
      "REASON",
    ],
    ...groups.map((group) => [
      `${group.position ?? NONE}`,
      group.namespace,
      group.name,
      ...(namesakes ? [group.id] : []),
      ...(shared ? [group.tenant ?? NONE] : []),
      group.state,
      pods(group),
      group.timeLimit ?? NONE,
      start(group, now),
      reasonAndScaleUp(group) ?? NONE,
    ]),
  ]);
  const marked = groups.some((group) => group.estimateAssumed && !hasStarted(group));
  return marked ? `${table}\n\n~ ${ASSUMED}` : table;
}

export function formatSuspension({ by, at }: { by: string; at: string }, now: number): string {
  return `The queue was suspended by ${printable(by)} ${ago(at, now)}. No waiting group starts until "berth resume --queue".`;
}

export function formatGroup(group: GroupDetail, now: number): string {
  const when = (time: string | null) => time && `${toSeconds(time)} (${ago(time, now)})`;
  const facts = Object.entries({
    Name: group.name,
    ID: group.id,
    Namespace: group.namespace,
    Tenant: group.tenant,
    State: group.position ? `${group.state}, number ${group.position} in line` : group.state,
    Reason: reason(group),
    "Suspended by": group.suspendedBy,
    "Estimated start": estimate(group, now),
    "Scale-up": group.scaleUp && scaleUp(group.scaleUp, now),
    Tasks: group.progress && tasks(group.progress, now),
    "Probe's problem": group.progress?.problem,
    Attempt: group.attempt > 1 ? `${group.attempt}` : null,
    Pods: group.state === "queued" && group.pods === 0 ? `${pods(group)} (none is made yet)` : pods(group),
    Priority: `${group.priority}`,
    Requests: pairs(group.requests),
    "Time limit": group.timeLimit ?? "none",
    Created: when(group.createdAt),
    Queued: when(group.queuedAt),
    Started: when(group.startedAt),
    Released: when(group.release?.at ?? null),
    Result: group.release?.resultUri,
    Ended: when(group.endedAt),
  });
  const claiming = group.members.some(({ devices }) => devices);
  const members = group.members.map(({ name, node, devices = [] }) => [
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
  const history = group.history.map(({ at, event, message }) => [toSeconds(at), event, message]);
  return [
    formatTable(facts.flatMap(([label, value]) => (value ? [[`${label}:`, value]] : []))),
    ...section("Members", ["POD", "NODE", ...(claiming ? ["DEVICES"] : [])], members),
    ...section("Pools", ["POOL", "TYPE", "COUNT", "ATTRIBUTES"], pools),
    ...section("Tasks", ["ID"], newest(group.taskIds)),
    ...section("Earlier attempts", ["ATTEMPT", "ENDED", "CAUSE"], earlierAttempts(group)),
    ...section("History", ["TIME", "EVENT", "MESSAGE"], history),
  ].join("\n\n");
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

/** In a table, only what an autoscaler has answered is worth the room. */
function reasonAndScaleUp(group: Group): string | null {
  const { state, source } = group.scaleUp ?? {};
  return source && state !== "wanted"
    ? `[scale-up ${state?.replace("-", " ")}] ${reason(group)}`
    : reason(group);
}

function newest(ids: readonly string[]): string[][] {
  const hidden = ids.length - TASKS_SHOWN;
  const note = hidden > 0 ? [`(${hidden} earlier; --json has them all)`] : [];
  return [...note, ...ids.slice(-TASKS_SHOWN)].map((id) => [id]);
}

/** On standby only the producer has started, and it is the rest that people wait for. */
function hasStarted(group: Group): group is Group & { startedAt: string } {
  return group.startedAt !== null && group.state !== "standby";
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

function pods({ pods, size, endedAt }: Group): string {
  if (!endedAt && size !== null && pods > size) return `${pods} (needs ${size})`;
  return `${endedAt ? NONE : pods}/${size ?? "?"}`;
}

function reason({ reason, message }: Group): string | null {
  return reason && message ? `${reason}: ${message}` : reason;
}

function start(group: Group, now: number): string {
  if (hasStarted(group)) return ago(group.startedAt, now);
  if (!group.estimatedStart) return NONE;
  const text = due(group.estimatedStart, now, group.estimateAssumed ? "~" : "");
  return group.estimateReserved ? `${text} (reserved)` : text;
}

function estimate({ estimatedStart, estimateReserved, estimateAssumed }: Group, now: number): string | null {
  if (!estimatedStart) return null;
  const text = `${toSeconds(estimatedStart)} (${due(estimatedStart, now)}), ${estimateReserved ? "" : "not "}reserved`;
  return estimateAssumed ? `${text}; ${ASSUMED}` : text;
}

/** An estimate that has passed is waiting for pods that overran. */
export function due(time: string, now: number, mark = ""): string {
  const leftMs = Date.parse(time) - now;
  return leftMs < SECOND ? `${mark}soon` : `in ${mark}${formatDuration(leftMs, 2)}`;
}

function ago(time: string, now: number): string {
  return `${formatDuration(now - Date.parse(time), 2)} ago`;
}

export function toSeconds(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}
