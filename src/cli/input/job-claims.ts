import { causeOf } from "../../core/base/errors.ts";
import { claimReferences, collectionOfClaims, findClaimObject } from "../../kube/manifests/claims.ts";
import type { Manifest } from "../../kube/manifests/documents.ts";
import { printable } from "../format/terminal.ts";
import { namespaceOr } from "./client-options.ts";
import { readFromCluster } from "./manifest-files.ts";

interface JobClaims {
  /** To be made beside the job, in whichever cluster gets it. */
  readonly sent: Manifest[];
  /** Those that the file lacks, and the kubeconfig's cluster has. */
  readonly fetched: Manifest[];
}

/** The templates and ResourceClaims that a job names, from its file or else from the kubeconfig's cluster. */
export async function claimsOf(
  job: Manifest,
  file: readonly Manifest[],
  options: { readonly namespace?: string; readonly kubeconfig?: string },
): Promise<JobClaims> {
  const stated = job.metadata.namespace ?? options.namespace;
  const claims: JobClaims = { sent: [], fetched: [] };
  for (const reference of claimReferences(job)) {
    const { kind, name } = reference;
    const own = findClaimObject(reference, stated, file);
    if (own) {
      claims.sent.push(own);
      continue;
    }
    try {
      const collection = collectionOfClaims(kind, await namespaceOr(stated, options));
      const found = await readFromCluster(`${collection}/${encodeURIComponent(name)}`, options.kubeconfig);
      claims.fetched.push(...found);
      // A copy of a claim would not have the devices that the job is meant to share.
      if (kind === "ResourceClaimTemplate") claims.sent.push(...found);
      else warn(`${kind} ${name} is not in the file, so the job runs only in a cluster that has it`);
    } catch (error) {
      warn(
        `${kind} ${name} is not in the file, and cannot be read from the cluster: ${causeOf(error)}. ` +
          "The hub judges the job without it, and the job runs only in a cluster that has it",
      );
    }
  }
  return claims;
}

function warn(message: string): void {
  console.error(`berth: ${printable(message)}`);
}
