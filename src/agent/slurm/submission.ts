import { z } from "zod";
import { MINUTE, parseDuration } from "../../core/base/duration.ts";
import type { Delivery } from "../../hub/schemas.ts";
import { readMillis, toAmounts } from "../../kube/objects/quantity.ts";
import { Shapes } from "../../kube/shapes/schema.ts";
import { Refusal } from "../site.ts";
import { CommandError, type Commands } from "./commands.ts";
import { FEATURE_LABEL, GPU_TYPE_LABEL, PARTITION_LABEL } from "./labels.ts";
import { MEBIBYTE } from "./notation.ts";
import type { Offer } from "./state.ts";

/** In an option, other characters are Slurm's own syntax, such as the `|` of a constraint. */
const PLAIN_NAME = /^\w[\w.-]*$/;

// A script's own directives. Short options that take no value may come before another, as in `-vW`.
const SIZE = /^(-[Nnc]|-G|--(nodes|ntasks|cpus-per|mem(?!-bind)|gres(?!-flags)|gpus|exclusive)|hetjob$)/;
const PARTITION = /^(-p|--partition)/;
const CONSTRAINT = /^(-C|--constraint)/;
const UNFOLLOWABLE = /^(-[HkOQsv]*[WM]|--(wait|clusters?)(=|$))/;

/** The line in which sbatch tells how its call to slurmctld went. Its other lines can quote the script. */
const CALL_FAILED = /^(Batch job submission failed|allocation failure): /;
/** In that line. Whether slurmctld took the job or not is then unknown. */
const NO_ANSWER =
  /timed out|unable to contact|zero bytes|connect|socket|try again|temporarily|standby mode|authentication/i;

export const Submission = z.object({ script: z.string(), options: z.array(z.string()) });
export type Submission = z.infer<typeof Submission>;

/** Throws a `Refusal` if Slurm cannot be asked for the job. */
export function submissionFor({ payload: script, shape, timeLimit }: Delivery, offer: Offer): Submission {
  if (typeof script !== "string" || !script.startsWith("#!"))
    throw new Refusal(
      "failed",
      "For Slurm, a payload must be the text of a batch script, which begins with #!.",
    );
  const directives = directivesIn(script);
  const states = (option: RegExp): string | undefined => directives.find((word) => option.test(word));
  const unfollowable = states(UNFOLLOWABLE);
  if (unfollowable) throw new Refusal("failed", `The agent cannot follow a script that has ${unfollowable}.`);

  const roles = shape ? rolesOf(shape) : [];
  const selector = roles.length === 1 ? (roles[0]!.nodeSelector ?? {}) : {};
  const [partition] = selected(selector, PARTITION_LABEL);
  const features = selected(selector, FEATURE_LABEL);
  const limitMs = parseDuration(timeLimit ?? "");
  const options = [
    ...(states(PARTITION) ? [] : [`--partition=${partition ?? offer.partitions.join(",")}`]),
    ...(states(CONSTRAINT) || features.length === 0 ? [] : [`--constraint=${features.join("&")}`]),
    ...(states(SIZE) ? [] : sizeOf(roles, offer)),
    ...(limitMs ? [`--time=${Math.ceil(limitMs / MINUTE)}`] : []),
  ];
  return { script, options };
}

/**
 * Returns Slurm's id for it. The job is held, so if this rejects, whatever it has left in Slurm never runs.
 * Options on the command line outrank the script's.
 */
export async function submitHeld(
  commands: Commands,
  { script, options }: Submission,
  name: string,
  comment: string,
): Promise<string> {
  const args = ["--parsable", "--hold", `--job-name=${name}`, `--comment=${comment}`, ...options];
  const output = await commands.run("sbatch", args, script).catch((error) => {
    if (!(error instanceof CommandError)) throw error;
    if (error.timedOut) throw new Refusal("declined", error.message);
    const call = error.lines.findLast((line) => CALL_FAILED.test(line));
    if (!error.own || NO_ANSWER.test(call ?? "")) throw error;
    // What sbatch refuses before it calls slurmctld is a fault in the script.
    throw new Refusal(call ? "declined" : "failed", error.message);
  });
  const [, id] = /^(\d+)(;.*)?$/m.exec(output) ?? [];
  if (!id) throw new Refusal("failed", "sbatch gave no job id, as under --quiet or --test-only.");
  return id;
}

/** sbatch reads them up to the first command. */
function directivesIn(script: string): string[] {
  const lines = script.split("\n");
  const end = lines.findIndex((line) => !/^\s*(#|$)/.test(line));
  return lines.slice(0, end < 0 ? undefined : end).flatMap(
    (line) =>
      /^#(?:SBATCH|SLURM)(.*)/
        .exec(line)?.[1]
        ?.replace(/\s#.*|["'\\]/g, "")
        .split(/\s+/) ?? [],
  );
}

type Role = z.infer<typeof Shapes>[number]["roles"][number];

function rolesOf(shape: object): Role[] {
  const { data } = Shapes.safeParse([shape]);
  if (!data) throw new Refusal("declined", "its agent cannot read the job's shape");
  return data[0]!.roles;
}

/** A pod is a task. */
function sizeOf([role, other]: readonly Role[], { gpuResource }: Offer): string[] {
  if (!role) return [];
  if (other || role.affinity)
    throw new Refusal(
      "declined",
      "for a shape with several roles or an affinity, the script must state its size in #SBATCH lines",
    );
  const { cpu = 0, memory, [gpuResource]: gpus } = toAmounts(readMillis(role.requests), "request");
  const cpus = Math.max(1, Math.ceil(cpu / 1000));
  const type = role.nodeSelector?.[GPU_TYPE_LABEL];
  return [
    `--ntasks=${role.count}`,
    `--cpus-per-task=${cpus}`,
    ...(memory ? [`--mem-per-cpu=${Math.ceil(memory / cpus / MEBIBYTE)}M`] : []),
    ...(gpus ? [`--gpus-per-task=${type ? `${plain(type)}:` : ""}${gpus}`] : []),
  ];
}

function selected(selector: Readonly<Record<string, string>>, prefix: string): string[] {
  return Object.keys(selector).flatMap((key) =>
    key.startsWith(prefix) ? plain(key.slice(prefix.length)) : [],
  );
}

function plain(name: string): string {
  if (PLAIN_NAME.test(name)) return name;
  throw new Refusal(
    "declined",
    `${JSON.stringify(name)} is no name of a partition, a feature or a type of GPU`,
  );
}
