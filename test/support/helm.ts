import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { findProgram, MissingComponent } from "../../src/sandbox/binaries.ts";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";

export const CHART = "charts/berth";

/** The release's, which admits only pods of the strictest Pod Security level. */
export const RESTRICTED_NAMESPACE = {
  metadata: { name: "berth", labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
};

export function findHelm(): string {
  const program = findProgram("helm", process.env.PATH?.split(delimiter) ?? []);
  if (!program) throw new MissingComponent("These tests need helm on PATH.");
  return program;
}

/** Runs helm in the namespace `berth`, with none of the developer's own settings. */
export async function helm(plane: ControlPlane, ...args: string[]): Promise<string> {
  const env = { HOME: plane.dir, KUBECONFIG: plane.kubeconfig, HELM_NAMESPACE: "berth" };
  return (await promisify(execFile)(findHelm(), args, { env })).stdout;
}

/** Installs the release `berth`, or upgrades it to just these values. */
export async function deploy(plane: ControlPlane, values: object = {}): Promise<void> {
  const file = join(plane.dir, "values.json");
  await writeFile(file, JSON.stringify(values));
  await helm(plane, "upgrade", "--install", "berth", CHART, "--reset-values", `--values=${file}`);
}
