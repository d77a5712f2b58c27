import { readdir, readFile } from "node:fs/promises";
import type { V1Job, V1JobSpec, V1ObjectMeta, V1PodSpec } from "@kubernetes/client-node";
import { parseAllDocuments } from "yaml";
import type { KubeClaimTemplate } from "../kube/devices/api.ts";
import { packageFile } from "../runtime/package.ts";
import { STAND_IN_GPUS } from "./stand-in-driver.ts";
import { LICENCE_POOL } from "./stand-in-licences.ts";
import type { StandInNode } from "./stand-in-nodes.ts";

const FOLDER = packageFile("examples/");

/** The first four offer their GPUs as a device plugin does, and the others by ResourceSlices. */
export const EXAMPLE_NODES: readonly StandInNode[] = [
  ...[1, 2, 3, 4].map((n) => ({
    name: `gpu-${n}`,
    allocatable: { cpu: "64", memory: "512Gi", "nvidia.com/gpu": "8" },
    labels: labelsInRack(Math.ceil(n / 2)),
  })),
  ...[1, 2].map((n) => ({
    name: `dra-${n}`,
    allocatable: { cpu: "64", memory: "512Gi" },
    labels: labelsInRack(3),
    devices: STAND_IN_GPUS,
  })),
];

/** Each rack is one NVLink domain. */
function labelsInRack(rack: number): Record<string, string> {
  return {
    "topology.kubernetes.io/zone": "zone-a",
    "example.com/rack": `rack-${rack}`,
    "nvidia.com/gpu.clique": `stand-in.${rack}`,
  };
}

/** As in a config file. */
export const EXAMPLE_POOLS = [
  LICENCE_POOL,
  { name: "stand-in-qpu", type: "qpu", capacity: 2, attributes: { vendor: "stand-in" } },
];

export const STAND_INS =
  "The GPU driver, the licence server, the quantum vendor and its probe are stand-ins.";

/** A Job with the fields that every example has. */
export interface ExampleJob extends V1Job {
  metadata: V1ObjectMeta & { name: string };
  spec: V1JobSpec & { template: { spec: V1PodSpec } };
}

export interface Example {
  readonly group: string;
  readonly jobs: readonly ExampleJob[];
  readonly templates: readonly KubeClaimTemplate[];
}

/** The numbered examples, which tell a story in that order. Each file is one group. */
export async function tourExamples(): Promise<Example[]> {
  const files = (await readdir(FOLDER)).filter((file) => /^\d+-.*\.yaml$/.test(file)).sort();
  return Promise.all(files.map(readExample));
}

async function readExample(file: string): Promise<Example> {
  const text = await readFile(new URL(file, FOLDER), "utf8");
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  const jobs: ExampleJob[] = objects.filter(({ kind }) => kind === "Job");
  const group = jobs[0]?.spec.template.metadata?.labels?.["berth.dev/group"];
  if (!group) throw new Error(`the example ${file} names no group`);
  return { group, jobs, templates: objects.filter(({ kind }) => kind === "ResourceClaimTemplate") };
}
