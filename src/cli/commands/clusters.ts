import { Command } from "commander";
import { formatClusters } from "../format/hub-text.ts";
import { formatJson, printable } from "../format/terminal.ts";
import { askHub, type HubClientOptions, hubClientCommand } from "../input/hub-options.ts";

type Action = (name: string, options: HubClientOptions) => Promise<void>;

const pathOf = (name: string): string => `clusters/${encodeURIComponent(name)}`;

const ACTIONS: Record<string, readonly [description: string, Action]> = {
  show: ["print a cluster with its whole state, as JSON", show],
  add: ["register a cluster, and print its secret", (name, options) => issue(options, "clusters", { name })],
  rotate: [
    "replace a cluster's secret, and print the new one",
    (name, options) => issue(options, `${pathOf(name)}/secret`),
  ],
  revoke: [
    "shut a cluster out until it has a new secret",
    (name, options) => remove(options, `${pathOf(name)}/secret`),
  ],
  remove: [
    "forget a cluster. The jobs that it has accepted fail",
    (name, options) => remove(options, pathOf(name)),
  ],
};

export function clustersCommand(): Command {
  const command = new Command("clusters").description("list and manage a hub's clusters, as its admin");
  command.addCommand(hubClientCommand("list").description("list the hub's clusters").action(list), {
    isDefault: true,
  });
  for (const [name, [description, action]] of Object.entries(ACTIONS))
    command.addCommand(
      hubClientCommand(name).description(description).argument("<name>", "the cluster's name").action(action),
    );
  return command;
}

async function list(options: HubClientOptions): Promise<void> {
  const { ClusterList } = await import("../../hub/schemas.ts");
  const reply = await askHub(options, (hub) => hub.call("GET", "clusters", ClusterList));
  console.log(options.json ? formatJson(reply) : formatClusters(reply.clusters));
}

async function show(name: string, options: HubClientOptions): Promise<void> {
  const { ClusterDetail } = await import("../../hub/schemas.ts");
  console.log(formatJson(await askHub(options, (hub) => hub.call("GET", pathOf(name), ClusterDetail))));
}

/** Prints the secret alone, so that it can be sent to a file. */
async function issue(options: HubClientOptions, path: string, body?: object): Promise<void> {
  const { Credential } = await import("../../hub/schemas.ts");
  const credential = await askHub(options, (hub) => hub.call("POST", path, Credential, { body }));
  console.log(options.json ? formatJson(credential) : printable(credential.secret));
}

async function remove(options: HubClientOptions, path: string): Promise<void> {
  const { NoContent } = await import("../../http/schemas.ts");
  await askHub(options, (hub) => hub.call("DELETE", path, NoContent));
}
