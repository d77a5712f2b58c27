import { type Command, Option } from "commander";
import { PERIODS, type Period } from "../../core/base/calendar.ts";
import { formatJson, printable } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { toPastTime } from "../input/time-argument.ts";

const NO_TENANTS =
  "No tenants are configured. Pass --since, such as --since 30d, for the hours of each namespace.";

interface UsageOptions extends ClientOptions {
  readonly period?: Period;
  readonly since?: string;
  readonly until?: string;
  readonly csv?: boolean;
}

export function usageCommand(): Command {
  return clientCommand("usage", "show only the tenant that this namespace belongs to")
    .description("show each tenant's use, share, limits and budget")
    .addOption(
      new Option("--period <period>", "count the hours of the present period, in UTC (default: month)")
        .choices(PERIODS)
        .conflicts(["since", "until"]),
    )
    .option(
      "--since <when>",
      "count the hours from then. Give a date (UTC), a time, or a duration ago",
      toPastTime,
    )
    .option("--until <when>", "count the hours before then", toPastTime)
    .addOption(new Option("--csv", "print CSV, for a spreadsheet").conflicts("json"))
    .action(showUsage);
}

async function showUsage(options: UsageOptions): Promise<void> {
  const { adviseNamespace, getFromBerth } = await import("./api-client.ts");
  const { TenantList } = await import("../../api/accounting-schemas.ts");
  const { formatUsage, usageCsv } = await import("../format/usage-text.ts");

  const query = new URLSearchParams();
  for (const key of ["namespace", "period", "since", "until"] as const)
    if (options[key] !== undefined) query.set(key, options[key]);
  const reply = await getFromBerth(options, `v1/tenants?${query}`, TenantList).catch(
    adviseNamespace(options),
  );
  for (const warning of reply.warnings) console.error(`berth: ${printable(warning)}`);
  if (options.json) console.log(formatJson(reply));
  else if (options.csv) console.log(usageCsv(reply));
  else if (reply.tenants.length > 0) console.log(formatUsage(reply));
  else
    console.log(options.namespace || options.since || options.until ? "Nothing has been used." : NO_TENANTS);
}
