import type { GroupDetail } from "../../src/api/schemas.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card, Facts } from "../ui/card.tsx";
import { count } from "../ui/format.ts";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";

type Task = GroupDetail["vendorTasks"][number];

const TONES: Record<Task["state"], Tone> = {
  queued: "reserved",
  running: "running",
  completed: "good",
  failed: "bad",
  cancelled: "idle",
};

/** Where a shared gang's work stands in the outside queue. */
export function TasksCard({ progress, release, taskIds, vendorTasks }: GroupDetail) {
  // A gang that an earlier Berth released has only the ids.
  const tasks: readonly (Pick<Task, "id"> & Partial<Task>)[] =
    vendorTasks.length > 0 ? vendorTasks : taskIds.map((id) => ({ id }));
  const waiting = release ? null : progress;
  return (
    <Card title="Outside queue">
      {waiting?.position != null && (
        <p class="body">
          Position <strong class="figure">{count(waiting.position)}</strong>
        </p>
      )}
      <Facts
        facts={{
          "At the front": waiting?.estimatedFront && <When time={waiting.estimatedFront} due />,
          Submitted: progress && count(progress.tasks, "task"),
          Outstanding: progress && count(progress.outstanding),
          Failed: progress?.failed ? count(progress.failed) : undefined,
          Reported: progress && <When time={progress.reportedAt} />,
          Problem: progress?.problem,
          Released: release && <When time={release.at} />,
          // A pod chose it, so it is never a link.
          Result: release?.resultUri && <code>{release.resultUri}</code>,
        }}
      />
      {tasks.length > 0 && (
        <Table
          rows={tasks}
          pageSize={5}
          columns={{
            Task: ({ id, resultUri }) => (
              <>
                <code>{id}</code>
                {resultUri && (
                  <small>
                    <code>{resultUri}</code>
                  </small>
                )}
              </>
            ),
            "Last seen": ({ state }) => state && <Badge tone={TONES[state]}>{state}</Badge>,
          }}
        />
      )}
    </Card>
  );
}
