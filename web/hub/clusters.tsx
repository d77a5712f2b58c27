import type { Cluster, ClusterList } from "../../src/hub/schemas.ts";
import { useReading } from "../data/reading.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card, Facts } from "../ui/card.tsx";
import { count, sentence } from "../ui/format.ts";
import { Gauge } from "../ui/gauge.tsx";
import { byInterest } from "../ui/resources.ts";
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
  const usage = capacity?.[resource ?? ""];
  const stated = Object.entries(summary).map(([key, value]) => [`state.${key}`, `${value}`]);
  return (
    <Card title={name} tools={<Badge tone={TONES[status]}>{status}</Badge>}>
      {problem && <p class="alert">{sentence(`its state is faulty: ${problem}`)}</p>}
      {resource && usage && <Gauge resource={resource} used={usage.total - usage.free} {...usage} />}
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
