import type { QueueStatus } from "../../src/api/steering-schemas.ts";
import { useAllowed } from "../data/permissions.ts";
import { useReading } from "../data/reading.ts";
import { send } from "../data/request.ts";
import { Confirm } from "../ui/confirm.tsx";
import { When } from "../ui/when.tsx";

const WHILE_SUSPENDED =
  "No queued group starts, and no hold is given. What has begun goes on, so a gang on standby can still start.";

/** What changes the meaning of every page. */
export function Notices() {
  const { shadow, suspended } = useReading<QueueStatus>("queue").data ?? {};
  return (
    <>
      {shadow && (
        <p class="notice standby" role="note">
          <strong>Shadow mode.</strong> This is what Berth would do; it changes nothing in the cluster. A
          group shown as running may have started only in this plan.
        </p>
      )}
      {suspended && <Suspension {...suspended} />}
    </>
  );
}

function Suspension({ by, at }: NonNullable<QueueStatus["suspended"]>) {
  const may = useAllowed("queue");
  return (
    <div class="notice bad spread" role="note">
      <p>
        <strong>The queue is suspended.</strong> {by} suspended it <When time={at} />. {WHILE_SUSPENDED}
      </p>
      {may("resume") && (
        <Confirm
          label="Resume the queue"
          title="Resume the queue?"
          confirm="Resume"
          act={() => send("queue/resume", { method: "POST" })}
        >
          <p>Queued groups will start as they fit. Those that were suspended one by one stay so.</p>
        </Confirm>
      )}
    </div>
  );
}

export function SuspendQueue() {
  const { data } = useReading<QueueStatus>("queue");
  const may = useAllowed("queue");
  if (data?.suspended !== null || !may("suspend")) return null;
  return (
    <Confirm
      label="Suspend the queue"
      title="Suspend the queue?"
      confirm="Suspend"
      look="danger"
      act={() => send("queue/suspend", { method: "POST" })}
    >
      <p>This is for every namespace. {WHILE_SUSPENDED}</p>
    </Confirm>
  );
}
