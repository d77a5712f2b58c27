import { type Command, Option } from "commander";
import type { HistoryPage, PastGroup } from "../../api/accounting-schemas.ts";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { toPastTime } from "../input/time-argument.ts";

const BY_END =
  "berth: Each group that ended in this period is listed with all of its hours, even those from before the period. To count only the hours within the period, add --by-use.";

interface HistoryOptions extends ClientOptions {
  readonly tenant?: string;
  readonly search?: string;
  readonly since?: string;
  readonly until?: string;
  readonly byUse?: boolean;
  readonly csv?: boolean;
}

export function historyCommand(): Command {
  return clientCommand("history", "show only this namespace")
    .description("show the groups that are over, with what each waited and used")
    .option("--tenant <name>", "show only this tenant, and those below it")
    .option(
      "--search <words>",
      "show the groups that have all of these words in their names, pods, nodes or history lines",
    )
    .option(
      "--since <when>",
      "show the groups that ended then or later. Give a date (UTC), a time, or a duration ago",
      toPastTime,
    )
    .option("--until <when>", "show the groups that ended before then", toPastTime)
    .option(
      "--by-use",
      "show the groups that ran between the two times, with only the hours that they used then",
    )
    .addOption(new Option("--csv", "print CSV, for a spreadsheet or for berth simulate").conflicts("json"))
    .action(showHistory);
}

async function showHistory(options: HistoryOptions): Promise<void> {
  const { formatHistory, historyCsv } = await import("../format/history-text.ts");
  const groups = await readHistory(options);
  if ((options.since || options.until) && !options.byUse && !options.json) console.error(BY_END);
  if (options.json) console.log(formatJson({ groups }));
  else if (options.csv) console.log(historyCsv(groups));
  else console.log(groups.length > 0 ? formatHistory(groups) : "No such groups have ended.");
}

/** Every page, oldest first. */
async function readHistory(options: HistoryOptions): Promise<PastGroup[]> {
  const { adviseNamespace, getFromBerth } = await import("./api-client.ts");
  const schemas = await import("../../api/accounting-schemas.ts");

  const query = new URLSearchParams();
  for (const key of ["namespace", "tenant", "search", "since", "until"] as const)
    if (options[key] !== undefined) query.set(key, options[key]);
  if (options.byUse) query.set("by", "use");
  const groups: PastGroup[] = [];
  let page: HistoryPage;
  do {
    page = await getFromBerth(options, `v1/history?${query}`, schemas.HistoryPage).catch(
      adviseNamespace(options),
    );
    groups.push(...page.groups);
    if (page.continue) query.set("continue", page.continue);
  } while (page.continue);
  return groups.reverse();
}
