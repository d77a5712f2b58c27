import type { Tenant, TenantList } from "../../src/api/accounting-schemas.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { Card } from "../ui/card.tsx";
import { count, NONE } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

export function TenantsPage({ namespace }: { readonly namespace: string }) {
  const reading = useReading<TenantList>(withQuery("tenants", { namespace }));
  return (
    <>
      <h1 class="unseen">Tenants</h1>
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
  return (
    <Table
      rows={tenants}
      columns={{
        Tenant: ({ name, namespaces, listed }) => (
          <div class="name">
            {name}
            <small>{listed ? namespaces.join(", ") : "a namespace by itself"}</small>
          </div>
        ),
        Weight: ({ weight }) => count(weight),
        "Use against share": (tenant) => <Share tenant={tenant} scale={scale} />,
        "Has now": ({ inUse }) => amountsText(inUse) || NONE,
        Guaranteed: ({ guaranteed }) => amountsText(guaranteed) || NONE,
        Limit: ({ limit }) => amountsText(limit, "with zeros") || NONE,
        "Time limit": ({ defaultTimeLimit: usual, longestTimeLimit: longest }) =>
          [usual && `${usual} by default`, longest && `at most ${longest}`].filter(Boolean).join(", ") ||
          NONE,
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
