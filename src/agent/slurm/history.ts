import { CommandError, type Commands } from "./commands.ts";
import { expandRanges } from "./notation.ts";
import { ENDED, type Ending } from "./tasks.ts";

/** By task. One is null if its end has yet to be recorded. */
type Endings = Map<string, Ending | null>;

/**
 * How a job's tasks ended, by slurmdbd or else the log of completions. It rejects if slurmdbd is only out of reach.
 * @param name must match too, since Slurm's ids come round again
 */
export async function recallEndings(commands: Commands, slurmId: string, name: string): Promise<Endings> {
  const format = "--format=JobID,State,ExitCode,JobName";
  let output: string;
  try {
    output = await commands.run("sacct", [
      "--noheader",
      "--allocations",
      "--parsable2",
      `--jobs=${slurmId}`,
      format,
    ]);
  } catch (error) {
    if (!(error instanceof CommandError && /storage is disabled/.test(error.message))) throw error;
    return readCompletions(commands, name);
  }
  const endings: Endings = new Map();
  for (const line of output.split("\n")) {
    const [ids = "", state, exit, jobName] = line.split("|");
    if (jobName !== name) continue;
    // Tasks that never started share a row, as in `12_[3-9%2]`.
    for (const id of expandRanges(ids.replace(/%\d+/, ""))) endings.set(id, endingOf(state, exit));
  }
  return endings;
}

/** `sacct --completion` works only for those who may write the log, and does not name an array's tasks. */
async function readCompletions(commands: Commands, name: string): Promise<Endings> {
  const config = await commands.run("scontrol", ["show", "config"]);
  const [, path] = /^JobCompLoc\s*= (.+)$/m.exec(config) ?? [];
  if (!path || !/^JobCompType\s*= jobcomp\/filetxt$/m.test(config)) return new Map();
  // It may be on another host, or have nothing of this job.
  const lines = await commands
    .run("grep", ["--text", "--fixed-strings", "--", ` Name=${name} `, path])
    .catch(() => "");
  const endings: Endings = new Map();
  for (const line of lines.split("\n").filter(Boolean)) {
    const field = (key: string) => new RegExp(`(?:^| )${key}=(\\S*)`).exec(line)?.[1];
    const [array, whole] = [field("ArrayJobId"), field("HetJobId")];
    const part = array ? `${array}_${field("ArrayTaskId")}` : whole && `${whole}+${field("HetJobOffset")}`;
    // A job that was requeued has a line for each run, and the last counts.
    endings.set(part ?? field("JobId") ?? "", endingOf(field("JobState"), field("ExitCode")));
  }
  return endings;
}

/** @param said such as `CANCELLED by 1000` */
function endingOf(said = "", exit = ""): Ending | null {
  const [state = ""] = said.split(" ");
  const [exitCode = 0, signal = 0] = exit.split(":").map((part) => Number(part) || 0);
  return ENDED.test(state) ? { state, exitCode, signal } : null;
}
