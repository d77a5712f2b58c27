import type { Manifest } from "../hub/requests.ts";
import type { Delivery } from "../hub/schemas.ts";

const JOB_LABEL = "berth.dev/hub-job";
export const CLUSTER_LABEL = "berth.dev/hub-cluster";
/**
 * Keeps a workload until the hub has heard of its end. Without it, one that ran and was cleaned up while the
 * agent was down would look like one that was never created, and run again.
 */
export const FINALIZER = "berth.dev/hub";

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
export function objectFor({ id, namespace, name, manifest }: Delivery, cluster: string): object {
  const { metadata, status: _, ...rest } = manifest as Manifest;
  const labels = { ...metadata.labels, [JOB_LABEL]: id, [CLUSTER_LABEL]: cluster };
  return {
    ...rest,
    metadata: { namespace, name, labels, annotations: metadata.annotations, finalizers: [FINALIZER] },
  };
}

export function jobIdOf({ metadata }: Workload): string | undefined {
  return metadata.labels?.[JOB_LABEL];
}
