import { Command, Option } from "commander";
import { serverOption } from "../input/client-options.ts";
import { durationOption, withHubOptions } from "../input/hub-options.ts";
import type { AgentCommandOptions } from "./agent-run.ts";

export function agentCommand(): Command {
  const list = (text: string): string[] => [...new Set(text.split(",").map((item) => item.trim()))];
  const forSlurm = (flags: string, help: string) => new Option(flags, help).implies({ slurm: true });
  return withHubOptions(new Command("agent"))
    .description("join this cluster to a hub: report its state, and create the jobs that it is given")
    .requiredOption("--name <cluster>", "the cluster's name at the hub")
    .requiredOption("--secret-file <file>", "holds its secret, which may be replaced while the agent runs")
    .requiredOption("--namespaces <names>", "those whose jobs it takes, with commas between", list)
    .option("--state <file>", "your own keys, such as a price, in YAML; read again for each report")
    .addOption(durationOption("--report-every", "how often to report", "10s"))
    .optionsGroup("On Kubernetes:")
    .option("--kinds <kinds>", "what jobs may be, as APIVERSION/KIND", list, ["batch/v1/Job"])
    .addOption(serverOption())
    .option("--kubeconfig <file>", "default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
    .optionsGroup("On Slurm:")
    .addOption(new Option("--slurm", "submit batch scripts to Slurm").conflicts(["kinds", "kubeconfig"]))
    .addOption(forSlurm("--user <name>", "the Unix user that jobs run as; required"))
    .addOption(
      forSlurm("--work-dir <folder>", "where jobs start and leave their output; default: that user's home"),
    )
    .addOption(
      forSlurm("--partitions <names>", "those to report and use; default: Slurm's default").argParser(list),
    )
    .addOption(forSlurm("--gpu-resource <name>", "what the GRES gpu counts as").default("nvidia.com/gpu"))
    .addOption(
      forSlurm("--data-dir <folder>", "for its records of unfinished jobs").default("berth-agent-data"),
    )
    .action(async (options: AgentCommandOptions) => (await import("./agent-run.ts")).runAgent(options));
}
