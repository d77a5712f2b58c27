import type { Pool } from "../../src/api/schemas.ts";
import { formatDuration, SECOND } from "../../src/core/base/duration.ts";
import { useReading } from "../data/reading.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card, Facts } from "../ui/card.tsx";
import { count, pairs, sentence } from "../ui/format.ts";
import { Meter } from "../ui/meter.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { When } from "../ui/when.tsx";

/** What others have of a pool changes without an event. */
const POLL_MS = 3 * SECOND;

const TONES: Record<Pool["state"], Tone> = {
  usable: "good",
  idle: "idle",
  unknown: "reserved",
  unusable: "bad",
};

export function PoolsPage() {
  const reading = useReading<{ pools: Pool[] }>("pools", POLL_MS);
  return (
    <>
      <h1 class="unseen">Pools</h1>
      <Loaded reading={reading}>
        {({ pools }) =>
          pools.length > 0 ? (
            <div class="tiles">
              {pools.map((pool) => (
                <PoolCard key={pool.name} {...pool} />
              ))}
            </div>
          ) : (
            <Empty title="No pools">
              Licences and other things outside the cluster go under <code>pools</code> in the config.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function PoolCard({ name, type, kind, attributes, total, free, state, problem, reportedAt, ...pool }: Pool) {
  const parts = (
    [
      ["booked by Berth", "running", pool.booked],
      ["used by others", "idle", pool.outside ?? 0],
      ["kept for others", "reserved", pool.headroom],
    ] as const
  ).map(([label, tone, value]) => ({ label, tone, value, text: count(value) }));
  return (
    <Card title={name} tools={<Badge tone={TONES[state]}>{state}</Badge>}>
      {problem && <p class={`notice ${TONES[state]}`}>{sentence(problem)}</p>}
      {total !== null && free !== null && (
        <div class="gauge">
          <h3>{type}</h3>
          <p>
            <strong class="figure">{count(free)}</strong> free of {count(total)}
          </p>
          <Meter total={total} parts={parts} />
        </div>
      )}
      <Facts
        facts={{
          ...(free === null && { Free: "unknown", "Last total": total, "Booked by Berth": pool.booked }),
          Request: <code>berth.dev/{type}</code>,
          Kind: kind,
          Attributes: pairs(attributes),
          Queue: pool.queue && (
            <>
              {formatDuration(pool.queue.waitSeconds * SECOND, 2)}, seen by a {pool.queue.source}{" "}
              <When time={pool.queue.seenAt} />
            </>
          ),
          Reported: reportedAt && <When time={reportedAt} />,
        }}
      />
    </Card>
  );
}
