import type { Command } from "commander";
import { formatQueue, formatSuspension } from "../format/group-text.ts";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";

export function queueCommand(): Command {
  return clientCommand("queue", "show only this namespace")
    .description("show the groups in line, why each waits and when it should start")
    .option("--all", "add the latest groups that are over")
    .action(showQueue);
}

async function showQueue(options: ClientOptions & { all?: boolean }): Promise<void> {
  const { adviseNamespace, getFromBerth } = await import("./api-client.ts");
  const { DEFAULT_LIMIT } = await import("../../http/schemas.ts");
  const { GroupList } = await import("../../api/schemas.ts");
  const { QueueStatus } = await import("../../api/steering-schemas.ts");
  const { namespace, all, json } = options;

  const query = new URLSearchParams({ ...(namespace && { namespace }), ...(all && { all: "true" }) });
  const reply = await getFromBerth(options, `v1/groups?${query}`, GroupList).catch(adviseNamespace(options));

  const { groups } = reply;
  if (json) return console.log(formatJson(reply));
  const { suspended } = await getFromBerth(options, "v1/queue", QueueStatus);
  if (suspended) console.log(`${formatSuspension(suspended, Date.now())}\n`);
  if (groups.length === 0)
    return console.log(namespace ? `No groups in namespace ${namespace}.` : "No groups.");
  console.log(formatQueue(groups, Date.now()));
  if (groups.filter(({ endedAt }) => endedAt).length === DEFAULT_LIMIT) {
    console.log(`\nOf the groups that are over, only the latest ${DEFAULT_LIMIT} are shown.`);
  }
}
