import type { ScaleUp } from "../../src/api/schemas.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Card, Facts } from "../ui/card.tsx";
import { When } from "../ui/when.tsx";

const STATES: Record<ScaleUp["state"], readonly [Tone, string]> = {
  "not-needed": ["idle", "More nodes would not help."],
  wanted: ["reserved", "More nodes would help, and none is on its way yet."],
  "in-progress": ["running", "The cluster is growing for it."],
  refused: ["bad", "The autoscaler will not add nodes for it."],
  failed: ["bad", "The autoscaler could not add nodes for it."],
};

export function ScaleUpBadge({ state }: Pick<ScaleUp, "state">) {
  return <Badge tone={STATES[state][0]}>{`scale-up ${state.replace("-", " ")}`}</Badge>;
}

export function ScaleUpCard({ state, source, reason, message, since, updatedAt }: ScaleUp) {
  return (
    <Card title="Scale-up" tools={<ScaleUpBadge state={state} />}>
      <p class="body">{STATES[state][1]}</p>
      <Facts
        facts={{
          Source: source,
          Reason: reason,
          Message: message,
          Since: since && <When time={since} />,
          "Last word": updatedAt && <When time={updatedAt} />,
        }}
      />
    </Card>
  );
}
