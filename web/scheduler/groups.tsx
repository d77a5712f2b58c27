import type { Group } from "../../src/api/schemas.ts";
import { GROUP_STATES } from "../../src/engine/ports/records.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { href, setParameters, useParameters, withParameters } from "../data/route.ts";
import { Card } from "../ui/card.tsx";
import { scopeAdvice } from "../ui/scope.tsx";
import { SearchInput } from "../ui/search.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { GroupTable, waitingFirst } from "./group-table.tsx";

export function GroupsPage({ namespace }: { readonly namespace: string }) {
  const parameters = useParameters();
  const [state, search] = [parameters.state ?? "", parameters.search ?? ""];
  const reading = useReading<{ groups: Group[] }>(
    withQuery("groups", { namespace, state, search, all: "true" }),
  );

  const tools = (
    <>
      <SearchInput
        label="Find a name, pod, node or words"
        value={search}
        onSearch={(search) => setParameters({ search, page: null })}
      />
      <select
        aria-label="State"
        value={state}
        onChange={({ currentTarget }) => setParameters({ state: currentTarget.value, page: null })}
      >
        <option value="">Any state</option>
        {GROUP_STATES.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </>
  );
  const note = (
    <>
      Waiting, then started, then the last 100 {search || state ? "such groups " : ""}to end.{" "}
      <a href={withParameters(href("history"), { search })}>All that have ended</a>
    </>
  );
  return (
    <>
      <h1 class="unseen">Groups</h1>
      <Card title="Groups" note={note} tools={tools}>
        <Loaded reading={reading} advice={scopeAdvice(namespace)}>
          {({ groups }) =>
            groups.length > 0 ? (
              <GroupTable groups={waitingFirst(groups)} wide />
            ) : (
              <Empty title={search || state ? "No group matches" : "No groups yet"} />
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
