import { posix } from "node:path";
import { plural } from "../../core/base/plural.ts";
import { refuse, within } from "../request/values.ts";
import { type ShellCommand, withInner } from "./shell-syntax.ts";
import { SRUN_VALUED } from "./stand-ins.ts";

// Slurm runs a script once, and its srun starts the tasks. Berth runs the script in every pod, and its srun runs that
// pod's task. The two come to the same only for the scripts that pass these checks.

const setOf = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

const ASSIGNMENT = /^[A-Za-z_]\w*(\[.*\])?\+?=/;
const PREFIXES = setOf("exec time command env nohup");
const DECLARATIONS = setOf("export declare readonly local typeset");
/** It makes no difference whether one pod runs these, or all do. */
const SET_UP =
  setOf(`export declare readonly local typeset unset set shopt shift read mapfile readarray source . eval
  cd pushd popd mkdir ulimit umask trap wait kill exit return sleep true false : [ [[ test module ml
  echo printf date hostname pwd printenv which type nvidia-smi nproc getent scontrol
  cat head tail cut tr grep sed awk sort uniq wc paste seq expr bc dirname basename realpath readlink`);
const ACTIVATORS = setOf("conda mamba micromamba spack");
const ACTIVATION = /^(activate|deactivate|shell(\.\w+)?|info|load)$/;
const RANDOM = setOf("RANDOM SRANDOM BASHPID $ shuf mktemp uuidgen");
const ABSENT = setOf("sbatch salloc scancel squeue sacct sinfo sstat scontrol");
const LAUNCHERS = setOf("mpirun mpiexec mpiexec.hydra");
const MPI_SOFTWARE = /(?<![a-z])((open|intel|i)?mpi(ch|4py)?|mvapich)(?![a-z])/i;

/** What a command runs, and with what. It is empty for assignments. */
function callOf({ words }: ShellCommand): string[] {
  // This only asks whether there is such a command.
  if (words[0] === "command" && words[1] === "-v") return ["type"];
  const start = words.findIndex(
    (word) => !ASSIGNMENT.test(word) && !PREFIXES.has(word) && !word.startsWith("-"),
  );
  return start < 0 ? [] : words.slice(start);
}

function nameOf(command: ShellCommand): string {
  return posix.basename(callOf(command)[0] ?? "");
}

function isSrun(command: ShellCommand): boolean {
  return nameOf(command) === "srun";
}

/** By name, as in `--ntasks` or `-n`. */
function srunOptions(command: ShellCommand): Map<string, string> {
  const options = new Map<string, string>();
  const rest = callOf(command).slice(1);
  for (let word = rest.shift(); word?.startsWith("-"); word = rest.shift()) {
    const [, name = word, value] = /^(--[^=]*|-.)=?(.+)?$/s.exec(word) ?? [];
    options.set(name, value ?? ((SRUN_VALUED.includes(name) && rest.shift()) || ""));
  }
  return options;
}

/** The script has one `srun`, which takes its number of tasks from the directives. */
export function spreadsTasks(commands: readonly ShellCommand[]): boolean {
  const [only, ...others] = withInner(commands).filter(isSrun);
  return (
    only !== undefined && others.length === 0 && !["-n", "--ntasks"].some((it) => srunOptions(only).has(it))
  );
}

/** Refuses each `srun` that would need a launcher. A count in a variable is taken for the job's, and checked again in the pod. */
export function checkSteps(commands: readonly ShellCommand[], nodes: number, tasks: number): void {
  for (const step of withInner(commands).filter(isSrun)) {
    const options = srunOptions(step);
    const count =
      Number(options.get("--ntasks-per-node")) * nodes ||
      Number(options.get("-n") ?? options.get("--ntasks")) ||
      tasks;
    const wanted = Number(options.get("-N") ?? options.get("--nodes") ?? nodes);
    within(`line ${step.line}`, () => {
      if (callOf(step)[0] !== "srun") refuse("the image has no Slurm, so write srun without its path");
      if (count > nodes)
        refuse(
          `srun would start ${count} tasks on ${plural(nodes, "node")}, and Berth starts one in each pod. ` +
            "Ask for one task a node, and start the others with torchrun or, on one node, with mpirun",
        );
      if (count < nodes || wanted < nodes) refuse(`srun must start a task on each of the ${nodes} nodes`);
      for (const [name, value] of options) {
        if (name === "--mpi" && value !== "none" && nodes > 1)
          refuse("Berth does not connect MPI ranks, so use an MPIJob");
        if (
          /^(--(container.*|multi-prog|chdir|input|(task-)?(pro|epi)log)|-[Di])$/.test(name) ||
          (name === "--export" && value.includes("="))
        )
          refuse(`Berth's srun cannot honour ${name}`);
      }
    });
  }
}

/** Refuses a script of several nodes, unless it is set-up followed by one `srun`. */
export function checkRepeatable(commands: readonly ShellCommand[], nodesPlace: string): void {
  const rule = "A script of several nodes runs in every pod, so it must be set-up followed by one srun";
  const fault = ({ line }: ShellCommand, why: string): never => refuse(`line ${line}: ${why}. ${rule}`);
  const all = withInner(commands);
  const step = commands.find(isSrun);

  const launcher = all.find((command) => LAUNCHERS.has(nameOf(command)));
  if (launcher)
    refuse(`line ${launcher.line}: ${nameOf(launcher)} cannot reach other pods, so use an MPIJob`);
  for (const other of all.filter((command) => isSrun(command) && command !== step))
    fault(
      other,
      commands.includes(other)
        ? "this is a second srun"
        : "srun is used for its output, where $MASTER_ADDR may do",
    );
  if (step?.enclosed) fault(step, "srun is within a condition, a loop or a function");

  let started = false;
  for (const command of commands) {
    const name = nameOf(command);
    if (started && name !== "wait") fault(command, `${name || "this"} comes after srun`);
    started ||= command === step;
    if (command === step && command.writes) fault(command, "every pod would write this file");
    const varying = name === "echo" ? undefined : whatVaries(command);
    if (varying) fault(command, `${varying} would differ from pod to pod`);
    for (const part of withInner(command === step ? command.inner : [command])) {
      if (part.writes) fault(part, "every pod would write this file");
      if (!isSetUp(part)) fault(part, `${nameOf(part)} is not set-up`);
    }
  }
  if (!step) refuse(`${nodesPlace}: the script has no srun. ${rule}`);
}

function isSetUp(command: ShellCommand): boolean {
  const [, verb = ""] = callOf(command);
  const name = nameOf(command);
  if (name === "sed" && command.words.some((word) => /^(-i|--in-place)/.test(word))) return false;
  if (name === "eval" && command.inner.length === 0) return false;
  return name === "" || SET_UP.has(name) || (ACTIVATORS.has(name) && ACTIVATION.test(verb));
}

/** Such as a random port, or the first node's own name, on which all of the tasks are meant to agree. */
function whatVaries(command: ShellCommand): string | undefined {
  const parts = withInner([command]);
  const assigns = nameOf(command) === "" || DECLARATIONS.has(nameOf(command));
  const varies = (name: string): boolean =>
    RANDOM.has(name) || (assigns && ["hostname", "HOSTNAME", "SLURMD_NODENAME"].includes(name));
  const variable = parts.flatMap(({ variables }) => variables).find(varies);
  return variable ? `$${variable}` : parts.map(nameOf).find(varies);
}

/** Sentences on the commands that will not do what they do under Slurm. */
export function notesOn(commands: readonly ShellCommand[], nodes: number): string[] {
  const all = withInner(commands);
  const note = (text: string, found: ShellCommand | undefined): string[] =>
    found ? [`Line ${found.line}: ${text.replace("NAME", nameOf(found))}`] : [];
  const listsHosts = (command: ShellCommand): boolean =>
    /^scontrol show hostname/.test(callOf(command).join(" "));
  const keepsDate = (command: ShellCommand): boolean =>
    nameOf(command) !== "echo" && command.inner.some((inner) => nameOf(inner) === "date");
  const apart = all.some((command) => isSrun(command) && srunOptions(command).get("--mpi") === "none");
  const namesMpi = ({ words }: ShellCommand): boolean => words.some((word) => MPI_SOFTWARE.test(word));
  return [
    ...note(
      "this names MPI, but Berth does not connect MPI ranks. If the tasks need that, use an MPIJob.",
      nodes > 1 && !apart ? all.find(namesMpi) : undefined,
    ),
    ...note(
      "NAME does nothing, so the image must have that software.",
      all.find((command) => ["module", "ml"].includes(nameOf(command))),
    ),
    ...note(
      "NAME will fail if it is reached, since there is no Slurm to talk to.",
      all.find((command) => ABSENT.has(nameOf(command)) && !listsHosts(command)),
    ),
    ...note(
      "each pod reads the date for itself, so they may disagree.",
      nodes > 1 ? commands.find(keepsDate) : undefined,
    ),
  ];
}
