import { type Command, InvalidArgumentError } from "commander";
import { SECOND } from "../../core/base/duration.ts";
import type { Outcome } from "../../engine/ports/records.ts";
import type { LogChoice, RunLogs } from "../follow/run-logs.ts";
import { exitWithReader } from "../format/terminal.ts";
import { type ClientOptions, connectedCommand } from "../input/client-options.ts";
import { GROUP_HELP, GROUP_NAMESPACE_HELP, locateGroup, type Target } from "../input/group-argument.ts";
import type { Run } from "./followed-run.ts";

type Options = ClientOptions & LogChoice;

export function logsCommand(): Command {
  return connectedCommand("logs", GROUP_NAMESPACE_HELP)
    .description("print the logs of a group's pods")
    .argument("<group>", GROUP_HELP)
    .option("-f, --follow", "wait for the group to start, and print new lines until it is over")
    .option("--rank <index>", "print only the log of the pod with this index", toWholeNumber)
    .option("--task <index>", "print only the log of this task of an array", toWholeNumber)
    .option(
      "-c, --container <name>",
      "the container to read (default: the one that the pod names for kubectl, else its first)",
    )
    .option("--tail <lines>", "begin this many lines before the end of each log", toWholeNumber)
    .action(showLogs);
}

function toWholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number, from 0.");
  return Number(text);
}

async function showLogs(
  argument: string,
  given: Options & { follow?: boolean; task?: number },
): Promise<void> {
  const target = await locateGroup(argument, given);
  const options = { ...given, rank: given.rank ?? given.task };
  exitWithReader();
  const complete = await withLogs(target, options, async (run, logs) =>
    given.follow ? (await follow(run, logs)).complete : logs.finish(await run.look()),
  );
  if (!complete) process.exitCode = 1;
}

/** Prints a run's logs from its start until it is over, through new attempts and tasks. */
export async function followLogs(target: Target, options: Options): Promise<Outcome> {
  return (await withLogs(target, options, follow)).outcome;
}

async function follow(run: Run, logs: RunLogs): Promise<{ outcome: Outcome; complete: boolean }> {
  let complete = false;
  const outcome = await run.follow(SECOND, async (sighting) => {
    if (sighting.outcome) complete = await logs.finish(sighting);
    else await logs.follow(sighting);
  });
  return { outcome, complete };
}

async function withLogs<T>(
  target: Target,
  options: Options,
  work: (run: Run, logs: RunLogs) => Promise<T>,
): Promise<T> {
  const { Run } = await import("./followed-run.ts");
  const { RunLogs } = await import("../follow/run-logs.ts");
  const { UserCluster } = await import("../follow/user-cluster.ts");
  return UserCluster.during(options, async (cluster) => {
    const logs = new RunLogs(await cluster.client(), target, options);
    return work(new Run(target, options, cluster), logs).finally(() => logs.close());
  });
}
