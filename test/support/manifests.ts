import type { V1Job, V1JobSpec, V1Pod, V1PodSpec, V1PodTemplateSpec } from "@kubernetes/client-node";

export const GPU = "nvidia.com/gpu";

/** What tells one test's pods from another's. They are Berth's, and run until they are told to end. */
export interface Shape {
  gpus?: number;
  group?: string;
  size?: number | string;
  /** `berth.dev/time-limit` */
  limit?: string;
  /** How long the stand-in kubelet lets it run. */
  runFor?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  spec?: Partial<V1PodSpec>;
}

export function pod(name: string, shape: Shape = {}): V1Pod {
  const { metadata, spec } = template(shape);
  return { apiVersion: "v1", kind: "Pod", metadata: { name, ...metadata }, spec };
}

/** Pods without an owner, named `<group>-0`, `<group>-1` and so on. */
export function gang(group: string, count: number, shape: Shape = {}): V1Pod[] {
  return Array.from({ length: count }, (_, i) => pod(`${group}-${i}`, { group, size: count, ...shape }));
}

/** An Indexed Job whose pods are a group of the same name, and state no size. */
export function job(
  name: string,
  parallelism: number,
  shape: Shape = {},
  spec: Partial<V1JobSpec> = {},
): V1Job {
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name },
    spec: {
      completionMode: "Indexed",
      parallelism,
      completions: parallelism,
      backoffLimit: 0,
      template: template({ group: name, ...shape }),
      ...spec,
    },
  };
}

function template({ gpus, group, size, limit, runFor, labels, annotations, spec }: Shape): V1PodTemplateSpec {
  const resources = gpus ? { requests: { [GPU]: `${gpus}` }, limits: { [GPU]: `${gpus}` } } : {};
  return {
    metadata: {
      labels: stated({ "berth.dev/group": group, ...labels }),
      annotations: stated({
        "berth.dev/group-size": size,
        "berth.dev/time-limit": limit,
        "sandbox.berth.dev/run-for": runFor,
        ...annotations,
      }),
    },
    spec: {
      schedulerName: "berth",
      restartPolicy: "Never",
      containers: [{ name: "main", image: "busybox", resources }],
      ...spec,
    },
  };
}

function stated(marks: Record<string, string | number | undefined>): Record<string, string> {
  const entries = Object.entries(marks).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([name, value]) => [name, `${value}`]));
}
