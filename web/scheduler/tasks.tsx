import type { GroupDetail } from "../../src/api/schemas.ts";
import { Card, Facts } from "../ui/card.tsx";
import { count } from "../ui/format.ts";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";

/** Where a shared gang's work stands in the outside queue. */
export function TasksCard({ progress, release, taskIds }: GroupDetail) {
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
      {taskIds.length > 0 && (
        <Table rows={taskIds} pageSize={5} columns={{ Task: (id) => <code>{id}</code> }} />
      )}
    </Card>
  );
}
