import { Command } from "commander";
import { serverOption } from "../input/client-options.ts";
import { durationOption, withHubOptions } from "../input/hub-options.ts";
import type { AgentCommandOptions } from "./agent-run.ts";

export function agentCommand(): Command {
  const list = (text: string): string[] => [...new Set(text.split(",").map((item) => item.trim()))];
  return withHubOptions(new Command("agent"))
    .description("join this cluster to a hub: report its state, and create the jobs that it is given")
    .requiredOption("--name <cluster>", "the cluster's name at the hub")
    .requiredOption("--secret-file <file>", "holds its secret, which may be replaced while the agent runs")
    .requiredOption("--namespaces <names>", "where the hub's jobs may be created, with commas between", list)
    .option("--kinds <kinds>", "what they may be, as APIVERSION/KIND", list, ["batch/v1/Job"])
    .option("--state <file>", "your own keys, such as a price, in YAML; read again for each report")
    .addOption(durationOption("--report-every", "how often to report", "10s"))
    .addOption(serverOption())
    .option("--kubeconfig <file>", "default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
    .action(async (options: AgentCommandOptions) => (await import("./agent-run.ts")).runAgent(options));
}
