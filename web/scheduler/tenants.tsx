import type { Tenant, TenantList } from "../../src/api/accounting-schemas.ts";
import { depthsOf } from "../../src/api/tenant-depths.ts";
import { isDevice } from "../../src/core/model/amounts.ts";
import { namesFlavor } from "../../src/core/model/flavors.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { Card } from "../ui/card.tsx";
import { count, NONE } from "../ui/format.ts";
import { amountsText, amountText, byInterest, resourceLabel } from "../ui/resources.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { When } from "../ui/when.tsx";

const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

export function TenantsPage({ namespace }: { readonly namespace: string }) {
  const reading = useReading<TenantList>(withQuery("tenants", { namespace }));
  return (
    <>
      <h1 class="unseen">Tenants</h1>
      {reading.data?.warnings.map((warning) => (
        <p key={warning} class="notice standby" role="note">
          <strong>Check the config:</strong> {warning}.
        </p>
      ))}
      <Card title="Tenants" note="A bar is a tenant's part of recent use, and the mark on it is its share">
        <Loaded reading={reading} advice={scopeAdvice(namespace)}>
          {({ tenants }) =>
            tenants.length > 0 ? (
              <TenantTable tenants={tenants} />
            ) : (
              <Empty title="No tenants">
                Teams that share the cluster go under <code>tenants</code> in the config.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

function TenantTable({ tenants }: { readonly tenants: readonly Tenant[] }) {
  // One scale for all, on which a thousand small shares can still be told apart.
  const scale = Math.min(1, 1.1 * tenants.reduce((most, it) => Math.max(most, it.usage, it.share), 0));
  const depths = depthsOf(tenants);
  const budgeted = tenants.some(({ budget }) => budget);
  return (
    <Table
      rows={tenants}
      columns={{
        Tenant: ({ name, parent, namespaces, listed }) => (
          <div class={depths.get(name) ? "name child" : "name"} style={{ "--depth": depths.get(name) }}>
            {name}
            {parent && <span class="unseen">, under {parent}</span>}
            <small>{listed ? namespaces.join(", ") : "a namespace by itself"}</small>
          </div>
        ),
        Weight: ({ weight }) => count(weight),
        "Use against share": (tenant) => <Share tenant={tenant} scale={scale} />,
        "Has now": (tenant) => <Had tenant={tenant} />,
        Guaranteed: ({ guaranteed }) => amountsText(guaranteed) || NONE,
        Limit: ({ limit }) => amountsText(limit, "with zeros") || NONE,
        ...(budgeted && { Budget: ({ budget }: Tenant) => (budget ? <Budget budget={budget} /> : NONE) }),
        "Time limit": ({ defaultTimeLimit: usual, longestTimeLimit: longest, minRunTime }) => (
          <>
            {[usual && `${usual} by default`, longest && `at most ${longest}`].filter(Boolean).join(", ") ||
              NONE}
            {minRunTime && <small>not preempted in the first {minRunTime}</small>}
          </>
        ),
      }}
    />
  );
}

function Share({ tenant: { usage, share }, scale }: { readonly tenant: Tenant; readonly scale: number }) {
  const along = (part: number): string => `${(100 * part) / scale}%`;
  return (
    <div class="share">
      <div class="meter" aria-hidden="true">
        {usage > 0 && <span class="running" style={{ width: along(Math.min(usage, share)) }} />}
        {usage > share && <span class="reserved" style={{ width: along(usage - share) }} />}
      </div>
      <i style={{ left: along(share) }} />
      <small>
        {PERCENT.format(usage)} used, for a share of {PERCENT.format(share)}
      </small>
    </div>
  );
}

/** Of its flavors, only the devices and what the config bounds. */
function Had({ tenant: { inUse, guaranteed, limit } }: { readonly tenant: Tenant }) {
  const textOf = (shown: (name: string) => boolean): string =>
    amountsText(Object.fromEntries(Object.entries(inUse).filter(([name]) => shown(name))));
  const flavors = textOf(
    (name) => namesFlavor(name) && (isDevice(name) || name in guaranteed || name in limit),
  );
  return (
    <>
      {textOf((name) => !namesFlavor(name)) || NONE}
      {flavors && <small>{flavors}</small>}
    </>
  );
}

/** Between what is used and what is left lies what running work may still spend. */
function Budget({
  budget: { per, hours, used, left, renewsAt },
}: {
  readonly budget: NonNullable<Tenant["budget"]>;
}) {
  return (
    <div class="budget">
      {byInterest(Object.keys(hours)).map((name) => {
        const [total = 0, spent = 0, free = 0] = [hours[name], used[name], left[name]];
        const width = (part: number): string => `${100 * Math.max(0, Math.min(1, part / total || 0))}%`;
        return (
          <div key={name}>
            <div class="meter" aria-hidden="true">
              <span class="running" style={{ width: width(spent) }} />
              <span class="reserved" style={{ width: width(total - spent - free) }} />
            </div>
            <small>
              {resourceLabel(name)}: {amountText(name, spent)} used and {amountText(name, free)} left, of{" "}
              {amountText(name, total)} hours a {per}
            </small>
          </div>
        );
      })}
      <small>
        Renews <When time={renewsAt} due />
      </small>
    </div>
  );
}
