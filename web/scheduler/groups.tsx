import { useState } from "preact/hooks";
import type { Group } from "../../src/api/schemas.ts";
import { GROUP_STATES } from "../../src/engine/ports/records.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { Card } from "../ui/card.tsx";
import { scopeAdvice } from "../ui/scope.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { GroupTable, waitingFirst } from "./group-table.tsx";

export function GroupsPage({ namespace }: { readonly namespace: string }) {
  const [state, setState] = useState("");
  const [search, setSearch] = useState("");
  const reading = useReading<{ groups: Group[] }>(withQuery("groups", { namespace, state, all: "true" }));
  const wanted = search.trim().toLowerCase();
  const matches = (group: Group): boolean =>
    `${group.namespace}/${group.name} ${group.reason ?? ""}`.toLowerCase().includes(wanted);

  const tools = (
    <>
      <input
        type="search"
        aria-label="Find a name or reason"
        placeholder="Find a name or reason"
        value={search}
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
      <select
        aria-label="State"
        value={state}
        onChange={({ currentTarget }) => setState(currentTarget.value)}
      >
        <option value="">Any state</option>
        {GROUP_STATES.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </>
  );
  return (
    <>
      <h1 class="unseen">Groups</h1>
      <Card title="Groups" note="Waiting, then started, then the last 100 to end" tools={tools}>
        <Loaded reading={reading} advice={scopeAdvice(namespace)}>
          {({ groups }) => {
            const found = groups.filter(matches);
            if (found.length > 0) return <GroupTable key={wanted} groups={waitingFirst(found)} />;
            return <Empty title={wanted || state ? "No group matches" : "No groups yet"} />;
          }}
        </Loaded>
      </Card>
    </>
  );
}
