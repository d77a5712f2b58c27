import type { Labels } from "../../core/model/labels.ts";

// The names that translation, the webhook and the binding agree on.

export const FLUENCE = "fluence.flux-framework.org/";

/** Each in order of precedence. */
export const COORDINATION = ["berth.dev/coordination", `${FLUENCE}coordination`];
export const OBSERVE = ["berth.dev/observe", `${FLUENCE}observe`];
export const ROLE = "berth.dev/role";
const COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index";

export const GATE = "berth.dev/standby";

export const PROBE_CONTAINER = "berth-probe";
export const STAGE_CONTAINER = "berth-stage";
/** Followed by the number of the container whose `PYTHONPATH` it records. */
export const RECORDER_PREFIX = "berth-pythonpath-";

/** What a probe's token is good for. The API server itself does not accept it. */
export const AUDIENCE = "berth.dev/reports";

/**
 * Annotations that a binding writes, and the downward API turns into variables. Berth reads only `backend`
 * and `leases`, and only of a pod that its database has no record of.
 */
export const BRIEFED = {
  backend: "berth.dev/backend",
  attributePrefix: "berth.dev/attr-",
  leases: "berth.dev/leases",
  role: "berth.dev/assigned-role",
  front: "berth.dev/assigned-front",
  taskId: "berth.dev/task-id",
  taskIds: "berth.dev/task-ids",
  resultUri: "berth.dev/result-uri",
  sessionId: "berth.dev/session-id",
  earlierTasks: "berth.dev/earlier-tasks",
} as const;

export function annotationPath(name: string): string {
  return `metadata.annotations['${name}']`;
}

export function isBerthContainer({ name }: { name: string }): boolean {
  return name === PROBE_CONTAINER || name === STAGE_CONTAINER || name.startsWith(RECORDER_PREFIX);
}

/** @param marks the pod's own */
export function completionIndex(marks: Labels): number | undefined {
  const text = marks[COMPLETION_INDEX] ?? "";
  return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}
