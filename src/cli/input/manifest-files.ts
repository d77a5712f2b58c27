import { causeOf } from "../../core/base/errors.ts";
import { isClaimObject } from "../../kube/manifests/claims.ts";
import { type Manifest, manifestsIn, unpack } from "../../kube/manifests/documents.ts";
import { type Gang, gangsOf } from "../../kube/manifests/manifest.ts";
import type { WorkloadTerms } from "../../kube/manifests/terms.ts";
import { isRuntime, MissingRuntime } from "../../kube/manifests/train-job.ts";
import { namespaceOr } from "./client-options.ts";
import type { ShapeOptions } from "./shape-options.ts";
import { namedAfter, readUserFile } from "./user-files.ts";

/** The gangs of the files of `-f`. What a workload names, such as a claim's template, may be in any of them, or else in the cluster. */
export async function gangsInFiles(
  options: ShapeOptions,
  askForTerms: () => Promise<WorkloadTerms>,
): Promise<Gang[]> {
  const files: [path: string, Manifest[]][] = [];
  for (const path of options.filename ?? []) files.push([path, await readUserFile(path, manifestsIn)]);
  if (files.length === 0) return [];
  const terms = await askForTerms();
  const isNamed = (manifest: Manifest): boolean => isRuntime(manifest) || isClaimObject(manifest);
  const named = files.flatMap(([, manifests]) => manifests.filter(isNamed));

  async function read(manifests: readonly Manifest[]): Promise<Gang[]> {
    try {
      return gangsOf([...manifests, ...named], { terms, atMost: options.max });
    } catch (error) {
      if (!(error instanceof MissingRuntime)) throw error;
      named.push(...(await fetchRuntime(error, options)));
      return read(manifests);
    }
  }

  const others = files.filter(([, manifests]) => manifests.length === 0 || !manifests.every(isNamed));
  const gangs: Gang[] = [];
  for (const [path, manifests] of others.length > 0 ? others : files)
    gangs.push(...(await read(manifests).catch(namedAfter(path))));
  return gangs;
}

async function fetchRuntime(missing: MissingRuntime, options: ShapeOptions): Promise<Manifest[]> {
  try {
    const path = missing.pathIn(await namespaceOr(missing.namespace ?? options.namespace, options));
    return await readFromCluster(path, options.kubeconfig);
  } catch (error) {
    throw new Error(`${missing.message}, since it cannot be read from the cluster: ${causeOf(error)}`);
  }
}

export async function readFromCluster(path: string, kubeconfig: string | undefined): Promise<Manifest[]> {
  const { KubeClient } = await import("../../kube/client/client.ts");
  const { loadConnection } = await import("../../kube/client/kubeconfig.ts");
  const client = new KubeClient(await loadConnection(kubeconfig));
  return unpack(await client.get(path).finally(() => client.close()));
}
