import { useEffect } from "preact/hooks";
import type { Hold } from "../../src/api/capacity-schemas.ts";
import type { Action } from "../data/action.ts";
import { useCell } from "../data/cell.ts";
import { clock } from "../data/clock.ts";
import { useReading } from "../data/reading.ts";
import { href } from "../data/route.ts";
import { keptCell } from "../data/session.ts";
import { Button } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { Field, Form, instantOf } from "../ui/form.tsx";
import { nodesText } from "../ui/format.ts";
import { When } from "../ui/when.tsx";

const keptTerms = keptCell(() => ({ ttl: "10m", startAt: "" }));
const lastTaken = keptCell<Hold | undefined>(() => undefined);

interface HoldFormProps {
  readonly action: Action;
  readonly take: (terms: object) => Promise<Hold>;
}

export function HoldForm({ action, take }: HoldFormProps) {
  const terms = useCell(keptTerms);
  const taken = useCell(lastTaken);
  const field = (name: keyof typeof terms) => ({
    name,
    value: terms[name],
    onEdit: (value: string) => keptTerms.set({ ...terms, [name]: value }),
  });
  const submit = async (): Promise<void> =>
    lastTaken.set(await take({ ttl: terms.ttl.trim(), startAt: instantOf(terms.startAt) }));
  return (
    <Card title="Hold the room" note="Takes the first of the shapes above that fits">
      <Form action={action} submit={submit} buttons={<Button>Take a hold</Button>}>
        <div class="body fields">
          <Field label="Hold for" size="short" {...field("ttl")} />
          <Field label="From, if not now" type="datetime-local" {...field("startAt")} />
        </div>
      </Form>
      <div role="status">{taken && <Receipt key={taken.id} taken={taken} />}</div>
    </Card>
  );
}

/** It follows the hold, and goes when the hold expires, is released or is used up. */
function Receipt({ taken }: { readonly taken: Hold }) {
  const { data, error } = useReading<Hold>(`holds/${encodeURIComponent(taken.id)}`);
  const { id, namespace, shape, nodes, expiresAt } = data ?? taken;
  const expired = Date.parse(expiresAt) <= useCell(clock);
  const gone = error?.status === 404;
  useEffect(() => {
    if (gone) lastTaken.set(undefined);
  }, [gone]);
  if (gone || expired || !(data ?? error)) return null;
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
