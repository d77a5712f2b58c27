import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { z } from "zod";
import { findEntry, readKubeconfig } from "../kube/kubeconfig-file.ts";

const Context = z.object({ namespace: z.string().optional() });

/** The namespace that kubectl would use. It needs no cluster or credentials, nor any kubeconfig at all. */
export async function contextNamespace(kubeconfig: string | undefined): Promise<string> {
  const usual = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter);
  const paths = kubeconfig ? [kubeconfig] : usual.filter((path) => existsSync(path));
  const files = await Promise.all(paths.map(readKubeconfig));
  const current = files.map(({ value }) => value["current-context"]).find(Boolean);
  return (current && findEntry(files, "context", current, Context)?.value.namespace) || "default";
}
