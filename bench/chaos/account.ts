import { execFileSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { findProgram, MissingComponent } from "../../src/sandbox/binaries.ts";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";

export const NAMESPACE = "berth";

/** Applies the chart, whose pods no controller here makes, and returns a kubeconfig for the scheduler's account. */
export async function chartAccount({ binaries, kubeconfig, dir }: ControlPlane): Promise<string> {
  const helm = findProgram("helm", [
    dirname(binaries.kubectl),
    ...(process.env.PATH?.split(delimiter) ?? []),
  ]);
  if (!helm) throw new MissingComponent("The chaos run needs helm on PATH.");
  const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(dir, "kubectl-cache")}`, "-n", NAMESPACE];
  const kubectl = (args: string[], input?: Buffer): string =>
    execFileSync(binaries.kubectl, [...flags, ...args], { input, encoding: "utf8" });

  kubectl(["create", "namespace", NAMESPACE]);
  kubectl(
    ["create", "--validate=false", "-f", "-"],
    execFileSync(helm, ["template", "berth", "charts/berth", "-n", NAMESPACE]),
  );
  const account = kubectl([
    "get",
    "deployment/berth",
    "-o",
    "jsonpath={.spec.template.spec.serviceAccountName}",
  ]);
  const config = parse(await readFile(kubeconfig, "utf8"));
  config.users[0].user = { token: kubectl(["create", "token", account, "--duration=24h"]).trim() };
  const path = join(dir, "berth.kubeconfig");
  await writeFile(path, stringify(config), { mode: 0o600 });
  return path;
}
