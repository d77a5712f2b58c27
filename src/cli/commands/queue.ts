import { type Command, Option } from "commander";
import { formatSuspension } from "../format/group-text.ts";
import { formatQueue } from "../format/queue-text.ts";
import { formatJson, terminalWidth } from "../format/terminal.ts";
import { watch } from "../format/watch.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { passes, type QueueFilters, withQueueFilters } from "../input/queue-filters.ts";

interface Options extends ClientOptions, QueueFilters {
  readonly all?: boolean;
  readonly output?: "wide" | "json";
  readonly watch?: boolean;
}

export function queueCommand(): Command {
  return withQueueFilters(clientCommand("queue", "show only this namespace"))
    .description("show the groups in line, why each waits and when it should start")
    .option("--all", "add the latest groups that are over")
    .addOption(
      new Option(
        "-o, --output <format>",
        "the format of the output, where wide adds columns and cuts no line short",
      ).choices(["wide", "json"]),
    )
    .option("-w, --watch", "keep the table up to date, until Ctrl-C")
    .action(showQueue);
}

async function showQueue(given: Options): Promise<void> {
  const options = { ...given, submitter: given.mine ? await userName(given) : given.submitter };
  if (options.watch) await watch(() => readQueue(options));
  else console.log(await readQueue(options));
}

async function userName(options: Options): Promise<string> {
  const { UserCluster } = await import("../follow/user-cluster.ts");
  return UserCluster.during(options, (cluster) => cluster.userName());
}

async function readQueue(options: Options): Promise<string> {
  const { adviseNamespace, getFromBerth } = await import("./api-client.ts");
  const { DEFAULT_LIMIT } = await import("../../http/schemas.ts");
  const { GroupList } = await import("../../api/schemas.ts");
  const { QueueStatus } = await import("../../api/steering-schemas.ts");
  const { namespace, state, output, json } = options;

  const all = options.all || state?.some((it) => it === "finished" || it === "cancelled");
  const query = new URLSearchParams({ ...(namespace && { namespace }), ...(all && { all: "true" }) });
  const reply = await getFromBerth(options, `v1/groups?${query}`, GroupList).catch(adviseNamespace(options));
  const groups = reply.groups.filter((group) => passes(group, options));
  if (json || output === "json") return formatJson({ ...reply, groups });

  const { suspended } = await getFromBerth(options, "v1/queue", QueueStatus);
  const none = `No ${reply.groups.length > 0 ? "such " : ""}groups${namespace ? ` in namespace ${namespace}` : ""}.`;
  const cutShort = reply.groups.filter(({ endedAt }) => endedAt).length === DEFAULT_LIMIT;
  const parts = [
    suspended && formatSuspension(suspended, Date.now()),
    groups.length > 0 ? formatQueue(groups, Date.now(), output ?? terminalWidth()) : none,
    cutShort &&
      `Of the groups that are over, only the latest ${DEFAULT_LIMIT} were read. "berth history" has them all.`,
  ];
  return parts.filter(Boolean).join("\n\n");
}
