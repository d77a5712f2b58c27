import type { Period } from "../../core/base/calendar.ts";
import { startOf } from "../../core/base/calendar.ts";
import { ensure, groupBy, sum } from "../../core/base/collections.ts";
import { HOUR, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import type { Account } from "../../core/quota/account.ts";
import { addCharge } from "../../core/quota/charge.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { TenantSpec } from "../ports/settings.ts";
import type { TenantView } from "../ports/view.ts";
import { Bills, Calendar } from "./hours.ts";
import type { Tenant } from "./tenant.ts";

interface Present {
  readonly graph: ResourceGraph;
  readonly bookings: readonly Booking[];
  readonly now: number;
}

/** @param tenants each after its parent */
export function viewsOf(
  tenants: readonly Tenant[],
  listed: readonly TenantSpec[],
  { graph, bookings, now }: Present,
): TenantView[] {
  const specs = new Map(listed.map((spec) => [spec.name, spec]));
  const siblings = groupBy(tenants, ({ lineage }) => lineage[1]);
  const weights = new Map(
    Array.from(siblings, ([parent, all]) => [
      parent,
      sum(all, ({ spec }) => spec.weight) + (parent?.spec.namespaces.length ?? 0),
    ]),
  );
  const allUse = sum(siblings.get(undefined) ?? [], (tenant) => tenant.presentUse(graph, now)) || Infinity;
  const running = unbilledOf(bookings, now);
  return tenants.map((tenant) => {
    const { spec, taken, budget, lineage } = tenant;
    const hoursIn = (period: Period): Amounts => {
      const since = startOf(period, now);
      return inHours(
        sumAmounts([tenant.bills.in(period, since), running.get(tenant)?.in(period, since) ?? {}]),
      );
    };
    const left = budget?.resources.map((resource) => [resource, Math.max(0, budget.left(resource))]) ?? [];
    return {
      ...(specs.get(spec.name) ?? spec),
      listed: specs.has(spec.name),
      inUse: Object.fromEntries(taken),
      hours: {
        day: hoursIn("day"),
        week: hoursIn("week"),
        month: hoursIn("month"),
        quarter: hoursIn("quarter"),
      },
      left: budget && { hours: inHours(Object.fromEntries(left)), renewsAt: budget.renewsAt },
      share: lineage.reduce(
        (part, some) => (part * some.spec.weight) / (weights.get(some.lineage[1]) ?? 1),
        1,
      ),
      usage: tenant.presentUse(graph, now) / allUse,
    };
  });
}

/** What each account has used by the pods, spares and leases that it still has. */
function unbilledOf(bookings: readonly Booking[], now: number): Map<Account, Bills> {
  const calendar = new Calendar();
  calendar.advance(now);
  const all = new Map<Account, Bills>();
  const running = bookings.filter(({ kind, cause }) => kind === "allocation" || cause === "spare");
  for (const [{ account }, own] of groupBy(running, ({ owner }) => owner)) {
    for (const [start, some] of account ? groupBy(own, ({ start }) => start) : []) {
      const amounts = new Map<string, number>();
      for (const booking of some) addCharge(amounts, booking, 1);
      if (account)
        ensure(all, account, () => new Bills()).add(Object.fromEntries(amounts), start, now, calendar.starts);
    }
  }
  const sums = new Map<Account, Bills>();
  for (const [account, bills] of all)
    for (const some of account.path) ensure(sums, some, () => new Bills()).include(bills);
  return sums;
}

function inHours(seconds: Amounts): Amounts {
  return scaleAmounts(seconds, SECOND / HOUR);
}
