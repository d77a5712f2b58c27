import { type Command, Option } from "commander";
import type { GroupAction } from "../../engine/ports/steering.ts";
import { formatSuspension } from "../format/group-text.ts";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { addressOf, GROUP_HELP, GROUP_NAMESPACE_HELP, locateGroup, pathOf } from "../input/group-argument.ts";

type Action = Exclude<GroupAction, "cancel" | "withdraw">;

const RESULTS: Record<Action, string> = {
  suspend: "is suspended, and keeps its place in line",
  resume: "may start again",
  top: "is first among the groups of its priority",
};

export function steeringCommands(): Command[] {
  return [
    groupOrQueue("suspend").description("keep a waiting group, or every one, from starting"),
    groupOrQueue("resume").description("let a suspended group, or the queue, go on"),
    clientCommand("top", GROUP_NAMESPACE_HELP)
      .description("put a waiting group first among those of its priority")
      .argument("<group>", GROUP_HELP)
      .action((group: string, options: ClientOptions) => steerGroup("top", group, options)),
  ];
}

function groupOrQueue(action: "suspend" | "resume"): Command {
  return clientCommand(action, GROUP_NAMESPACE_HELP)
    .argument("[group]", GROUP_HELP)
    .addOption(new Option("--queue", "act on the whole queue, in every namespace").conflicts("namespace"))
    .action((group: string | undefined, options: ClientOptions & { queue?: boolean }) => {
      if ((group !== undefined) === Boolean(options.queue))
        throw new Error("either name a group, or pass --queue for the whole queue");
      return group === undefined ? steerQueue(action, options) : steerGroup(action, group, options);
    });
}

async function steerGroup(action: Action, argument: string, options: ClientOptions): Promise<void> {
  const { callBerth } = await import("./api-client.ts");
  const { NoContent } = await import("../../http/schemas.ts");

  const target = await locateGroup(argument, options);
  await callBerth(options, { method: "POST", path: `${pathOf(target)}/${action}` }, NoContent);
  if (options.json) console.log(formatJson({ ...target, action }));
  else console.log(`${addressOf(target)} ${RESULTS[action]}.`);
}

async function steerQueue(action: "suspend" | "resume", options: ClientOptions): Promise<void> {
  const { callBerth } = await import("./api-client.ts");
  const { QueueStatus } = await import("../../api/steering-schemas.ts");

  const status = await callBerth(options, { method: "POST", path: `v1/queue/${action}` }, QueueStatus);
  if (options.json) console.log(formatJson(status));
  else
    console.log(status.suspended ? formatSuspension(status.suspended, Date.now()) : "The queue is running.");
}
