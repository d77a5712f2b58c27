import type { Command } from "commander";
import { DAY, formatDuration, SECOND } from "../../core/base/duration.ts";
import type { Outcome } from "../../engine/ports/records.ts";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { toDurationMs } from "../input/duration-argument.ts";
import {
  addressOf,
  GROUP_HELP,
  GROUP_NAMESPACE_HELP,
  locateGroup,
  type Target,
} from "../input/group-argument.ts";

const LONGEST_PAUSE_MS = 3 * SECOND;

/** 1 is left for a failure of the command itself. */
const ENDINGS: Record<Outcome, readonly [exitCode: number, words: string]> = {
  Succeeded: [0, "has succeeded"],
  Failed: [2, "has failed"],
  TimeLimit: [3, "was ended at its time limit"],
  Cancelled: [4, "was cancelled"],
  Deleted: [4, "was deleted"],
  Abandoned: [4, "was abandoned, since nothing made its pods again"],
  DependencyFailed: [5, "was ended, since what it waited for can no longer happen"],
  NotReleased: [5, "was ended, since its consumers could not be released"],
};
/** As timeout(1) has it. */
const TIMED_OUT = 124;

const EXIT_CODES = `
Exit codes:
  0    Succeeded
  1    the command itself failed
  2    Failed
  3    TimeLimit
  4    Cancelled, Deleted or Abandoned
  5    DependencyFailed or NotReleased
  ${TIMED_OUT}  --timeout passed first`;

export function waitCommand(): Command {
  return clientCommand("wait", GROUP_NAMESPACE_HELP)
    .description("wait until a group is over, and exit with its outcome")
    .argument("<group>", GROUP_HELP)
    .option("--timeout <duration>", "stop waiting after this long. The group goes on", toDurationMs)
    .addHelpText("after", EXIT_CODES)
    .action(wait);
}

async function wait(argument: string, options: ClientOptions & { timeout?: number }): Promise<void> {
  const { timeout = Infinity, json } = options;
  const target = await locateGroup(argument, options);
  const show = (outcome: Outcome | null): void => {
    if (json) console.log(formatJson({ ...target, outcome }));
  };
  const giveUpAt = Date.now() + timeout;
  // It exits, since a request to a server that hangs would outlast the timeout.
  const giveUp = (): void => {
    if (Date.now() < giveUpAt) {
      setTimeout(giveUp, Math.min(giveUpAt - Date.now(), DAY)).unref();
      return;
    }
    console.error(`berth: ${addressOf(target)} is not over after ${formatDuration(timeout)}`);
    show(null);
    process.exit(TIMED_OUT);
  };
  giveUp();
  const outcome = await waitForGroup(target, options);
  reportOutcome(target, outcome);
  show(outcome);
}

export async function waitForGroup(target: Target, options: ClientOptions): Promise<Outcome> {
  const [{ Run }, { UserCluster }] = await Promise.all([
    import("./followed-run.ts"),
    import("../follow/user-cluster.ts"),
  ]);
  return UserCluster.during(options, (cluster) => new Run(target, options, cluster).follow(LONGEST_PAUSE_MS));
}

/** Says how the run ended, and sets the process's exit code. */
export function reportOutcome(target: Target, outcome: Outcome): void {
  const [exitCode, words] = ENDINGS[outcome];
  console.error(`${addressOf(target)} ${words}.`);
  process.exitCode = exitCode;
}
