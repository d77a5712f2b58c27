import type { Group } from "../../src/api/schemas.ts";
import { formatTaskCounts } from "../../src/api/task-counts.ts";
import { groupBy } from "../../src/core/base/collections.ts";
import { href } from "../data/route.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { count, NONE } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";
import { ScaleUpBadge } from "./scale-up.tsx";

const TONES: Record<Group["state"], Tone> = {
  provisional: "idle",
  queued: "reserved",
  starting: "running",
  standby: "standby",
  running: "running",
  finished: "idle",
  cancelled: "idle",
};

/** On standby only the producer has started, and it is the rest that people wait for. */
export function isWaiting({ state }: Group): boolean {
  return state === "provisional" || state === "queued" || state === "standby";
}

/** Keeps the order of the line within each part. An array that runs is in line too, while some of its tasks wait. */
export function waitingFirst(groups: readonly Group[]): Group[] {
  const waits = (group: Group): number => Number(isWaiting(group) || group.position !== null);
  return groups.toSorted((a, b) => waits(b) - waits(a));
}

export function StateBadge({ group: { state, reason } }: { readonly group: Group }) {
  const outcome = reason === "Succeeded" ? "good" : "bad";
  return <Badge tone={state === "finished" ? outcome : TONES[state]}>{state}</Badge>;
}

export function GroupTable({ groups, pageSize }: { readonly groups: Group[]; readonly pageSize?: number }) {
  const runs = groupBy(groups, ({ namespace, name }) => `${namespace}/${name}`);
  /** A name leads to its newest run, so runs that share one go by their ids. */
  const isShared = ({ namespace, name }: Group) => runs.get(`${namespace}/${name}`)?.length !== 1;
  return (
    <Table
      rows={groups}
      pageSize={pageSize}
      keyOf={({ id }) => id}
      columns={{
        "#": ({ position }) => position,
        Group: (group) => (
          <div class="name">
            <a href={href("groups", group.namespace, isShared(group) ? group.id : group.name)}>
              {group.name}
            </a>
            <small>{isShared(group) ? `${group.namespace}, ${group.id}` : group.namespace}</small>
          </div>
        ),
        State: (group) => <StateBadge group={group} />,
        Needs: (group) => (
          <div class="needs">
            {group.tasks ? formatTaskCounts(group.tasks) : podsText(group)}
            {group.timeLimit && `${group.tasks ? ", each" : ""} for ${group.timeLimit}`}
            <small>{amountsText(group.requests)}</small>
          </div>
        ),
        Start: (group) => <Start group={group} />,
        Reason: ({ reason, message, scaleUp }) =>
          reason && (
            <div class="prose">
              {reason} {scaleUp?.source && <ScaleUpBadge state={scaleUp.state} />}
              <small class="clamped" title={message ?? undefined}>
                {message}
              </small>
            </div>
          ),
      }}
    />
  );
}

export function podsText({ pods, size, endedAt }: Group): string {
  if (size === null) return count(pods, "pod");
  if (!endedAt && pods > size) return `${count(pods, "pod")}, of which it needs ${count(size)}`;
  return endedAt || pods === size ? count(size, "pod") : `${count(pods)} of ${count(size, "pod")}`;
}

export function Start({ group }: { readonly group: Group }) {
  const { startedAt, estimatedStart, estimateReserved, estimateAssumed } = group;
  if (!isWaiting(group)) return startedAt ? <When time={startedAt} /> : NONE;
  if (!estimatedStart) return NONE;
  return (
    <div class="unbroken">
      <When time={estimatedStart} due />
      <small title={estimateAssumed ? "Assumes how long pods without a time limit will run" : undefined}>
        {estimateReserved ? "reserved" : "forecast"}
        {estimateAssumed && ", assumed"}
      </small>
    </div>
  );
}
