import type { Gauge } from "prom-client";
import { SECOND } from "../core/base/duration.ts";
import { splitFlavor } from "../core/model/flavors.ts";
import { inUnits } from "../core/model/units.ts";
import type { GroupView, TenantView } from "../engine/ports/view.ts";
import { inSlices } from "../runtime/time-slices.ts";

/** Stands for all the namespaces that are tenants by themselves. No listed tenant can have this name. */
const UNLISTED = "(unlisted)";

type MakeGauge = <Label extends string>(name: string, help: string, ...labelNames: Label[]) => Gauge<Label>;

/** @param offered the resources that nodes and pools have */
type Show = (
  tenants: readonly TenantView[],
  line: readonly GroupView[],
  offered: ReadonlySet<string>,
) => Promise<void>;

/** Flavors have a gauge of their own, so that a sum over `resource` counts nothing twice. */
export function tenantLevels(gauge: MakeGauge): Show {
  const info = gauge(
    "tenant_info",
    "It is always 1, and its labels give the tree. `parent` is empty for a tenant at the top.",
    "tenant",
    "parent",
  );
  const share = gauge(
    "tenant_share_ratio",
    "The tenant's part of the cluster by weight, from 0 to 1.",
    "tenant",
  );
  const usage = gauge(
    "tenant_usage_ratio",
    "The tenant's part of all tenants' recent use, from 0 to 1.",
    "tenant",
  );
  const amounts = gauge(
    "tenant_resources",
    "How much the tenant has `used` or held, is `guaranteed`, and has as its `limit`, on all flavors together.",
    "tenant",
    "resource",
    "kind",
  );
  const flavored = gauge(
    "tenant_flavor_resources",
    "The same amounts as in `berth_tenant_resources`, on the nodes of one flavor.",
    "tenant",
    "resource",
    "flavor",
    "kind",
  );
  const hours = gauge(
    "tenant_budget_hours",
    "The tenant's `budget`, what it has `used` in this period, and what is `left` for new work. `flavor` is empty if the budget names none.",
    "tenant",
    "resource",
    "flavor",
    "kind",
  );
  const renewal = gauge(
    "tenant_budget_renewal_timestamp_seconds",
    "When the tenant's budget renews.",
    "tenant",
  );
  const queued = gauge(
    "tenant_queued_groups",
    "How many groups of the tenant's own namespaces are in line.",
    "tenant",
  );

  const showAmounts = (tenant: string, view: TenantView, offered: ReadonlySet<string>): void => {
    const kinds = { used: view.inUse, guaranteed: view.guaranteed, limit: view.limit };
    for (const [kind, some] of Object.entries(kinds)) {
      for (const [name, amount] of Object.entries(some)) {
        const [resource, flavor] = splitFlavor(name);
        // A pod that names its own node can have any resource that it makes up.
        if (kind === "used" && !offered.has(resource)) continue;
        if (flavor === undefined) amounts.inc({ tenant, resource, kind }, inUnits(name, amount));
        else flavored.inc({ tenant, resource, flavor, kind }, inUnits(name, amount));
      }
    }
  };

  const showBudget = ({ name: tenant, budget, left, hours: used }: TenantView): void => {
    if (!budget || !left) return;
    renewal.set({ tenant }, left.renewsAt / SECOND);
    const kinds = { budget: budget.hours, used: used[budget.per], left: left.hours };
    for (const name of Object.keys(budget.hours)) {
      const [resource, flavor = ""] = splitFlavor(name);
      for (const [kind, some] of Object.entries(kinds))
        hours.set({ tenant, resource, flavor, kind }, inUnits(name, some[name] ?? 0));
    }
  };

  return async (tenants, line, offered) => {
    const labels = new Map<string, string>();
    await inSlices(tenants, (view) => {
      const tenant = view.listed ? view.name : UNLISTED;
      for (const namespace of view.namespaces) labels.set(namespace, tenant);
      info.set({ tenant, parent: view.parent ?? "" }, 1);
      share.inc({ tenant }, view.share);
      usage.inc({ tenant }, view.usage);
      queued.set({ tenant }, 0);
      showAmounts(tenant, view, offered);
      showBudget(view);
    });
    await inSlices(line, ({ state, namespace }) => {
      if (state === "queued" && labels.has(namespace)) queued.inc({ tenant: labels.get(namespace) });
    });
  };
}
