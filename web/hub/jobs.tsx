import type { Job, JobList, JobState } from "../../src/hub/schemas.ts";
import { useReading } from "../data/reading.ts";
import { href } from "../data/route.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card } from "../ui/card.tsx";
import { NONE } from "../ui/format.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";
import { POLL_MS } from "./pace.ts";

const TONES: Record<JobState, Tone> = {
  waiting: "standby",
  assigned: "reserved",
  accepted: "reserved",
  queued: "reserved",
  running: "running",
  succeeded: "good",
  failed: "bad",
  cancelled: "idle",
};

export function StateBadge({ state, cancelling }: Job) {
  return cancelling ? <Badge tone="idle">cancelling</Badge> : <Badge tone={TONES[state]}>{state}</Badge>;
}

const COLUMNS = {
  Job: ({ id, name }: Job) => <a href={href("jobs", id)}>{name}</a>,
  Namespace: ({ namespace }: Job) => namespace,
  State: (job: Job) => <StateBadge {...job} />,
  Cluster: ({ cluster }: Job) => cluster ?? NONE,
  Submitted: ({ submittedAt }: Job) => <When time={submittedAt} />,
  Why: ({ message }: Job) => message,
};

export function JobsCard({ title, limit }: { readonly title: string; readonly limit: number }) {
  const reading = useReading<JobList>(`jobs?limit=${limit}`, POLL_MS);
  return (
    <Card title={title} note={reading.data?.jobs.length === limit && `The newest ${limit}`}>
      <Loaded reading={reading}>
        {({ jobs }) =>
          jobs.length > 0 ? (
            <Table rows={jobs} columns={COLUMNS} keyOf={({ id }) => id} keptAs="page" />
          ) : (
            <Empty title="No jobs">
              Send one with <code>berth submit -f FILE</code>.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
