import type { GroupDetail } from "../../src/api/schemas.ts";
import { formatDevices } from "../../src/core/devices/device-text.ts";
import { groupHref } from "../data/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Card } from "../ui/card.tsx";
import { count, NONE, pairs } from "../ui/format.ts";
import { Table } from "../ui/table.tsx";

// The cards that list what a group is made of, has and waits for. Each is left out if it would be empty.

type PodSet = GroupDetail["podSets"][number];

const CONDITIONS: Record<GroupDetail["after"][number]["on"], string> = {
  ok: "must succeed",
  any: "must end",
  failed: "must fail",
  started: "must start",
};

export function DependenciesCard({ namespace, after }: GroupDetail) {
  if (after.length === 0) return null;
  return (
    <Card title="Dependencies">
      <Table
        rows={after}
        pageSize={10}
        keptAs="after"
        columns={{
          After: ({ name, ...run }) =>
            run.id || run.workload ? <a href={groupHref(namespace, name, run)}>{name}</a> : name,
          Condition: ({ on }) => CONDITIONS[on],
          State: ({ met }) => <Badge tone={met ? "good" : "idle"}>{met ? "met" : "not met"}</Badge>,
        }}
      />
    </Card>
  );
}

/** A workload whose pods are several groups leads to all of them. */
export function Workloads({ namespace, workloads }: GroupDetail) {
  return (
    <>
      {workloads.map(({ kind, name, uid, whole }) => (
        <div key={uid}>
          {whole ? (
            `${kind}/${name}`
          ) : (
            <a href={groupHref(namespace, name, { workload: uid })}>
              {kind}/{name}
            </a>
          )}
        </div>
      ))}
    </>
  );
}

export function PodSetsCard({ podSets, endedAt }: GroupDetail) {
  if (podSets.length === 0) return null;
  return (
    <Card title="Pod sets">
      <Table<PodSet>
        rows={podSets}
        pageSize={10}
        columns={{
          "Pod set": ({ name, workload }) => (
            <div class="name">
              {name}
              <small>{workload}</small>
            </div>
          ),
          Size: (set) => (
            <>
              {sizeText(set)}
              <small>{timingText(set)}</small>
            </>
          ),
          ...(!endedAt && {
            Now: ({ pods, placed }: PodSet) => `${count(pods)}\u00a0made, ${count(placed)}\u00a0placed`,
          }),
        }}
      />
    </Card>
  );
}

function sizeText({ count: least, most, elastic, waves }: PodSet): string {
  if (!elastic || most === least) return `${count(least, "pod")}${waves ? " at a time" : ""}`;
  return most === null ? `at least ${count(least, "pod")}` : `${count(least)} to ${count(most, "pod")}`;
}

function timingText({ late, stage }: PodSet): string {
  const lateText =
    late &&
    `${late.first > 0 ? `${count(late.first)} made at once, and the rest` : "made"} once earlier pods are ${late.after}`;
  return [lateText, stage && `begins in stage ${stage}`].filter(Boolean).join("; ");
}

export function PodsCard({ members }: GroupDetail) {
  if (members.length === 0) return null;
  return (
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
  );
}

export function PoolsCard({ pools }: GroupDetail) {
  if (pools.length === 0) return null;
  return (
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
  );
}
