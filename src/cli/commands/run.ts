import { type Command, Option } from "commander";
import { adviceOnFlag } from "../../run/slurm/flag-advice.ts";
import { clientCommand, DEFAULT_NAMESPACE } from "../input/client-options.ts";
import type { RunOptions } from "./run-action.ts";

const EXAMPLES = `
Examples:
  berth run --image pytorch/pytorch --nodes 2 --gpus 8 --time 4h -- torchrun train.py
  berth run --image python:3 --array 0-199 --after prep -- python task.py
  berth run --image ubuntu --mount data:/data --follow job.sbatch`;

export function runCommand(): Command {
  const gather = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];
  return clientCommand("run", `the Job's namespace ${DEFAULT_NAMESPACE}`)
    .description("submit a command, an sbatch script or a Flux jobspec as a Job")
    .usage("[script | jobspec] [options] [-- command or arguments...]")
    .argument(
      "[words...]",
      "a script or jobspec, or - for stdin. The words after -- are the command, or the script's arguments",
    )
    .optionsGroup("What runs:")
    .addOption(new Option("--image <image>", "the container image").env("BERTH_RUN_IMAGE"))
    .option(
      "--name <name>",
      "the name by which other commands know the job (default: from the script or the command)",
    )
    .option(
      "--array <indexes>",
      "run independent tasks with these indexes, such as 0-199, 0,6,16-32:4 or 1-1000%50",
    )
    .option(
      "-e, --env <name[=value]>",
      "set a variable, to your own value if you give none. You may repeat it",
      gather,
    )
    .option("--mount <claim:path[:ro]>", "mount a PersistentVolumeClaim. You may repeat it", gather)
    .option("--workdir <path>", "the working directory (default: the image's)")
    .option("--service-account <name>", "the service account that the pods run as")
    .optionsGroup("What it needs:")
    .option("-N, --nodes <count>", "how many pods start together (default: 1)")
    .option("--gpus <count>", "the GPUs of each pod")
    .option("--cpus <count>", "the cores of each pod (default: 1)")
    .option("--memory <quantity>", "the memory of each pod, such as 16Gi")
    .option("--licences <list>", "the units of pools that the job needs, such as matlab:2,ansys")
    .addOption(new Option("--licenses <list>").hideHelp())
    .option("--gpu-resource <name>", "the resource that --gpus counts (default: nvidia.com/gpu)")
    .option("--selector <labels>", "use only nodes with these labels, such as zone=a,disk=ssd")
    .option(
      "--tolerate <taint>",
      "also use nodes with this taint, written as KEY or KEY=VALUE:EFFECT",
      gather,
    )
    .option("--topology <label>", "a node label whose value all of the pods must share")
    .option("--spares <count>", "keep room for this many more pods, in case a node fails")
    .optionsGroup("When:")
    .option("--preemptible", "start sooner on borrowed room, and give it back when it is wanted")
    .option("-t, --time <duration>", "the time limit, such as 90m or 4:00:00")
    .option(
      "--min-time <duration>",
      "the shortest time limit that the job would accept in order to start sooner",
    )
    .option("--notice <duration>", "send SIGTERM this long before the limit")
    .option(
      "--requeue-on-exit <codes>",
      "run the job again if it exits with one of these codes (default: 75 with a notice)",
    )
    .option(
      "--after <names>",
      "wait until these jobs have succeeded. For another condition, write any:NAME, failed:NAME or started:NAME",
      gather,
    )
    .option(
      "--not-before <time>",
      "start no sooner than a time such as 2027-01-15T09:00:00Z, or a delay such as 2h",
    )
    .option("--hold <id>", "start in the room that berth hold has kept")
    .option("--priority-class <name>", "the pods' PriorityClass")
    .option("--scheduler-name <name>", "the name that Berth answers to (default: berth)")
    .optionsGroup("Output:")
    .addOption(
      new Option("--parsable", "print only a name, which no later job will take").conflicts([
        "json",
        "follow",
      ]),
    )
    .option("--wait", "wait until the job has ended, and exit as berth wait does")
    .addOption(
      new Option("-f, --follow", "wait as --wait does, and print the job's logs meanwhile").conflicts("json"),
    )
    .addOption(
      new Option(
        "--dry-run",
        "only print the manifests, which needs no cluster. With --json they are one List",
      ).conflicts(["wait", "follow", "parsable"]),
    )
    .addHelpText("after", EXAMPLES)
    .configureOutput({ outputError: (text, write) => write(withAdvice(text)) })
    .action(async (words: string[], options: RunOptions, command: Command) => {
      const before = words.length - countAfterDashes(command);
      const file = before > 0 ? words[0] : undefined;
      await (await import("./run-action.ts")).run(file, words.slice(file === undefined ? 0 : 1), options);
    });
}

function withAdvice(error: string): string {
  const [line, word] = /^error: unknown option '(.*)'/.exec(error) ?? [];
  const advice = word && adviceOnFlag(word);
  return advice ? `${line}. ${advice}\n` : error;
}

/** Commander drops the `--`, which is all that tells a command from a file. */
function countAfterDashes({ parent }: Command): number {
  const { rawArgs } = parent as Command & { rawArgs: string[] };
  return rawArgs.includes("--") ? rawArgs.length - rawArgs.indexOf("--") - 1 : 0;
}
