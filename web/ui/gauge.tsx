import { Meter } from "./meter.tsx";
import { amountText, resourceLabel } from "./resources.ts";

const PARTS = [
  ["used", "running"],
  ["held", "held"],
  ["reserved", "reserved"],
  ["unavailable", "idle"],
] as const;

/** In cores, bytes or units. */
interface GaugeProps extends Partial<Record<(typeof PARTS)[number][0], number>> {
  readonly resource: string;
  readonly total: number;
  readonly free: number;
}

/** One resource, in the parts that `berth capacity` gives. */
export function Gauge({ resource, total, free, ...usage }: GaugeProps) {
  const parts = PARTS.map(([label, tone]) => {
    const value = usage[label] ?? 0;
    return { label, tone, value, text: amountText(resource, value) };
  });
  return (
    <div class="gauge">
      <h3 title={resource}>{resourceLabel(resource)}</h3>
      <p>
        <strong class="figure">{amountText(resource, free)}</strong> free of {amountText(resource, total)}
      </p>
      <Meter total={total} parts={parts} />
    </div>
  );
}
