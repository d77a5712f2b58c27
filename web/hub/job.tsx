import { formatDuration, SECOND } from "../../src/core/base/duration.ts";
import type { Decision, JobDetail, Verdict } from "../../src/hub/schemas.ts";
import { useReading } from "../data/reading.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card, Facts } from "../ui/card.tsx";
import { NONE, sentence } from "../ui/format.ts";
import { Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";
import { StateBadge } from "./jobs.tsx";
import { POLL_MS } from "./pace.ts";

const TONES: Record<Verdict["outcome"], Tone> = {
  won: "good",
  outranked: "reserved",
  filtered: "idle",
  unfit: "idle",
  unavailable: "standby",
  error: "bad",
};

export function JobPage({ id }: { readonly id: string }) {
  const reading = useReading<JobDetail>(`jobs/${encodeURIComponent(id)}`, POLL_MS);
  return (
    <Loaded reading={reading}>
      {(job) => (
        <>
          <h1 class="unseen">{job.name}</h1>
          <Card title={`${job.namespace}/${job.name}`} note={job.id} tools={<StateBadge {...job} />}>
            <Facts
              facts={{
                Cluster: job.cluster,
                Why: job.message,
                Kind: job.kind,
                Submitted: <When time={job.submittedAt} />,
                By: job.submitter ?? "the admin",
                Attributes: Object.keys(job.attributes).length > 0 && (
                  <code>{JSON.stringify(job.attributes)}</code>
                ),
                ...rulesOf(job),
              }}
            />
          </Card>
          {job.decisions.map((decision, index) => <DecisionCard key={index} {...decision} />).reverse()}
        </>
      )}
    </Loaded>
  );
}

function rulesOf({ selection }: JobDetail) {
  if (!selection) return { Selection: "the hub's default" };
  const rules = selection.map(({ algorithm, ...options }, index) => {
    const parts = [algorithm, ...Object.entries(options).map((option) => option.join(" "))];
    return [`Rule ${index + 1}`, <code key={index}>{parts.join("; ")}</code>] as const;
  });
  return Object.fromEntries(rules);
}

function DecisionCard({ at, cause, cluster, rule, algorithm, shape, verdicts }: Decision) {
  const timed = algorithm === "earliest";
  const columns = {
    Cluster: ({ cluster }: Verdict) => cluster,
    Outcome: ({ outcome }: Verdict) => <Badge tone={TONES[outcome]}>{outcome}</Badge>,
    [timed ? "Wait" : "Value"]: ({ value }: Verdict) => {
      if (value === undefined) return NONE;
      return timed ? formatDuration(value * SECOND, 2) : Number(value.toPrecision(6));
    },
    Why: ({ message }: Verdict) => message && sentence(message),
  };
  const how = cluster && `By rule ${rule} (${algorithm})${shape ? `, with the shape ${shape}` : ""}`;
  return (
    <Card
      title={cluster ? `Assigned to ${cluster}` : "No cluster could take it"}
      note={cause ? `${cause} ${how ?? ""}` : how}
      tools={<When time={at} />}
    >
      {verdicts.length > 0 && <Table rows={verdicts} columns={columns} pageSize={20} />}
    </Card>
  );
}
