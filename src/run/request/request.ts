import type { V1Toleration } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { TaskArray } from "./task-array.ts";

// Flags, an sbatch script and a Flux jobspec all come to one request, from which the Kubernetes objects are made.

/** What a flag can state. A file states some of the same, and the flags go before it. */
export interface Settings {
  readonly name?: string;
  readonly image?: string;
  /** Each "node" is a pod. */
  readonly nodes?: number;
  /** For each pod, as are `memory`, `disk` and `gpus`. The first three are Kubernetes quantities. */
  readonly cpus?: string;
  readonly memory?: string;
  readonly disk?: string;
  readonly gpus?: number;
  readonly gpuResource?: string;
  readonly timeMs?: number;
  readonly minTimeMs?: number;
  readonly noticeMs?: number;
  readonly spares?: number;
  readonly preemptible?: boolean;
  readonly requeueOnExit?: readonly number[];
  /** A pod that its node loses fails the Job, in place of being made again. */
  readonly noRequeue?: boolean;
  readonly array?: TaskArray;
  /** As in `berth.dev/after`. */
  readonly after?: readonly string[];
  readonly notBefore?: number;
  /** The id of the hold that it claims. */
  readonly hold?: string;
  /** Units of pools, by type. */
  readonly licences?: Readonly<Record<string, number>>;
  readonly env?: Labels;
  readonly workdir?: string;
  readonly mounts?: readonly Mount[];
  readonly selector?: Labels;
  readonly tolerations?: readonly V1Toleration[];
  readonly topology?: string;
  readonly priorityClass?: string;
  readonly serviceAccount?: string;
  readonly schedulerName?: string;
}

export interface Mount {
  readonly claim: string;
  readonly path: string;
  readonly readOnly: boolean;
}

/** With no words, the image's own command runs. */
interface PlainCommand {
  readonly kind: "command" | "flux-task";
  readonly words: readonly string[];
}

export interface BatchScript {
  readonly kind: "script";
  readonly text: string;
  /** The words after `#!`. */
  readonly interpreter: readonly string[];
  /** The interpreter's name, if it reads the POSIX shell's language. */
  readonly shell: string | undefined;
  readonly args: readonly string[];
  readonly signal: Signal;
  readonly tasks: number;
  /** What its directives ask for, as Slurm would pass that on. */
  readonly variables: Labels;
}

/** How a script is told to stop. */
export interface Signal {
  /** Without `SIG`. */
  readonly name: string;
  readonly shellOnly: boolean;
}

export type Program = PlainCommand | BatchScript;

/** What a file asks for. */
export interface Reading {
  readonly settings: Settings;
  readonly program: Program;
  /** What the file calls the job, in whatever characters. */
  readonly title?: string;
  /** Sentences on what is left out or done differently. */
  readonly notes: readonly string[];
  /** Where each setting is in the file, such as `line 4: --time=5`. */
  readonly places?: ReadonlyMap<string, string>;
}

export interface Request extends Settings {
  /** The Job's. */
  readonly name: string;
  /** What Berth calls it. Every submission of a script has the same. */
  readonly groupName: string;
  /** For the Job, where `name` is taken or must mean this submission for good. */
  readonly uniqueName: string;
  /** Stands in for Slurm's job id, with which scripts do arithmetic. */
  readonly id: number;
  readonly image: string;
  readonly nodes: number;
  readonly program: Program;
}

/** Where and when a job is submitted. */
export interface Submitter {
  readonly now: number;
  readonly environment: NodeJS.ProcessEnv;
}
