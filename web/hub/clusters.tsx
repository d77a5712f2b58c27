import type { Cluster, ClusterList } from "../../src/hub/schemas.ts";
import { useReading } from "../data/reading.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card, Facts } from "../ui/card.tsx";
import { count, sentence } from "../ui/format.ts";
import { Meter } from "../ui/meter.tsx";
import { amountText, byInterest, resourceLabel } from "../ui/resources.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { When } from "../ui/when.tsx";
import { JobsCard } from "./jobs.tsx";
import { POLL_MS } from "./pace.ts";

const TONES: Record<Cluster["status"], Tone> = { ready: "good", quiet: "idle", revoked: "bad" };

export function ClustersPage() {
  const reading = useReading<ClusterList>("clusters", POLL_MS);
  return (
    <>
      <h1 class="unseen">Clusters</h1>
      <Loaded reading={reading} advice="Your own jobs are below.">
        {({ clusters }) =>
          clusters.length > 0 ? (
            <div class="tiles">
              {clusters.map((cluster) => (
                <ClusterCard key={cluster.name} {...cluster} />
              ))}
            </div>
          ) : (
            <Empty title="No clusters">
              Register one with <code>berth clusters add NAME</code>.
            </Empty>
          )
        }
      </Loaded>
      <JobsCard title="Latest jobs" limit={10} />
    </>
  );
}

function ClusterCard({
  name,
  status,
  reportedAt,
  assigned,
  unreported,
  summary,
  capacity,
  problem,
}: Cluster) {
  const [resource] = byInterest(Object.keys(capacity ?? {}));
  const stated = Object.entries(summary).map(([key, value]) => [`state.${key}`, `${value}`]);
  return (
    <Card title={name} tools={<Badge tone={TONES[status]}>{status}</Badge>}>
      {problem && <p class="alert">{sentence(`its state is faulty: ${problem}`)}</p>}
      {resource && <Gauge resource={resource} {...capacity![resource]!} />}
      <Facts
        facts={{
          Reported: reportedAt ? <When time={reportedAt} /> : "never",
          "Hub's jobs":
            count(assigned) + (unreported > 0 ? ` (${count(unreported)} not yet in its report)` : ""),
          ...Object.fromEntries(stated),
        }}
      />
    </Card>
  );
}

function Gauge({
  resource,
  total,
  free,
}: {
  readonly resource: string;
  readonly total: number;
  readonly free: number;
}) {
  const used = total - free;
  return (
    <div class="gauge">
      <h3>{resourceLabel(resource)}</h3>
      <p>
        <strong class="figure">{amountText(resource, free)}</strong> free of {amountText(resource, total)}
      </p>
      <Meter
        total={total}
        parts={[{ label: "used", tone: "running", value: used, text: amountText(resource, used) }]}
      />
    </div>
  );
}
