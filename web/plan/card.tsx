import { useMemo } from "preact/hooks";
import type { Plan } from "../../src/api/capacity-schemas.ts";
import type { Maintenance } from "../../src/api/steering-schemas.ts";
import { formatDuration, SECOND } from "../../src/core/base/duration.ts";
import { useReading } from "../data/reading.ts";
import { withQuery } from "../data/request.ts";
import { setParameters, useParameters } from "../data/route.ts";
import { Card } from "../ui/card.tsx";
import { resourceLabel } from "../ui/resources.ts";
import { scopeAdvice } from "../ui/scope.tsx";
import { SearchInput } from "../ui/search.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { fittingSpan, SPANS } from "./frame.ts";
import { findNodes, resourcesOf } from "./rows.ts";

interface PlanProps {
  readonly namespace: string;
  readonly maintenances: readonly Maintenance[];
}

export function PlanCard({ namespace, maintenances }: PlanProps) {
  const reading = useReading<Plan>(withQuery("plan", { namespace }));
  const parameters = useParameters();
  const search = parameters.find ?? "";
  const span = SPANS.find((seconds) => `${seconds}` === parameters.span) ?? 0;

  const plan = reading.data;
  const nodes = useMemo(() => (plan ? findNodes(plan, search.trim().toLowerCase()) : []), [plan, search]);
  const resources = useMemo(() => (plan ? resourcesOf(plan) : []), [plan]);
  const resource = resources.find((name) => name === parameters.resource) ?? resources[0] ?? "cpu";
  const fitting = useMemo(() => (plan ? fittingSpan(plan, resource) : 0), [plan, resource]);

  const tools = resources.length > 0 && (
    <>
      <SearchInput label="Find a node or group" value={search} onSearch={(find) => setParameters({ find })} />
      <label class="inline">
        Resource
        <select
          value={resource}
          onChange={({ currentTarget }) => setParameters({ resource: currentTarget.value })}
        >
          {resources.map((name) => (
            <option key={name} value={name}>
              {resourceLabel(name)}
            </option>
          ))}
        </select>
      </label>
      <label class="inline">
        Span
        <select value={span} onChange={({ currentTarget }) => setParameters({ span: currentTarget.value })}>
          <option value={0}>Auto</option>
          {SPANS.map((seconds) => (
            <option key={seconds} value={seconds}>
              {formatDuration(seconds * SECOND)}
            </option>
          ))}
        </select>
      </label>
    </>
  );
  return (
    <Card title="Plan" note="What each node runs, and what it is promised to" tools={tools}>
      <Loaded reading={reading} advice={scopeAdvice(namespace)}>
        {(plan) =>
          nodes.length > 0 ? (
            <Chart
              plan={plan}
              nodes={nodes}
              resource={resource}
              span={span || fitting}
              maintenances={maintenances}
            />
          ) : (
            <Empty title={search ? "No node or group matches" : "Nothing to plan on"} />
          )
        }
      </Loaded>
    </Card>
  );
}
