import type { Settings, Signal, Submitter } from "../request/request.ts";
import { parseArray } from "../request/task-array.ts";
import { absolutePath, licences, refuse, variable, whole } from "../request/values.ts";
import { beginTime, dependencies, mebibytes, signalBeforeEnd, slurmTime } from "./formats.ts";

// What each option of sbatch means here. One that is not listed is refused.

/** An amount, and what it is counted for. */
export interface Share {
  readonly amount: number;
  readonly per: "job" | "node" | "task" | "cpu" | "gpu";
}

/** What a directive asks for. */
export interface Asked extends Settings {
  readonly title?: string;
  readonly signal?: Signal;
  readonly tasks?: number;
  readonly tasksPerNode?: number;
  readonly cpuShare?: Share;
  readonly gpuShare?: Share;
  /** In mebibytes. */
  readonly memoryShare?: Share;
}

interface Context extends Submitter {
  readonly flags: Settings;
}

/** Nothing for an option that is ignored. */
type Meaning = (value: string, context: Context) => Asked | undefined;

const ignored: Meaning = () => undefined;

const byLabels: Meaning = (_, { flags }) =>
  flags.selector
    ? undefined
    : refuse("Berth chooses nodes by their labels, so remove this or pass --selector");

const tasksPerNode: Meaning = (value) => ({ tasksPerNode: whole(value) });

function gpusPer(per: Share["per"]): Meaning {
  return (value, { flags }) => {
    const [, type, count = "1"] = /^(?:(?!\d+$)([^:]+)(?::|$))?(.+)?$/.exec(value) ?? [];
    if (type && !flags.selector && !flags.gpuResource)
      refuse(`Berth knows no GPU by the name ${type}, so remove that, or pass --selector or --gpu-resource`);
    return { gpuShare: { amount: whole(value && count, 0), per } };
  };
}

function memoryPer(per: Share["per"]): Meaning {
  return (value, { flags }) => {
    if (flags.memory) return {};
    const amount =
      mebibytes(value) || refuse("Berth cannot give a pod all of a node's memory, so pass --memory");
    return { memoryShare: { amount, per } };
  };
}

const gres: Meaning = (value, context) => {
  if (/^none$/i.test(value)) return {};
  const [gpu, rest] = /^(?:gres[/:])?gpu(?::([^,]+))?$/.exec(value) ?? [];
  return gpu ? gpusPer("node")(rest ?? "1", context) : refuse("of generic resources, Berth has only gpu");
};

/** `ALL` passes nothing on, since the submitter's own paths and secrets have no place in an image. */
const exported: Meaning = (value, { environment }) => {
  const entries = value.split(",").filter((entry) => !/^(ALL|NONE|NIL)$/i.test(entry));
  if (entries.length === 0) return undefined;
  return { env: Object.fromEntries(entries.map((entry) => variable(entry, environment))) };
};

export const OPTIONS = {
  "job-name": (title) => ({ title }),
  // Of a range, the least.
  nodes: (value) => ({ nodes: whole(value.replace(/^(\d+)-\d+$/, "$1")) }),
  ntasks: (value) => ({ tasks: whole(value) }),
  "ntasks-per-node": tasksPerNode,
  "tasks-per-node": tasksPerNode,
  "cpus-per-task": (value) => ({ cpuShare: { amount: whole(value), per: "task" } }),
  "cpus-per-gpu": (value) => ({ cpuShare: { amount: whole(value), per: "gpu" } }),
  mem: memoryPer("node"),
  "mem-per-cpu": memoryPer("cpu"),
  "mem-per-gpu": memoryPer("gpu"),
  tmp: (value) => ({ disk: `${mebibytes(value)}Mi` }),
  gres,
  gpus: gpusPer("job"),
  "gpus-per-node": gpusPer("node"),
  "gpus-per-task": gpusPer("task"),
  time: (value) => ({ timeMs: slurmTime(value) }),
  "time-min": (value) => ({ minTimeMs: slurmTime(value) }),
  signal: signalBeforeEnd,
  begin: (value, { now }) => ({ notBefore: beginTime(value, now) }),
  dependency: (value, { flags }) => ({ after: flags.after ?? dependencies(value) }),
  array: (value, { flags }) => ({ array: flags.array ?? parseArray(value) }),
  licenses: (value) => ({ licences: licences(value) }),
  chdir: (value, { flags }) => ({
    workdir: flags.workdir ?? (/^\.\/?$/.test(value) ? undefined : absolutePath(value)),
  }),
  export: exported,
  requeue: () => ({ noRequeue: false }),
  "no-requeue": () => ({ noRequeue: true }),

  constraint: byLabels,
  nodelist: byLabels,
  exclude: byLabels,
  exclusive: (_, { flags }) =>
    flags.cpus ? undefined : refuse("Berth gives a pod only what it asks for, so remove this or pass --cpus"),

  // Where word of the job goes.
  output: ignored,
  error: ignored,
  "open-mode": ignored,
  "mail-type": ignored,
  "mail-user": ignored,
  comment: ignored,
  parsable: ignored,
  quiet: ignored,
  verbose: ignored,
  profile: ignored,
  // The namespace says whose the job is, and there is one line.
  account: ignored,
  wckey: ignored,
  partition: ignored,
  qos: ignored,
  nice: ignored,
  // These can change a job's speed, but not its result.
  hint: ignored,
  distribution: ignored,
  "gpu-bind": ignored,
  "mem-bind": ignored,
  "gres-flags": ignored,
  "threads-per-core": ignored,
  "ntasks-per-core": ignored,
  prefer: ignored,
  oversubscribe: ignored,
  // Berth does so anyway.
  "kill-on-invalid-dep": ignored,
  "wait-all-nodes": ignored,
} satisfies Record<string, Meaning>;

export type OptionName = keyof typeof OPTIONS;

/** Those whose value is never the next word. */
export const SWITCHES: readonly OptionName[] = [
  "requeue",
  "no-requeue",
  "exclusive",
  "parsable",
  "quiet",
  "verbose",
  "nice",
  "oversubscribe",
];

export const SHORT_OPTIONS: ReadonlyMap<string, OptionName> = new Map(
  Object.entries<OptionName>({
    A: "account",
    a: "array",
    b: "begin",
    C: "constraint",
    c: "cpus-per-task",
    D: "chdir",
    d: "dependency",
    e: "error",
    G: "gpus",
    J: "job-name",
    L: "licenses",
    m: "distribution",
    N: "nodes",
    n: "ntasks",
    o: "output",
    p: "partition",
    Q: "quiet",
    q: "qos",
    s: "oversubscribe",
    t: "time",
    v: "verbose",
    w: "nodelist",
    x: "exclude",
  }),
);
