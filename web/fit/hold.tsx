import { useState } from "preact/hooks";
import type { Hold } from "../../src/api/capacity-schemas.ts";
import { useAction } from "../data/action.ts";
import { href } from "../data/route.ts";
import { Card } from "../ui/card.tsx";
import { nodesText } from "../ui/format.ts";
import { Alert } from "../ui/states.tsx";
import { When } from "../ui/when.tsx";

interface Terms {
  readonly ttl: string;
  readonly startAt: string | undefined;
}

export function HoldForm({ take }: { readonly take: (terms: Terms) => Promise<Hold> }) {
  const [ttl, setTtl] = useState("10m");
  const [start, setStart] = useState("");
  const [taken, setTaken] = useState<Hold>();
  const { run, error, busy } = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    run(async () => {
      setTaken(undefined);
      setTaken(await take({ ttl: ttl.trim(), startAt: start ? new Date(start).toISOString() : undefined }));
    });
  };
  return (
    <Card title="Hold the room" note="Takes the first of the shapes above that fits">
      <form class="body fields" onSubmit={submit} aria-busy={busy}>
        <label class="field short">
          Hold for
          <input required value={ttl} onInput={({ currentTarget }) => setTtl(currentTarget.value)} />
        </label>
        <label class="field">
          From, if not now
          <input
            type="datetime-local"
            value={start}
            onInput={({ currentTarget }) => setStart(currentTarget.value)}
          />
        </label>
        <button type="submit">Take a hold</button>
      </form>
      <Alert error={error} />
      <div role="status">{taken && <Receipt {...taken} />}</div>
    </Card>
  );
}

function Receipt({ id, namespace, shape, nodes, expiresAt }: Hold) {
  return (
    <div class="receipt">
      <p>
        Held <strong>{shape}</strong> on {nodesText(nodes)}. It expires <When time={expiresAt} due />, unless
        you <a href={href("holds")}>renew or release it</a>. To claim it, give your pods in {namespace} this
        annotation:
      </p>
      <pre>berth.dev/hold: {id}</pre>
    </div>
  );
}
