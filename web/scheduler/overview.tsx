import type { Group } from "../../src/api/schemas.ts";
import type { MaintenanceList } from "../../src/api/steering-schemas.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { href } from "../data/route.ts";
import { PlanCard } from "../plan/card.tsx";
import { Card } from "../ui/card.tsx";
import { count } from "../ui/format.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { CapacityCard } from "./capacity.tsx";
import { GroupTable, isWaiting, waitingFirst } from "./group-table.tsx";
import { MaintenanceCard } from "./maintenances.tsx";
import { SuspendQueue } from "./notices.tsx";

export function Overview({ namespace }: { readonly namespace: string }) {
  const { maintenances = [] } = useReading<MaintenanceList>("maintenances").data ?? {};
  return (
    <>
      <h1 class="unseen">Overview</h1>
      <PlanCard namespace={namespace} maintenances={maintenances} />
      <MaintenanceCard maintenances={maintenances} />
      <div class="beside">
        <QueueCard namespace={namespace} />
        <CapacityCard namespace={namespace} />
      </div>
    </>
  );
}

function QueueCard({ namespace }: { readonly namespace: string }) {
  const reading = useReading<{ groups: Group[] }>(withQuery("groups", { namespace }));
  const groups = reading.data?.groups ?? [];
  const waiting = groups.filter(isWaiting).length;
  return (
    <Card
      title="Queue"
      note={reading.data && `${count(waiting)} waiting · ${count(groups.length - waiting)} started`}
      tools={
        <>
          <SuspendQueue />
          <a href={href("groups")}>All groups</a>
        </>
      }
    >
      <Loaded reading={reading} advice={scopeAdvice(namespace)}>
        {() =>
          groups.length > 0 ? (
            <GroupTable groups={waitingFirst(groups)} pageSize={10} />
          ) : (
            <Empty title="Nothing is waiting or running">
              Pods with <code>schedulerName: berth</code> appear here as they are made.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
