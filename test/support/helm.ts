import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { findOrInstall } from "../../src/sandbox/toolset.ts";

const VERSION = "4.2.0";

export const CHART = "charts/berth";

/** The release's, which admits only pods of the strictest Pod Security level. */
export const RESTRICTED_NAMESPACE = {
  metadata: { name: "berth", labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
};

export async function findHelm(): Promise<string> {
  const { helm } = await findOrInstall({
    title: "the tests' Helm",
    folder: `helm-${VERSION}`,
    packages: [`kubernetes-helm=${VERSION}`],
    programs: ["helm"],
  });
  return helm;
}

/** Runs helm in the namespace `berth`, with none of the developer's own settings. */
export async function helm(plane: ControlPlane, ...args: string[]): Promise<string> {
  const env = { HOME: plane.dir, KUBECONFIG: plane.kubeconfig, HELM_NAMESPACE: "berth" };
  return (await promisify(execFile)(await findHelm(), args, { env })).stdout;
}

/** Installs the release `berth`, or upgrades it to just these values. */
export async function deploy(plane: ControlPlane, values: object = {}): Promise<void> {
  const file = join(plane.dir, "values.json");
  await writeFile(file, JSON.stringify(values));
  await helm(plane, "upgrade", "--install", "berth", CHART, "--reset-values", `--values=${file}`);
}
