import type { Tenant, TenantList } from "../../api/accounting-schemas.ts";
import { depthsOf } from "../../api/tenant-depths.ts";
import { groupBy, sum } from "../../core/base/collections.ts";
import { isDevice } from "../../core/model/amounts.ts";
import { namesFlavor, splitFlavor } from "../../core/model/flavors.ts";
import { parseMillis } from "../../kube/objects/quantity.ts";
import { type Column, figureCell, formatCsv, textCell } from "./csv.ts";
import { toSeconds } from "./group-text.ts";
import { formatTable, NONE } from "./terminal.ts";

const GIB = 2 ** 30;
const HEADINGS = [
  "TENANT",
  "SHARE",
  "USAGE",
  "RESOURCE",
  "IN USE",
  "GUARANTEED",
  "LIMIT",
  "HOURS",
  "BUDGET",
  "LEFT",
];
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

export function formatUsage({ tenants, since, until }: TenantList): string {
  const depths = depthsOf(tenants);
  const rows = tenants.flatMap((tenant) => {
    const { name, share, usage } = tenant;
    const head = ["  ".repeat(depths.get(name) ?? 0) + name, PERCENT.format(share), PERCENT.format(usage)];
    const bounded = boundedIn(tenant);
    // Cores by flavor would crowd out what is scarce.
    const shown = resourcesOf(tenant).filter(
      (some) => !namesFlavor(some) || isDevice(some) || bounded.includes(some),
    );
    const [first = [NONE], ...rest] = shown.map((resource) => cellsOf(tenant, resource));
    return [[...head, ...first], ...rest.map((cells) => [...head.map(() => ""), ...cells])];
  });
  const period = since ? `From ${toSeconds(since)} to` : "Up to";
  return `${period} ${toSeconds(until)}\n\n${formatTable([HEADINGS, ...rows])}`;
}

function cellsOf({ inUse, guaranteed, limit, hours, budget }: Tenant, resource: string): string[] {
  const inBytes = splitFlavor(resource)[0] !== "cpu" && !isDevice(resource);
  const told = (figures: Tenant["hours"] = {}, suffix = ""): string => {
    const amount = figures[resource];
    if (amount === undefined) return NONE;
    return `${Number((inBytes ? amount / GIB : amount).toFixed(2))}${inBytes ? "Gi" : ""}${suffix}`;
  };
  return [
    resource,
    inUse[resource] ?? "0",
    guaranteed[resource] ?? NONE,
    limit[resource] ?? NONE,
    told(hours),
    told(budget?.hours, `/${budget?.per}`),
    told(budget?.left),
  ];
}

interface Row {
  readonly tenant: Tenant;
  readonly name: string;
}

/** In cores, bytes or units. */
export function usageCsv({ tenants, since, until }: TenantList): string {
  const children = groupBy(tenants, ({ parent }) => parent);
  const apartFromChildren = (tenant: Tenant, name: string): number =>
    (tenant.hours[name] ?? 0) - sum(children.get(tenant.name) ?? [], ({ hours }) => hours[name] ?? 0);
  const ownHours = ({ tenant, name }: Row): number => {
    const flavors = Object.keys(tenant.hours).filter(
      (some) => some !== name && splitFlavor(some)[0] === name,
    );
    return Math.max(
      0,
      apartFromChildren(tenant, name) - sum(flavors, (some) => apartFromChildren(tenant, some)),
    );
  };
  const amount = (quantity: string | undefined) => quantity && Number(parseMillis(quantity)) / 1000;
  const hours = (figure: number | undefined) => figure && figureCell(figure);
  const columns: Column<Row>[] = [
    ["tenant", ({ tenant }) => textCell(tenant.name)],
    ["parent", ({ tenant }) => textCell(tenant.parent ?? "")],
    ["share", ({ tenant }) => figureCell(tenant.share)],
    ["usage", ({ tenant }) => figureCell(tenant.usage)],
    ["resource", ({ name }) => textCell(splitFlavor(name)[0])],
    ["flavor", ({ name }) => textCell(splitFlavor(name)[1] ?? "")],
    ["in_use", ({ tenant, name }) => amount(tenant.inUse[name] ?? "0")],
    ["guaranteed", ({ tenant, name }) => amount(tenant.guaranteed[name])],
    ["limit", ({ tenant, name }) => amount(tenant.limit[name])],
    ["since", () => since],
    ["until", () => until],
    ["hours", ({ tenant, name }) => hours(tenant.hours[name])],
    ["own_hours", (row) => (row.name in row.tenant.hours ? figureCell(ownHours(row)) : null)],
    ["budget_per", ({ tenant: { budget }, name }) => (budget && name in budget.hours ? budget.per : null)],
    ["budget_hours", ({ tenant, name }) => hours(tenant.budget?.hours[name])],
    ["budget_used", ({ tenant, name }) => hours(tenant.budget?.used[name])],
    ["budget_left", ({ tenant, name }) => hours(tenant.budget?.left[name])],
  ];
  const rows = tenants.flatMap((tenant) => {
    const names = resourcesOf(tenant);
    return (names.length > 0 ? names : ["cpu"]).map((name) => ({ tenant, name }));
  });
  return formatCsv(columns, rows);
}

function boundedIn({ guaranteed, limit, budget }: Tenant): string[] {
  return Object.keys({ ...guaranteed, ...limit, ...budget?.hours });
}

/** Devices first, and each resource before its flavors. */
function resourcesOf(tenant: Tenant): string[] {
  const had = Object.keys(tenant.inUse).filter((name) => name === "cpu" || isDevice(name));
  const all = new Set([...had, ...Object.keys(tenant.hours), ...boundedIn(tenant)]);
  return [...all].sort().sort((a, b) => Number(isDevice(b)) - Number(isDevice(a)));
}
