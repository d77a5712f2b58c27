import type { Amounts } from "../../core/model/amounts.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { NodeRules, NodeSpec } from "../../core/model/specs.ts";
import { claimForShare, devicesIn, withInventory } from "../devices.ts";
import type { Workload } from "../workload.ts";
import { type Entry, JobList } from "./job-list.ts";
import { MOST } from "./limits.ts";
import { listNodes } from "./node-list.ts";
import type { Row, Table } from "./table.ts";
import { SECONDS, TEXT, whole } from "./values.ts";

const GPU = "nvidia.com/gpu";
const GPU_MODEL = "nvidia.com/gpu.product";
const AMOUNT = whole(0, 2 ** 30);
const WHOLE_GPU = 1000;
const SHAREABLE = { shareable: true, capacity: { compute: { value: WHOLE_GPU } } };

/** Whether it is a list of nodes or pods from Alibaba's cluster-trace-gpu-v2023. */
export function isOpenb(table: Table): boolean {
  return table.has("cpu_milli");
}

export function readOpenbNodes(table: Table): NodeSpec[] {
  const rows = Array.from(table.rows("sn", "memory_mib", "gpu"), (row) => {
    const model = row.optional("model", TEXT);
    const labels: Labels = model ? { [GPU_MODEL]: model } : {};
    const capacity = amountsOf(row, row.get("gpu", whole(0, MOST.sharedGpus)));
    return { line: row.line, name: row.get("sn", TEXT), count: 1, capacity, labels };
  });
  return listNodes(rows).map((node) => {
    const devices = devicesIn(node.name, GPU, node.capacity[GPU] ?? 0, () => SHAREABLE);
    return devices.length > 0 ? withInventory(node, { devices }) : node;
  });
}

export function readOpenbPods(table: Table, nodes: readonly NodeSpec[]): Workload {
  const list = new JobList();
  const shares = nodes.some(({ inventory }) => inventory);
  const times = ["creation_time", "scheduled_time", "deletion_time"];
  for (const row of table.rows("name", "memory_mib", "num_gpu", ...times)) {
    const submitAt = row.get("creation_time", SECONDS);
    const start = row.optional("scheduled_time", SECONDS);
    const end = row.optional("deletion_time", SECONDS);
    if (start === undefined) list.leaveOut("never scheduled");
    else if (end === undefined || end < start) list.leaveOut("no run time");
    else list.add({ ...openbPodOf(row, shares), submitAt, runMs: end - start });
  }
  return list.on(nodes);
}

/** @param shares the nodes' GPUs can be shared. If not, a pod that asks for part of one takes all of it. */
export function openbPodOf(row: Row, shares: boolean): Omit<Entry, "submitAt" | "runMs"> {
  const gpus = row.get("num_gpu", AMOUNT);
  const compute = (gpus === 1 && row.optional("gpu_milli", whole(1, WHOLE_GPU))) || WHOLE_GPU;
  const claim = shares && compute < WHOLE_GPU ? claimForShare("gpu", GPU, SHAREABLE, { compute }) : undefined;
  return {
    name: row.get("name", TEXT),
    namespace: "default",
    pods: 1,
    requests: amountsOf(row, claim ? 0 : gpus),
    claim,
    nodeRules: onModels(row.optional("gpu_spec", TEXT)),
  };
}

function amountsOf(row: Row, gpus: number): Amounts {
  return {
    cpu: row.get("cpu_milli", AMOUNT),
    memory: row.get("memory_mib", AMOUNT) * 2 ** 20,
    ...(gpus > 0 && { [GPU]: gpus }),
  };
}

function onModels(models: string | undefined): NodeRules {
  if (!models) return {};
  return { required: [[{ labels: [{ key: GPU_MODEL, operator: "In", values: models.split("|") }] }]] };
}
