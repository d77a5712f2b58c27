import type { CapacityReport } from "../../src/api/capacity-schemas.ts";
import { mapValues } from "../../src/core/base/collections.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { href } from "../data/route.ts";
import { Card } from "../ui/card.tsx";
import { Gauge } from "../ui/gauge.tsx";
import { fromQuantity, offeredIn } from "../ui/resources.ts";
import { Empty, Loaded } from "../ui/states.tsx";

export function CapacityCard({ namespace }: { readonly namespace: string }) {
  const reading = useReading<CapacityReport>(withQuery("capacity", { namespace }));
  return (
    <Card title="Free capacity" tools={<a href={href("fit")}>Will it fit?</a>}>
      <Loaded reading={reading}>
        {({ resources }) => {
          const offered = offeredIn(resources);
          if (offered.length === 0) return <Empty title="No nodes">Berth has no node that it may use.</Empty>;
          return offered.map((name) => (
            <Gauge key={name} resource={name} {...mapValues(resources[name]!, fromQuantity)} />
          ));
        }}
      </Loaded>
    </Card>
  );
}
