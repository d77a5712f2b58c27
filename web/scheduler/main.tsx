import { render } from "preact";
import { useCell } from "../data/cell.ts";
import { type Liveness, useEvents } from "../data/changes.ts";
import { withQuery } from "../data/request.ts";
import { route } from "../data/route.ts";
import { FitPage } from "../fit/page.tsx";
import type { Tone } from "../ui/badge.tsx";
import { ScopeInput, scope } from "../ui/scope.tsx";
import { NoSuchPage, Shell } from "../ui/shell.tsx";
import { Gate } from "../ui/sign-in.tsx";
import { GroupPage } from "./group.tsx";
import { GroupsPage } from "./groups.tsx";
import { PastGroupsPage } from "./history.tsx";
import { HoldsPage } from "./holds.tsx";
import { Notices } from "./notices.tsx";
import { Overview } from "./overview.tsx";
import { PoolsPage } from "./pools.tsx";
import { TenantsPage } from "./tenants.tsx";

const PRODUCT = "Berth";
const PAGES = {
  "": "Overview",
  groups: "Groups",
  history: "History",
  tenants: "Tenants",
  pools: "Pools",
  holds: "Holds",
  fit: "Will it fit?",
};

const LIVENESS: Record<Liveness, readonly [Tone, string]> = {
  connecting: ["idle", "Connecting"],
  live: ["good", "Live"],
  polling: ["idle", "Polling"],
  lost: ["bad", "Reconnecting"],
};

function Dashboard() {
  const namespace = useCell(scope);
  const [tone, liveness] = LIVENESS[useEvents(withQuery("events", { namespace }))];
  const tools = (
    <>
      <span class={`liveness ${tone}`} role="status">
        {liveness}
      </span>
      <ScopeInput />
    </>
  );
  return (
    <Shell product={PRODUCT} pages={PAGES} tools={tools}>
      <Notices />
      <Page namespace={namespace} />
    </Shell>
  );
}

function Page({ namespace }: { readonly namespace: string }) {
  const [page = "", ...rest] = useCell(route);
  if (page === "groups" && rest.length === 2) return <GroupPage namespace={rest[0]!} name={rest[1]!} />;
  if (page === "") return <Overview namespace={namespace} />;
  if (page === "groups") return <GroupsPage namespace={namespace} />;
  if (page === "history") return <PastGroupsPage namespace={namespace} />;
  if (page === "tenants") return <TenantsPage namespace={namespace} />;
  if (page === "pools") return <PoolsPage />;
  if (page === "holds") return <HoldsPage namespace={namespace} />;
  if (page === "fit") return <FitPage />;
  return <NoSuchPage />;
}

const help = (
  <>
    <p>Berth takes a Kubernetes token, and shows what its roles allow. For a service account:</p>
    <pre>kubectl create token NAME -n NAMESPACE</pre>
  </>
);

render(
  <Gate product={PRODUCT} help={help}>
    <Dashboard />
  </Gate>,
  document.body.appendChild(document.createElement("div")),
);
