import type { Group } from "../../src/api/schemas.ts";
import { formatTaskCounts } from "../../src/api/task-counts.ts";
import { groupBy } from "../../src/core/base/collections.ts";
import { groupHref } from "../data/route.ts";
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

type Outcome = NonNullable<Group["outcome"]>;

const OUTCOME_TONES: Record<Outcome, Tone> = {
  Succeeded: "good",
  Failed: "bad",
  TimeLimit: "bad",
  NotReleased: "bad",
  DependencyFailed: "bad",
  Cancelled: "idle",
  Deleted: "idle",
  Abandoned: "idle",
};

export function StateBadge({ group: { state, outcome, endedAt } }: { readonly group: Group }) {
  return <Badge tone={endedAt && outcome ? OUTCOME_TONES[outcome] : TONES[state]}>{state}</Badge>;
}

export function OutcomeBadge({ outcome }: { readonly outcome: Outcome }) {
  return <Badge tone={OUTCOME_TONES[outcome]}>{outcome}</Badge>;
}

interface NameProps {
  readonly group: Pick<Group, "id" | "namespace" | "name">;
  readonly withId: boolean;
}

export function GroupName({ group: { id, namespace, name }, withId }: NameProps) {
  return (
    <div class="name">
      <a href={groupHref(namespace, name, { id })}>{name}</a>
      <small>{withId ? `${namespace}, ${id}` : namespace}</small>
    </div>
  );
}

/** A workload that is named as its group is needs only its kind. */
export function MadeBy({ name, workloads: [first, ...others] }: Pick<Group, "name" | "workloads">) {
  if (!first) return NONE;
  return (
    <div class="names">
      {first.name === name ? first.kind : `${first.kind}/${first.name}`}
      {others.length > 0 && ` and ${count(others.length)} more`}
    </div>
  );
}

interface GroupTableProps {
  readonly groups: Group[];
  readonly pageSize?: number;
  /** It has the page's whole width, and so room for more columns. */
  readonly wide?: boolean;
}

export function GroupTable({ groups, pageSize, wide }: GroupTableProps) {
  const runs = groupBy(groups, ({ namespace, name }) => `${namespace}/${name}`);
  const isShared = ({ namespace, name }: Group) => runs.get(`${namespace}/${name}`)?.length !== 1;
  return (
    <Table
      rows={groups}
      pageSize={pageSize}
      keptAs="page"
      keyOf={({ id }) => id}
      columns={{
        "#": ({ position }) => position,
        Group: (group) => <GroupName group={group} withId={isShared(group)} />,
        ...(wide && { Workload: (group: Group) => <MadeBy {...group} /> }),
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
