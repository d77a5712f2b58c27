import { useState } from "preact/hooks";
import type { Hold, HoldList } from "../../src/api/capacity-schemas.ts";
import { useReading } from "../data/reading.ts";
import { send, withQuery } from "../data/request.ts";
import { href } from "../data/route.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Field } from "../ui/form.tsx";
import { count, nodesText } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";

const TONES: Record<Hold["state"], Tone> = { scheduled: "reserved", held: "held", displaced: "bad" };

export function HoldsPage({ namespace }: { readonly namespace: string }) {
  const reading = useReading<HoldList>(withQuery("holds", { namespace }));
  return (
    <>
      <h1 class="unseen">Holds</h1>
      <Card title="Holds" note="Room kept for pods that are still to come">
        <Loaded reading={reading} advice={scopeAdvice(namespace)}>
          {({ holds }) =>
            holds.length > 0 ? (
              <HoldTable holds={holds} />
            ) : (
              <Empty title="No holds">
                Take one in <a href={href("fit")}>Will it fit?</a>, or with <code>berth hold</code>.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

function HoldTable({ holds }: { readonly holds: readonly Hold[] }) {
  return (
    <Table
      rows={holds}
      keyOf={({ id }) => id}
      columns={{
        Hold: ({ id, namespace, automatic }) => (
          <div class="name">
            <code>{id}</code>
            <small>
              {namespace}
              {automatic && " · for a group's later pods"}
            </small>
          </div>
        ),
        State: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge>,
        Shape: ({ shape, timeLimit }) => (timeLimit ? `${shape} for ${timeLimit}` : shape),
        Unclaimed: ({ remaining, claimedPods }) => (
          <>
            {amountsText(remaining)}
            {claimedPods > 0 && <small>{count(claimedPods, "pod")} claimed</small>}
          </>
        ),
        Nodes: ({ nodes }) => nodesText(nodes),
        Start: ({ startAt }) => <When time={startAt} />,
        Expiry: ({ expiresAt }) => <When time={expiresAt} due />,
        Actions: (hold) => <Actions {...hold} />,
      }}
    />
  );
}

function Actions({ id, shape, expiresAt, automatic }: Hold) {
  const [ttl, setTtl] = useState("15m");
  const path = `holds/${encodeURIComponent(id)}`;
  return (
    <div class="actions">
      {!automatic && (
        <Confirm
          label="Renew"
          title={`Renew ${id}?`}
          confirm="Renew the hold"
          act={() => send(path, { method: "PATCH", body: { ttl: ttl.trim() } })}
        >
          <p>
            It expires <When time={expiresAt} due />. Once renewed, it lasts at least this long from now, or
            from its start if that is later. A renewal never shortens it.
          </p>
          <Field label="Renew for" name="ttl" value={ttl} onEdit={setTtl} />
        </Confirm>
      )}
      <Confirm
        label="Release"
        title={`Release ${id}?`}
        confirm="Release the hold"
        look="danger"
        act={() => send(path, { method: "DELETE" })}
      >
        <p>
          Others may at once take the room that is held for {shape}. Pods that have claimed some of it keep
          running.
        </p>
      </Confirm>
    </div>
  );
}
