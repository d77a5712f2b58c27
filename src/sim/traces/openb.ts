import type { Labels } from "../../core/model/labels.ts";
import type { NodeRules, NodeSpec } from "../../core/model/specs.ts";
import type { Workload } from "../workload.ts";
import { JobList } from "./job-list.ts";
import { listNodes } from "./node-list.ts";
import type { Row, Table } from "./table.ts";
import { SECONDS, TEXT, whole } from "./values.ts";

const GPU_MODEL = "nvidia.com/gpu.product";
const AMOUNT = whole(0, 2 ** 30);

/** Whether it is a list of nodes or pods from Alibaba's cluster-trace-gpu-v2023. */
export function isOpenb(table: Table): boolean {
  return table.has("cpu_milli");
}

export function readOpenbNodes(table: Table): NodeSpec[] {
  const rows = Array.from(table.rows("sn", "memory_mib", "gpu"), (row) => {
    const model = row.optional("model", TEXT);
    const labels: Labels = model ? { [GPU_MODEL]: model } : {};
    return { line: row.line, name: row.get("sn", TEXT), count: 1, capacity: amountsOf(row, "gpu"), labels };
  });
  return listNodes(rows);
}

export function readOpenbPods(table: Table, nodes: readonly NodeSpec[]): Workload {
  const list = new JobList();
  const times = ["creation_time", "scheduled_time", "deletion_time"];
  for (const row of table.rows("name", "memory_mib", "num_gpu", ...times)) {
    const submitAt = row.get("creation_time", SECONDS);
    const start = row.optional("scheduled_time", SECONDS);
    const end = row.optional("deletion_time", SECONDS);
    if (start === undefined) list.leaveOut("never scheduled");
    else if (end === undefined || end < start) list.leaveOut("no run time");
    else {
      list.add({
        name: row.get("name", TEXT),
        namespace: "default",
        submitAt,
        runMs: end - start,
        pods: 1,
        // A pod that asks for part of a GPU (`gpu_milli`) has 1 here, and Berth gives out only whole ones.
        requests: amountsOf(row, "num_gpu"),
        nodeRules: onModels(row.optional("gpu_spec", TEXT)),
      });
    }
  }
  return list.on(nodes);
}

function amountsOf(row: Row, gpuColumn: string) {
  const gpus = row.get(gpuColumn, AMOUNT);
  return {
    cpu: row.get("cpu_milli", AMOUNT),
    memory: row.get("memory_mib", AMOUNT) * 2 ** 20,
    ...(gpus > 0 && { "nvidia.com/gpu": gpus }),
  };
}

function onModels(models: string | undefined): NodeRules {
  if (!models) return {};
  return { required: [[{ labels: [{ key: GPU_MODEL, operator: "In", values: models.split("|") }] }]] };
}
