import type { Registry } from "prom-client";
import { code, described, page, table } from "./markdown.ts";

const INTRODUCTION = `\
The scheduler and the hub each serve \`GET /metrics\` in Prometheus's text format, and ask for no token. Both also serve
Node's usual \`process_*\` and \`nodejs_*\` metrics. [Monitoring](../operators/monitor.md) says how to scrape them, and has the alerts.

No label holds the name of a namespace, a group or a pod. The config and the resources that nodes offer therefore bound the
number of series. Amounts of resources are in cores, bytes or units.`;

const GAPS = `\
A reason or a state with nothing in it has no series, except in \`berth_capacity\` and \`berth_groups\`. An array counts as one
group. If the scheduler is too busy to answer within two seconds, the scrape leaves out capacity and holds.`;

const TENANTS = `\
The namespaces that no tenant in the config lists are summed as the tenant \`(unlisted)\`. A parent's use and share include
its children's, so a sum over a tree should take only the tenants at the top:

\`\`\`text
sum by (resource) (berth_tenant_resources{kind="used"} and on (tenant) berth_tenant_info{parent=""})
\`\`\``;

export function metricsPage(scheduler: Registry, hub: Registry): string {
  const isTenants = (name: string): boolean => name.startsWith("berth_tenant_");
  return page(
    "Metrics",
    "src/metrics and src/hub/api/metrics.ts",
    INTRODUCTION,
    "## The scheduler",
    metricTable(scheduler, (name) => !isTenants(name)),
    GAPS,
    "## Tenants",
    metricTable(scheduler, isTenants),
    TENANTS,
    "## The hub",
    metricTable(hub, (name) => name.startsWith("berth_")),
  );
}

function metricTable(registry: Registry, belongs: (name: string) => boolean): string {
  const rows = registry
    .getMetricsAsArray()
    .filter(({ name }) => belongs(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((metric) => {
      const { labelNames = [] } = metric as { labelNames?: string[] };
      return [
        code(metric.name),
        `${metric.type}`,
        labelNames.map(code).join(", "),
        described(metric.name, metric.help),
      ];
    });
  return table(["Metric", "Type", "Labels", "Meaning"], rows);
}
