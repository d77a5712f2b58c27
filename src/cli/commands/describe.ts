import type { Command } from "commander";
import { formatGroup } from "../format/group-text.ts";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { GROUP_HELP, GROUP_NAMESPACE_HELP, locateGroup, pathOf } from "../input/group-argument.ts";

export function describeCommand(): Command {
  return clientCommand("describe", GROUP_NAMESPACE_HELP)
    .description("show one group, with its members, pools, attempts and history")
    .argument("<group>", GROUP_HELP)
    .action(describeGroup);
}

async function describeGroup(argument: string, options: ClientOptions): Promise<void> {
  const { getFromBerth } = await import("./api-client.ts");
  const { GroupDetail } = await import("../../api/schemas.ts");

  const target = await locateGroup(argument, options);
  const group = await getFromBerth(options, pathOf(target), GroupDetail);
  console.log(options.json ? formatJson(group) : formatGroup(group, Date.now()));
}
