import type { Command } from "commander";
import { reportNodes } from "../format/node-report.ts";
import { formatNodes } from "../format/node-text.ts";
import { formatJson } from "../format/terminal.ts";
import {
  type ClientOptions,
  connectedCommand,
  DEFAULT_NAMESPACE,
  namespaceOr,
} from "../input/client-options.ts";

export function nodesCommand(): Command {
  return connectedCommand("nodes", `where your right to see capacity is looked for ${DEFAULT_NAMESPACE}`)
    .description("show what is free on each node, and of each kind of device")
    .option("--json", "print JSON, for programs")
    .action(showNodes);
}

async function showNodes(options: ClientOptions): Promise<void> {
  const { getFromBerth } = await import("./api-client.ts");
  const { Plan } = await import("../../api/capacity-schemas.ts");

  const query = new URLSearchParams({ namespace: await namespaceOr(options.namespace, options) });
  const report = reportNodes(await getFromBerth(options, `v1/plan?${query}`, Plan));
  console.log(options.json ? formatJson(report) : formatNodes(report));
}
