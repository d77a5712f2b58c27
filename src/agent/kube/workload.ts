import type { Manifest } from "../../hub/requests.ts";
import type { ClaimObject, Delivery } from "../../hub/schemas.ts";
import { renameClaims } from "../../kube/manifests/claims.ts";

export const JOB_LABEL = "berth.dev/hub-job";
/** On a workload for which claims or templates were made. */
export const CLAIMS_LABEL = "berth.dev/hub-claims";
export const CLUSTER_LABEL = "berth.dev/hub-cluster";
/**
 * Keeps a workload until the hub has heard of its end. Without it, one that ran and was cleaned up while the
 * agent was down would look like one that was never created, and run again.
 */
export const FINALIZER = "berth.dev/hub";
/** An annotation on a workload that has been created, and may not run yet. It has no finalizer until it may. */
export const DORMANT = "berth.dev/hub-dormant";
/** An annotation on a workload that never started, and that the scheduler will not start any more. */
export const WITHDRAWN = "berth.dev/hub-withdrawn";

/** The Kubernetes object that a job became, as far as the agent reads it. */
export interface Workload {
  readonly metadata: {
    readonly uid: string;
    readonly resourceVersion: string;
    readonly namespace: string;
    readonly name: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
    readonly finalizers?: readonly string[];
    readonly deletionTimestamp?: string;
  };
  readonly spec?: object;
  readonly status?: {
    readonly conditions?: readonly { type: string; status: string; message?: string }[];
    readonly phase?: string;
    readonly message?: string;
  };
}

/** Of its metadata a submitter sets only labels and annotations: an owner or a finalizer could touch others' objects. */
export function objectFor({ id, namespace, name, manifest, claims = [] }: Delivery, cluster: string) {
  const renamed = renameClaims(manifest, ({ kind, name }) =>
    claims.some((claim) => claim.kind === kind && claim.metadata.name === name) ? ownName(name, id) : name,
  );
  const { metadata, status: _, ...rest } = renamed as Manifest;
  const { [CLAIMS_LABEL]: _claims, ...own } = metadata.labels ?? {};
  const labels = {
    ...own,
    [JOB_LABEL]: id,
    [CLUSTER_LABEL]: cluster,
    ...(claims.length > 0 && { [CLAIMS_LABEL]: "true" }),
  };
  const { [DORMANT]: _dormant, [WITHDRAWN]: _withdrawn, ...annotations } = metadata.annotations ?? {};
  return {
    ...rest,
    metadata: { namespace, name, labels, annotations, finalizers: [FINALIZER] },
  };
}

export function claimFor({ id }: Delivery, { apiVersion, kind, metadata, spec }: ClaimObject): object {
  return {
    apiVersion,
    kind,
    metadata: { name: ownName(metadata.name, id), labels: { [JOB_LABEL]: id } },
    spec,
  };
}

/** Each job has copies of its own, since two jobs may mean different things by one name. */
function ownName(name: string, jobId: string): string {
  return `${name}-${jobId}`;
}

export function jobIdOf({ metadata }: Workload): string | undefined {
  return metadata.labels?.[JOB_LABEL];
}
