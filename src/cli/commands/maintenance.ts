import { type Command, Option } from "commander";
import type { Maintenance } from "../../api/steering-schemas.ts";
import { formatDuration, parseDuration } from "../../core/base/duration.ts";
import { toSeconds } from "../format/group-text.ts";
import { formatJson, formatTable, printable } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";

const PATH = "v1/maintenances";

interface MaintenanceOptions extends ClientOptions {
  readonly nodes?: string;
  readonly from?: string;
  readonly for?: string;
  readonly cancel?: string;
}

export function maintenanceCommand(): Command {
  const booking = ["nodes", "from", "for"];
  return clientCommand("maintenance")
    .description("book nodes for a maintenance; or list or cancel those that are booked")
    .option("--nodes <selector>", "the nodes to book, by a label selector as kubectl takes it")
    .option(
      "--from <time>",
      "when the maintenance begins, as a time such as 2027-01-15T09:00:00Z or a delay such as 2h (default: now)",
    )
    .option("--for <duration>", "how long the maintenance lasts, such as 4h")
    .addOption(new Option("--cancel <id>", "call this maintenance off, or end it early").conflicts(booking))
    .addOption(
      new Option(
        "--list",
        "show the maintenances that are booked, as the command does with no flag",
      ).conflicts([...booking, "cancel"]),
    )
    .action((options: MaintenanceOptions) => {
      if (options.cancel !== undefined) return cancel(options.cancel, options);
      return (options.nodes ?? options.from ?? options.for) === undefined ? list(options) : book(options);
    });
}

/** Loaded late, so that other commands start quickly. */
async function api() {
  const { NoContent } = await import("../../http/schemas.ts");
  return {
    ...(await import("./api-client.ts")),
    ...(await import("../../api/steering-schemas.ts")),
    NoContent,
  };
}

async function book(options: MaintenanceOptions): Promise<void> {
  if (options.nodes === undefined || options.for === undefined)
    throw new Error("a maintenance needs both --nodes and --for");
  const { callBerth, Maintenance } = await api();
  const body = {
    nodes: options.nodes,
    from: beginning(options.from),
    for: options.for,
  };
  const booked = await callBerth(options, { method: "POST", path: PATH, body }, Maintenance);
  console.log(options.json ? formatJson(booked) : formatMaintenances([booked]));
}

/** The API takes only a time, and checks it. */
function beginning(from = "now"): string | undefined {
  if (from === "now") return undefined;
  const delayMs = parseDuration(from);
  return delayMs === undefined ? from : new Date(Date.now() + delayMs).toISOString();
}

async function list(options: ClientOptions): Promise<void> {
  const { getFromBerth, MaintenanceList } = await api();
  const reply = await getFromBerth(options, PATH, MaintenanceList);
  const { maintenances } = reply;
  if (options.json) console.log(formatJson(reply));
  else console.log(maintenances.length > 0 ? formatMaintenances(maintenances) : "No maintenance is booked.");
}

async function cancel(id: string, options: ClientOptions): Promise<void> {
  if (!/^\w[\w-]*$/.test(id)) throw new Error(`"${printable(id)}" is not the id of a maintenance`);
  const { callBerth, NoContent } = await api();
  await callBerth(options, { method: "DELETE", path: `${PATH}/${id}` }, NoContent);
  console.log(options.json ? formatJson({ id, cancelled: true }) : `Cancelled ${id}.`);
}

function formatMaintenances(all: readonly Maintenance[]): string {
  const table = formatTable([
    ["ID", "FROM", "FOR", "SELECTOR", "NODES", "IN THE WAY", "BY"],
    ...all.map(({ id, from, until, nodes, matchingNodes, podsInTheWay, by }) => [
      id,
      toSeconds(from),
      formatDuration(Date.parse(until) - Date.parse(from)),
      nodes,
      `${matchingNodes}`,
      `${podsInTheWay}`,
      by,
    ]),
  ]);
  return all.some(({ podsInTheWay }) => podsInTheWay > 0)
    ? `${table}\n\nPods in the way are expected to outlast the start. Berth does not evict them.`
    : table;
}
