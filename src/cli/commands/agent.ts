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
    .requiredOption(
      "--secret-file <file>",
      "a file with the cluster's secret, which may be replaced while the agent runs",
    )
    .requiredOption(
      "--namespaces <names>",
      "the namespaces whose jobs the agent takes, with commas between them",
      list,
    )
    .option(
      "--state <file>",
      "a YAML file with keys of your own, such as a price. It is read again for each report",
    )
    .addOption(durationOption("--report-every", "how often the agent reports the cluster's state", "10s"))
    .optionsGroup("On Kubernetes:")
    .option("--kinds <kinds>", "the kinds that jobs may be, each as APIVERSION/KIND", list, ["batch/v1/Job"])
    .addOption(serverOption())
    .option(
      "--kubeconfig <file>",
      "the cluster to work in (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)",
    )
    .optionsGroup("On Slurm:")
    .addOption(new Option("--slurm", "submit batch scripts to Slurm").conflicts(["kinds", "kubeconfig"]))
    .addOption(forSlurm("--user <name>", "the Unix user that jobs run as. --slurm requires it"))
    .addOption(
      forSlurm(
        "--work-dir <folder>",
        "where Slurm's jobs start and leave their output (default: that user's home)",
      ),
    )
    .addOption(
      forSlurm(
        "--partitions <names>",
        "the partitions to report and use (default: Slurm's default)",
      ).argParser(list),
    )
    .addOption(
      forSlurm("--gpu-resource <name>", "the resource that Slurm's GRES gpu counts as").default(
        "nvidia.com/gpu",
      ),
    )
    .addOption(
      forSlurm("--data-dir <folder>", "where the agent keeps its records of Slurm's unfinished jobs").default(
        "berth-agent-data",
      ),
    )
    .action(async (options: AgentCommandOptions) => (await import("./agent-run.ts")).runAgent(options));
}
