import { readdir, readFile } from "node:fs/promises";
import type { V1Job } from "@kubernetes/client-node";
import { parse } from "yaml";
import type { StandInNode } from "./stand-in-nodes.ts";

const FOLDER = new URL("../../examples/", import.meta.url);

export const EXAMPLE_NODES: readonly StandInNode[] = [1, 2, 3, 4].map((n) => ({
  name: `gpu-${n}`,
  allocatable: { cpu: "64", memory: "512Gi", "nvidia.com/gpu": "8" },
  labels: { "topology.kubernetes.io/zone": "zone-a", "example.com/rack": `rack-${Math.ceil(n / 2)}` },
}));

/** The numbered examples, which tell a story in that order. */
export async function tourJobs(): Promise<V1Job[]> {
  const files = (await readdir(FOLDER)).filter((file) => /^\d+-.*\.yaml$/.test(file)).sort();
  return Promise.all(files.map(async (file) => parse(await readFile(new URL(file, FOLDER), "utf8"))));
}
