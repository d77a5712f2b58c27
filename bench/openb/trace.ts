import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import { parse } from "csv-parse/sync";
import type { StandInNode } from "../../src/sandbox/stand-in-nodes.ts";

const GPU = "nvidia.com/gpu";
const MODEL = "example.com/gpu-model";

/** Reads Alibaba's cluster-trace-gpu-v2023 (github.com/alibaba/clusterdata) as Kubernetes objects. */
export function readTrace(folder: string): { nodes: StandInNode[]; pods: V1Pod[] } {
  const nodes = rows(folder, "openb_node_list_all_node.csv", [
    "sn",
    "cpu_milli",
    "memory_mib",
    "gpu",
    "model",
  ]);
  const pods = rows(folder, "openb_pod_list_default.csv", [
    "name",
    "cpu_milli",
    "memory_mib",
    "num_gpu",
    "gpu_spec",
  ]);
  return {
    nodes: nodes.map(({ sn, cpu_milli, memory_mib, gpu, model }) => ({
      name: sn,
      allocatable: { cpu: `${cpu_milli}m`, memory: `${memory_mib}Mi`, [GPU]: gpu },
      labels: model ? { [MODEL]: model } : undefined,
    })),
    pods: pods.map(({ name, cpu_milli, memory_mib, num_gpu, gpu_spec }) => {
      // A pod that asks for part of a GPU has a `num_gpu` of 1, so this rounds it up.
      const limits = { cpu: `${cpu_milli}m`, memory: `${memory_mib}Mi`, [GPU]: num_gpu };
      const nodeSelectorTerms = [
        { matchExpressions: [{ key: MODEL, operator: "In", values: gpu_spec.split("|") }] },
      ];
      const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
      return {
        metadata: { name },
        spec: {
          schedulerName: "berth",
          restartPolicy: "Never",
          containers: [{ name: "main", image: "busybox", resources: { limits } }],
          affinity: gpu_spec ? { nodeAffinity } : undefined,
        },
      };
    }),
  };
}

function rows<Column extends string>(
  folder: string,
  file: string,
  columns: Column[],
): Record<Column, string>[] {
  const text = readFileSync(join(folder, file));
  const all = parse<Record<string, string>>(text, { columns: true, bom: true, skip_empty_lines: true });
  const missing = columns.find((column) => all[0]?.[column] === undefined);
  if (missing) throw new Error(`${file} has no rows with a column "${missing}"`);
  return all as Record<Column, string>[];
}
