import type { ComponentChildren } from "preact";
import type { HistoryPage, PastGroup } from "../../src/api/accounting-schemas.ts";
import { formatTaskCounts } from "../../src/api/task-counts.ts";
import { formatDuration, SECOND } from "../../src/core/base/duration.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { href, setParameters, useParameters, withParameters } from "../data/route.ts";
import { Card } from "../ui/card.tsx";
import { count, NONE } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { SearchInput } from "../ui/search.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Pager, Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";
import { GroupName, MadeBy, OutcomeBadge } from "./group-table.tsx";

const PAGE_SIZE = 50;

const span = (seconds: number): string => formatDuration(seconds * SECOND, 2);

const COLUMNS: Record<string, (group: PastGroup) => ComponentChildren> = {
  Group: (group) => <GroupName group={group} withId />,
  Workload: (group) => <MadeBy {...group} />,
  Outcome: ({ outcome }) => <OutcomeBadge outcome={outcome} />,
  Ended: ({ endedAt }) => <When time={endedAt} />,
  Waited: ({ waitSeconds }) => span(waitSeconds),
  Ran: ({ runSeconds }) => (runSeconds === null ? NONE : span(runSeconds)),
  Needed: ({ tasks, size, requests }) => (
    <div class="needs">
      {tasks ? formatTaskCounts(tasks) : size === null ? NONE : count(size, "pod")}
      <small>{amountsText(requests)}</small>
    </div>
  ),
  Nodes: ({ nodes: [first = NONE, ...others] }) => (
    <div class="names">
      {first}
      {others.length > 0 && <small>and {count(others.length)} more</small>}
    </div>
  ),
};

export function PastGroupsPage({ namespace }: { readonly namespace: string }) {
  const parameters = useParameters();
  const search = parameters.search ?? "";
  // Where each earlier page ended. A page stays the same while newer groups end, which one that is counted would not.
  const marks = parameters.after?.split("_") ?? [];
  const turnTo = (after: readonly string[]) => () => setParameters({ after: after.join("_") });
  const reading = useReading<HistoryPage>(
    withQuery("history", { namespace, search, limit: `${PAGE_SIZE}`, continue: marks.at(-1) ?? "" }),
  );
  const next = reading.data?.continue;

  const tools = (
    <SearchInput
      label="Find a name, pod, node or words"
      value={search}
      onSearch={(search) => setParameters({ search, after: null })}
    />
  );
  return (
    <>
      <h1 class="unseen">History</h1>
      <Card title="History" note="Groups that are over, the latest to end first" tools={tools}>
        <Loaded reading={reading} advice={scopeAdvice(namespace)}>
          {({ groups }) =>
            groups.length > 0 ? (
              <Table rows={groups} pageSize={PAGE_SIZE} keyOf={({ id }) => id} columns={COLUMNS} />
            ) : (
              <Empty title={search || marks.length > 0 ? "No past group matches" : "No group has ended yet"}>
                Groups that wait or run are under{" "}
                <a href={withParameters(href("groups"), { search })}>Groups</a>.
              </Empty>
            )
          }
        </Loaded>
        {(next || marks.length > 0) && (
          <Pager
            onPrevious={marks.length > 0 && turnTo(marks.slice(0, -1))}
            onNext={next ? turnTo([...marks, next]) : false}
          >
            Page {count(marks.length + 1)}
          </Pager>
        )}
      </Card>
    </>
  );
}
