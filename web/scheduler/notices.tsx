import type { QueueStatus } from "../../src/api/steering-schemas.ts";
import { useReading } from "../data/reading.ts";
import { When } from "../ui/when.tsx";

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
      {suspended && (
        <p class="notice bad" role="note">
          <strong>The queue is suspended.</strong> {suspended.by} suspended it <When time={suspended.at} />.
          No waiting group starts until <code>berth resume --queue</code>.
        </p>
      )}
    </>
  );
}
