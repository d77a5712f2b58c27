import type { CapacityReport } from "../../src/api/capacity-schemas.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { href } from "../data/route.ts";
import { Card } from "../ui/card.tsx";
import { Meter } from "../ui/meter.tsx";
import { amountText, fromQuantity, offeredIn, resourceLabel } from "../ui/resources.ts";
import { Empty, Loaded } from "../ui/states.tsx";

type Usage = CapacityReport["resources"][string];

const PARTS = [
  ["used", "running"],
  ["held", "held"],
  ["reserved", "reserved"],
  ["unavailable", "idle"],
] as const;

export function CapacityCard({ namespace }: { readonly namespace: string }) {
  const reading = useReading<CapacityReport>(withQuery("capacity", { namespace }));
  return (
    <Card title="Free capacity" tools={<a href={href("fit")}>Will it fit?</a>}>
      <Loaded reading={reading}>
        {({ resources }) => {
          const offered = offeredIn(resources);
          if (offered.length === 0) return <Empty title="No nodes">Berth has no node that it may use.</Empty>;
          return offered.map((name) => <Resource key={name} name={name} usage={resources[name]!} />);
        }}
      </Loaded>
    </Card>
  );
}

function Resource({ name, usage }: { readonly name: string; readonly usage: Usage }) {
  const text = (quantity: string): string => amountText(name, fromQuantity(quantity));
  const parts = PARTS.map(([label, tone]) => ({
    label,
    tone,
    value: fromQuantity(usage[label]),
    text: text(usage[label]),
  }));
  return (
    <div class="gauge">
      <h3 title={name}>{resourceLabel(name)}</h3>
      <p>
        <strong class="figure">{text(usage.free)}</strong> free of {text(usage.total)}
      </p>
      <Meter total={fromQuantity(usage.total)} parts={parts} />
    </div>
  );
}
