import type { V1EnvVar } from "@kubernetes/client-node";
import type { BatchScript, Request } from "../request/request.ts";
import { countsFromZero, type TaskArray } from "../request/task-array.ts";
import { wholeCores } from "../request/values.ts";
import { literal } from "./literal.ts";

/** torchrun's own default. */
const MASTER_PORT = 29500;
const POD_INDEX = Symbol("the pod's index in its Job");

type Variables = Readonly<Record<string, string | number | typeof POD_INDEX | undefined>>;

/** Those that are known before the pod starts. Its entrypoint sets the rest. */
export function variablesOf(request: Request): V1EnvVar[] {
  const { program, array, nodes, gpus } = request;
  const rank = nodes > 1 ? POD_INDEX : 0;
  const variables: Variables = {
    ...(nodes > 1 && torchVariables(request)),
    ...(program.kind === "command" && { PET_NPROC_PER_NODE: gpus || undefined }),
    ...(program.kind === "script" && slurmVariables(request, program, rank)),
    ...(program.kind === "flux-task" && { FLUX_TASK_RANK: rank, FLUX_JOB_SIZE: nodes }),
    ...(array && arrayVariables(request, array)),
    ...request.env,
  };
  return Object.entries(variables).flatMap<V1EnvVar>(([name, value]) => {
    if (value !== POD_INDEX) return value === undefined ? [] : { name, value: literal(`${value}`) };
    const fieldPath = "metadata.annotations['batch.kubernetes.io/job-completion-index']";
    return { name, valueFrom: { fieldRef: { fieldPath } } };
  });
}

/** torchrun takes each `PET_` variable for the flag of that name. The others serve a program that is started without it. */
function torchVariables({ name, nodes }: Request): Variables {
  const master = `${name}-0.${name}`;
  return {
    MASTER_ADDR: master,
    MASTER_PORT,
    WORLD_SIZE: nodes,
    RANK: POD_INDEX,
    NNODES: nodes,
    NODE_RANK: POD_INDEX,
    PET_MASTER_ADDR: master,
    PET_MASTER_PORT: MASTER_PORT,
    PET_NNODES: nodes,
    PET_NODE_RANK: POD_INDEX,
  };
}

function slurmVariables(
  { groupName, id, nodes, gpus, cpus = "1" }: Request,
  { tasks, variables }: BatchScript,
  rank: Variables[string],
): Variables {
  const onEachNode = (count: number): string => (nodes > 1 ? `${count}(x${nodes})` : `${count}`);
  const cores = wholeCores(cpus);
  return {
    SLURM_JOB_ID: id,
    SLURM_JOBID: id,
    SLURM_JOB_NAME: groupName,
    SLURM_JOB_NUM_NODES: nodes,
    SLURM_NNODES: nodes,
    SLURM_NTASKS: tasks,
    SLURM_NPROCS: tasks,
    SLURM_TASKS_PER_NODE: onEachNode(tasks / nodes),
    SLURM_CPUS_ON_NODE: cores,
    SLURM_JOB_CPUS_PER_NODE: onEachNode(cores),
    SLURM_GPUS_ON_NODE: gpus || undefined,
    SLURM_NODEID: rank,
    SLURM_PROCID: rank,
    SLURM_LOCALID: 0,
    ...variables,
  };
}

function arrayVariables({ id }: Request, array: TaskArray): Variables {
  return {
    SLURM_ARRAY_JOB_ID: id,
    SLURM_ARRAY_TASK_ID: countsFromZero(array) ? POD_INDEX : undefined,
    SLURM_ARRAY_TASK_COUNT: array.count,
    SLURM_ARRAY_TASK_MIN: array.least,
    SLURM_ARRAY_TASK_MAX: array.most,
    SLURM_ARRAY_TASK_STEP: array.ranges.length === 1 ? array.ranges[0]?.step : 1,
  };
}
