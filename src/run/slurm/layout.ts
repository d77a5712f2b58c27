import { plural } from "../../core/base/plural.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Settings } from "../request/request.ts";
import { refuse, wholeCores } from "../request/values.ts";
import type { Asked, Share } from "./options.ts";

// Slurm counts by the job, the node, the task, the CPU and the GPU. Kubernetes counts by the pod.

/** The list of them must fit in one variable. */
const MOST_NODES = 1000;

/** Such as `line 4: --gpus=3`, for the directive that has asked for this. */
export type PlaceOf = (key: keyof Asked) => string;

interface Layout {
  readonly pods: Settings & { readonly nodes: number };
  readonly tasks: number;
  readonly variables: Labels;
}

/** @param spread one `srun` starts all of the tasks, so each can have a pod */
export function layoutOf(asked: Asked, flags: Settings, spread: boolean, placeOf: PlaceOf): Layout {
  const { tasksPerNode, cpuShare, gpuShare, memoryShare } = asked;
  const needed = Math.ceil((asked.tasks ?? 1) / (tasksPerNode ?? (spread ? 1 : Infinity))) || 1;
  const nodes = flags.nodes ?? asked.nodes ?? needed;
  if (nodes > MOST_NODES)
    refuse(
      `${flags.nodes ? "--nodes" : placeOf(asked.nodes ? "nodes" : "tasks")}: a script can have ${MOST_NODES.toLocaleString("en")} nodes at most`,
    );
  const tasks = asked.tasks ?? nodes * (tasksPerNode ?? 1);

  const evenly = (key: keyof Asked, total: number, noun: string): number =>
    total % nodes === 0
      ? total / nodes
      : refuse(`${placeOf(key)}: ${plural(total, noun)} cannot be shared evenly by ${plural(nodes, "node")}`);
  const inPod = { node: 1, task: evenly("tasks", tasks, "task"), gpu: 0, cpu: 0 };
  const forPod = (key: keyof Asked, { amount, per }: Share): number =>
    per === "job"
      ? evenly(key, amount, "GPU")
      : amount * (inPod[per] || refuse(`${placeOf(key)}: the job asks for no GPU`));
  inPod.gpu = flags.gpus ?? (gpuShare ? forPod("gpuShare", gpuShare) : 0);
  inPod.cpu = flags.cpus ? wholeCores(flags.cpus) : cpuShare ? forPod("cpuShare", cpuShare) : inPod.task;
  const memory = memoryShare && forPod("memoryShare", memoryShare);

  // A flag may have changed the pod's amount.
  const restated = ({ per }: Share, amount: number): Share => ({
    per,
    amount: per === "job" ? amount * nodes : Math.ceil(amount / (inPod[per] || 1)),
  });
  const variables = [
    tasksPerNode && ["SLURM_NTASKS_PER_NODE", `${inPod.task}`],
    cpuShare && variableFor("CPUS", restated(cpuShare, inPod.cpu)),
    gpuShare && variableFor("GPUS", restated(gpuShare, inPod.gpu)),
    memoryShare && variableFor("MEM", memoryShare),
  ];
  return {
    pods: { nodes, cpus: `${inPod.cpu}`, gpus: inPod.gpu, memory: memory ? quantityOf(memory) : undefined },
    tasks,
    variables: Object.fromEntries(variables.filter((entry) => Array.isArray(entry))),
  };
}

/** Such as SLURM_CPUS_PER_TASK. Slurm sets each only if it was asked for. */
function variableFor(what: string, { amount, per }: Share): [string, string] {
  return [per === "job" ? `SLURM_${what}` : `SLURM_${what}_PER_${per.toUpperCase()}`, `${amount}`];
}

function quantityOf(mebibytes: number): string {
  return mebibytes % 1024 === 0 ? `${mebibytes / 1024}Gi` : `${mebibytes}Mi`;
}
