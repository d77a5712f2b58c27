import { byDay } from "../../core/base/calendar.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { NO_FLAVOR, withFlavor } from "../../core/model/flavors.ts";
import type { Group } from "../group/group.ts";
import type { Uses } from "../state/state.ts";

/** Some amounts that a group has had, and has now given up. */
export interface Use {
  readonly amounts: Amounts;
  /** Missing for a pool's units. */
  readonly node?: string;
  readonly from: number;
  readonly to: number;
}

/** Charges a group and its tenant. Hours fall on the days on which they were used. */
export function bill({ tenants, timeline }: Uses<"tenants" | "timeline">, group: Group, use: Use): void {
  const { from, to } = use;
  const flavor = timeline.graph.find(use.node ?? "")?.flavor ?? NO_FLAVOR;
  const amounts = withFlavor(
    Object.fromEntries(Object.entries(use.amounts).filter(([, amount]) => amount > 0)),
    flavor,
  );
  const over = (ms: number): Amounts => scaleAmounts(amounts, Math.max(0, ms) / SECOND);
  const daily = { ...group.facts.daily };
  for (const [day, ms] of byDay(from, to)) daily[day] = sumAmounts([daily[day] ?? {}, over(ms)]);
  group.update({ consumed: sumAmounts([group.facts.consumed, over(to - from)]), daily });
  if (to > from) tenants.bill(group.namespace, amounts, from, to);
}
