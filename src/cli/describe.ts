import type { Command } from "commander";
import { type ClientOptions, clientCommand, DEFAULT_NAMESPACE, namespaceOr } from "./client-options.ts";
import { formatGroup } from "./group-text.ts";
import { formatJson, printable } from "./terminal.ts";

/** A part made only of dots would be read as a step in the URL's path. */
const GROUP = /^(?:(?<namespace>[^/.]+)\/)?(?<name>(?!\.+$)[^/]+)$/;

export function describeCommand(): Command {
  return clientCommand("describe", `the group's namespace ${DEFAULT_NAMESPACE}`)
    .description("show one group, with its members, pools, attempts and history")
    .argument("<group>", "NAME or NAMESPACE/NAME")
    .action(describeGroup);
}

async function describeGroup(argument: string, options: ClientOptions): Promise<void> {
  const { getFromBerth } = await import("./api-client.ts");
  const { GroupDetail } = await import("../api/schemas.ts");

  const { name, namespace: stated = options.namespace } = GROUP.exec(argument)?.groups ?? {};
  if (!name) throw new Error(`"${printable(argument)}" is not a group: write NAME or NAMESPACE/NAME`);
  if (options.namespace && stated !== options.namespace) {
    throw new Error(printable(`"${argument}" and -n ${options.namespace} name different namespaces`));
  }
  const namespace = await namespaceOr(stated, options);

  const path = `v1/groups/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
  const group = await getFromBerth(options, path, GroupDetail);
  console.log(options.json ? formatJson(group) : formatGroup(group, Date.now()));
}
