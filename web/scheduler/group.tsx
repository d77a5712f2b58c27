import type { GroupDetail } from "../../src/api/schemas.ts";
import { formatTaskCounts } from "../../src/api/task-counts.ts";
import { SECOND } from "../../src/core/base/duration.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { href, useParameters } from "../data/route.ts";
import { Card, Facts } from "../ui/card.tsx";
import { nodesText } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { Between, When } from "../ui/when.tsx";
import { GroupActions } from "./group-actions.tsx";
import { DependenciesCard, PodSetsCard, PodsCard, PoolsCard, Workloads } from "./group-parts.tsx";
import { GroupTable, isWaiting, podsText, Start, StateBadge } from "./group-table.tsx";
import { ScaleUpCard } from "./scale-up.tsx";
import { TasksCard } from "./tasks.tsx";

/** Its place in line, and its task's, change without an event. */
const POLL_MS = 3 * SECOND;

export function GroupPage({ namespace, name }: Pick<GroupDetail, "namespace" | "name">) {
  const { id, workload } = useParameters();
  const path = `groups/${encodeURIComponent(namespace)}/${encodeURIComponent(id || name)}`;
  const reading = useReading<GroupDetail>(withQuery(path, { workload: workload ?? "" }), POLL_MS);
  const group = reading.data;
  return (
    <>
      <div class="heading">
        <p class="hint">
          <a href={href("groups")}>Groups</a> / {namespace}
        </p>
        <h1>{group?.name ?? name}</h1>
        {group && <StateBadge group={group} />}
        {/* The key closes a dialog that was opened for an earlier run of the name. */}
        {group && isSteerable(group) && <GroupActions key={group.id} group={group} />}
      </div>
      <Loaded reading={reading}>{(group) => <Detail group={group} />}</Loaded>
    </>
  );
}

/** The pods that an ended workload has left running can still be cancelled. */
function isSteerable({ endedAt, outcome, reason }: GroupDetail): boolean {
  return !endedAt && (!outcome || reason === outcome);
}

function Detail({ group }: { readonly group: GroupDetail }) {
  const { message, reason, outcome, scaleUp, progress, release, vendorTasks, siblings } = group;
  return (
    <div class="beside">
      <div class="stack">
        {message && (
          <Card title={outcome ? "Why it is not over" : "Why it waits"} note={reason}>
            <p class="body">{message}</p>
          </Card>
        )}
        <DependenciesCard {...group} />
        <Card title="History">
          <History entries={group.history} />
        </Card>
        {siblings.length > 0 && (
          <Card title="Its workload's other groups">
            <GroupTable groups={siblings} pageSize={20} />
          </Card>
        )}
        <PodSetsCard {...group} />
        <PodsCard {...group} />
      </div>
      <div class="stack">
        {(progress || release || vendorTasks.length > 0) && <TasksCard {...group} />}
        <Summary group={group} />
        {scaleUp && <ScaleUpCard {...scaleUp} />}
        <PoolsCard {...group} />
      </div>
    </div>
  );
}

function Summary({ group }: { readonly group: GroupDetail }) {
  const when = (time: string | null) => time && <When time={time} />;
  return (
    <Card title="Summary">
      <Facts
        facts={{
          Outcome: group.outcome,
          ID: group.id,
          Workload: group.workloads.length > 0 && <Workloads {...group} />,
          Tenant: group.tenant && <a href={href("tenants")}>{group.tenant}</a>,
          "Submitted by": group.submitter,
          "Suspended by": group.suspendedBy,
          "Place in line": group.position,
          "Estimated start": isWaiting(group) && group.estimatedStart && <Start group={group} />,
          "Likely start": isWaiting(group) && group.estimatedEarliest && group.estimatedLatest && (
            <Between earliest={group.estimatedEarliest} latest={group.estimatedLatest} />
          ),
          Tasks: group.tasks && formatTaskCounts(group.tasks),
          Size: group.tasks && group.size === 1 ? null : podsText(group),
          Spares: group.spares && `${group.spares.kept} of ${group.spares.wanted}`,
          Requests: amountsText(group.requests),
          Nodes: group.nodes.length > 0 && nodesText(group.nodes),
          "Time limit": group.timeLimit ?? "none",
          Priority: group.priority,
          Attempt: group.attempt,
          Created: when(group.createdAt),
          Queued: when(group.queuedAt),
          Started: when(group.startedAt),
          Ends: group.endsAt && <When time={group.endsAt} due />,
          Ended: when(group.endedAt),
        }}
      />
    </Card>
  );
}

function History({ entries }: { readonly entries: GroupDetail["history"] }) {
  if (entries.length === 0) return <Empty title="Nothing has happened yet" />;
  return (
    <ol class="history" reversed>
      {entries.toReversed().map(({ at, event, message }) => (
        <li key={`${at} ${event} ${message}`}>
          <strong>{event}</strong>{" "}
          <span class="hint">
            <When time={at} />
          </span>
          <p>{message}</p>
        </li>
      ))}
    </ol>
  );
}
