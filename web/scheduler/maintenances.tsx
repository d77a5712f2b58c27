import { useState } from "preact/hooks";
import type { Maintenance } from "../../src/api/steering-schemas.ts";
import { useCell } from "../data/cell.ts";
import { clock } from "../data/clock.ts";
import { useAllowed } from "../data/permissions.ts";
import { send } from "../data/request.ts";
import { Card } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Field, instantOf } from "../ui/form.tsx";
import { count, NONE } from "../ui/format.ts";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";

/** It is left out for a viewer who has none to see, and may not book one. */
export function MaintenanceCard({ maintenances }: { readonly maintenances: readonly Maintenance[] }) {
  const may = useAllowed("maintenances");
  const none = maintenances.length === 0;
  if (none && !may("create")) return null;
  const columns = {
    Id: ({ id }: Maintenance) => <code class="unbroken">{id}</code>,
    Nodes: ({ nodes, matchingNodes }: Maintenance) => (
      <div class="name">
        {count(matchingNodes, "node")}
        <small>{nodes}</small>
      </div>
    ),
    Start: ({ from }: Maintenance) => <When time={from} />,
    End: ({ until }: Maintenance) => <When time={until} due />,
    "Booked by": ({ by }: Maintenance) => <div class="prose">{by}</div>,
    "In the way": ({ podsInTheWay }: Maintenance) => (podsInTheWay > 0 ? count(podsInTheWay, "pod") : NONE),
    ...(may("delete") && { Actions: (maintenance: Maintenance) => <Cancel {...maintenance} /> }),
  };
  return (
    <Card title="Maintenance" note={none && "None is booked"} tools={may("create") && <Book />}>
      {!none && <Table rows={maintenances} columns={columns} keyOf={({ id }) => id} pageSize={5} />}
    </Card>
  );
}

const BLANK = { nodes: "", from: "", for: "" };

function Book() {
  const [draft, setDraft] = useState(BLANK);
  const field = (name: keyof typeof BLANK) => ({
    name,
    value: draft[name],
    onEdit: (value: string) => setDraft({ ...draft, [name]: value }),
  });
  const book = async (): Promise<void> => {
    const body = { nodes: draft.nodes.trim(), from: instantOf(draft.from), for: draft.for.trim() };
    await send("maintenances", { method: "POST", body });
    setDraft(BLANK);
  };
  return (
    <Confirm label="Book a maintenance" title="Book a maintenance" confirm="Book" act={book}>
      <p>No pod starts on these nodes unless it will end in time. Nothing is evicted.</p>
      <Field label="Node selector" placeholder="rack=r1" required {...field("nodes")} />
      <Field label="From, if not now" type="datetime-local" {...field("from")} />
      <Field label="Duration" placeholder="2h" {...field("for")} />
    </Confirm>
  );
}

function Cancel({ id, from, matchingNodes }: Maintenance) {
  const begun = Date.parse(from) <= useCell(clock);
  return (
    <Confirm
      label="Cancel"
      title={`Cancel ${id}?`}
      confirm="Cancel the maintenance"
      look="danger"
      act={() => send(`maintenances/${encodeURIComponent(id)}`, { method: "DELETE" })}
    >
      <p>
        {begun && "It is under way. "}Pods may start on its {count(matchingNodes, "node")} at once.
      </p>
    </Confirm>
  );
}
