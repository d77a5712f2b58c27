import { useState } from "preact/hooks";
import type { Hold, HoldList } from "../../src/api/capacity-schemas.ts";
import { useAction } from "../data/action.ts";
import { noteChange } from "../data/changes.ts";
import { useReading } from "../data/reading.ts";
import { send, withQuery } from "../data/request.ts";
import { href } from "../data/route.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card } from "../ui/card.tsx";
import { count, nodesText } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { Alert, Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";

const TONES: Record<Hold["state"], Tone> = { scheduled: "reserved", held: "held", displaced: "bad" };

export function HoldsPage({ namespace }: { readonly namespace: string }) {
  const reading = useReading<HoldList>(withQuery("holds", { namespace }));
  const [ttl, setTtl] = useState("15m");
  const tools = (
    <label class="inline">
      Renew for
      <input size={6} value={ttl} onInput={({ currentTarget }) => setTtl(currentTarget.value)} />
    </label>
  );
  return (
    <>
      <h1 class="unseen">Holds</h1>
      <Card title="Holds" note="Room kept for pods that are still to come" tools={tools}>
        <Loaded reading={reading} advice={scopeAdvice(namespace)}>
          {({ holds }) =>
            holds.length > 0 ? (
              <HoldTable holds={holds} ttl={ttl} />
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

function HoldTable({ holds, ttl }: { readonly holds: readonly Hold[]; readonly ttl: string }) {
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
        Actions: ({ id }) => <Actions id={id} ttl={ttl} />,
      }}
    />
  );
}

function Actions({ id, ttl }: { readonly id: string; readonly ttl: string }) {
  const { run, error } = useAction();
  // Room that is released may be gone at once, so it takes a second press.
  const [armed, setArmed] = useState(false);
  const call = (method: "PATCH" | "DELETE", body?: object): void =>
    run(() => send(`holds/${encodeURIComponent(id)}`, { method, body }).then(noteChange));
  return (
    <div class="actions">
      <button type="button" onClick={() => call("PATCH", { ttl: ttl.trim() })}>
        Renew
      </button>
      <button
        type="button"
        class={armed ? "danger" : undefined}
        onClick={() => (armed ? call("DELETE") : setArmed(true))}
        onBlur={() => setArmed(false)}
      >
        {armed ? "Really release" : "Release"}
      </button>
      <Alert error={error} />
    </div>
  );
}
