import type { V1ContainerStatus, V1Node, V1Pod } from "@kubernetes/client-node";

/** An object as JSON brings it: the client library's types, with times left as text. */
export type Wire<T> = T extends Date
  ? string
  : T extends object
    ? { -readonly [K in keyof T]: Wire<T[K]> }
    : T;

export interface Metadata {
  uid: string;
  resourceVersion: string;
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** An object that the API server has stored, so it has a name, a UID and a version. */
export type Stored<T> = Wire<T> & { metadata: Metadata };

export type KubeNode = Stored<V1Node> & {
  /** From Kubernetes 1.35. */
  status?: { declaredFeatures?: string[] };
};

export type KubePod = Stored<V1Pod> & {
  metadata: { namespace: string };
  spec: {
    /** The native gang API, in Kubernetes 1.35 and from 1.36. */
    workloadRef?: { name: string; podGroup: string; podGroupReplicaKey?: string };
    schedulingGroup?: { podGroupName?: string };
  };
  /** What the pod as a whole has been given, from Kubernetes 1.35. */
  status?: Pick<Wire<V1ContainerStatus>, "resources" | "allocatedResources">;
};
