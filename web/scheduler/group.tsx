import type { GroupDetail } from "../../src/api/schemas.ts";
import { formatTaskCounts } from "../../src/api/task-counts.ts";
import { SECOND } from "../../src/core/base/duration.ts";
import { formatDevices } from "../../src/core/devices/device-text.ts";
import { useReading } from "../data/reading.ts";
import { href } from "../data/route.ts";
import { Card, Facts } from "../ui/card.tsx";
import { NONE, pairs } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Between, When } from "../ui/when.tsx";
import { GroupTable, isWaiting, podsText, Start, StateBadge } from "./group-table.tsx";
import { ScaleUpCard } from "./scale-up.tsx";
import { TasksCard } from "./tasks.tsx";

/** Its place in line, and its task's, change without an event. */
const POLL_MS = 3 * SECOND;

export function GroupPage({ namespace, name }: Pick<GroupDetail, "namespace" | "name">) {
  const path = `groups/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
  const reading = useReading<GroupDetail>(path, POLL_MS);
  return (
    <>
      <div class="heading">
        <p class="hint">
          <a href={href("groups")}>Groups</a> / {namespace}
        </p>
        <h1>{reading.data?.name ?? name}</h1>
        {reading.data && <StateBadge group={reading.data} />}
      </div>
      <Loaded reading={reading}>{(group) => <Detail group={group} />}</Loaded>
    </>
  );
}

function Detail({ group }: { readonly group: GroupDetail }) {
  const { message, reason, scaleUp, progress, release, members, pools, siblings } = group;
  return (
    <div class="beside">
      <div class="stack">
        {message && (
          <Card title="Why it waits" note={reason}>
            <p class="body">{message}</p>
          </Card>
        )}
        <Card title="History">
          <History entries={group.history} />
        </Card>
        {siblings.length > 0 && (
          <Card title="Its workload's other groups">
            <GroupTable groups={siblings} pageSize={20} />
          </Card>
        )}
        {members.length > 0 && (
          <Card title="Pods">
            <Table<GroupDetail["members"][number]>
              rows={members}
              pageSize={20}
              columns={{
                Pod: ({ name }) => name,
                Node: ({ node }) => node ?? NONE,
                ...(members.some(({ devices }) => devices) && {
                  Devices: ({ devices = [] }) => formatDevices(devices) || NONE,
                }),
              }}
            />
          </Card>
        )}
      </div>
      <div class="stack">
        {(progress || release) && <TasksCard {...group} />}
        <Summary group={group} />
        {scaleUp && <ScaleUpCard {...scaleUp} />}
        {pools.length > 0 && (
          <Card title="Pools">
            <Table
              rows={pools}
              columns={{
                Pool: ({ name, attributes }) => (
                  <>
                    {name}
                    <small>{pairs(attributes)}</small>
                  </>
                ),
                Units: ({ count, type }) => `${count} ${type}`,
              }}
            />
          </Card>
        )}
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
          Tenant: group.tenant,
          "Submitted by": group.submitter,
          After:
            group.after.map(({ name, on, met }) => `${on}:${name}${met ? " (met)" : ""}`).join(", ") || null,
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
