import type { Command } from "commander";
import { formatDuration } from "../../core/base/duration.ts";
import { due, toSeconds } from "../format/group-text.ts";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { toDurationMs } from "../input/duration-argument.ts";
import { addressOf, GROUP_HELP, GROUP_NAMESPACE_HELP, locateGroup, pathOf } from "../input/group-argument.ts";

export function extendCommand(): Command {
  return clientCommand("extend", GROUP_NAMESPACE_HELP)
    .description("lengthen a group's time limit, or say how much is possible")
    .argument("<group>", GROUP_HELP)
    .requiredOption("--by <duration>", "the time to add to the limit, such as 1h", toDurationMs)
    .action(extend);
}

async function extend(argument: string, options: ClientOptions & { by: number }): Promise<void> {
  const { callBerth } = await import("./api-client.ts");
  const { Extension } = await import("../../api/steering-schemas.ts");

  const target = await locateGroup(argument, options);
  const body = { by: formatDuration(options.by) };
  const reply = await callBerth(
    options,
    { method: "POST", path: `${pathOf(target)}/extend`, body },
    Extension,
  );
  if (options.json) return console.log(formatJson(reply));
  const { timeLimit, endsAt } = reply;
  const end = endsAt ? `, which it reaches at ${toSeconds(endsAt)} (${due(endsAt, Date.now())})` : "";
  console.log(`${addressOf(target)} now has a time limit of ${timeLimit}${end}.`);
}
