import type { V1EnvVar } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import { VARIABLES } from "../../probe/layout.ts";
import { annotationPath, BRIEFED } from "../marks/coordination.ts";
import { FLUENCE_BRIEFED, REHEARSAL } from "../marks/fluence.ts";

// A pod's variables are fixed at admission, before anything is decided. So each one points at an
// annotation, which the binding fills in.

const SHARED = {
  [VARIABLES.role]: BRIEFED.role,
  BERTH_TASK_ID: BRIEFED.taskId,
  BERTH_TASK_IDS: BRIEFED.taskIds,
  BERTH_RESULT_URI: BRIEFED.resultUri,
  BERTH_SESSION_ID: BRIEFED.sessionId,
  BERTH_EARLIER_TASKS: BRIEFED.earlierTasks,
};

const FLUENCE_SHARED = {
  FLUENCE_COORDINATION_ROLE: FLUENCE_BRIEFED.role,
  FLUENCE_QUANTUM_JOB_ID: FLUENCE_BRIEFED.taskId,
  FLUENCE_QUANTUM_SESSION_ID: FLUENCE_BRIEFED.sessionId,
};

/** No pool's attribute may stand in for one of these. */
const RESERVED = new Set<string>([
  ...Object.keys(SHARED),
  VARIABLES.dir,
  VARIABLES.podUid,
  VARIABLES.container,
  VARIABLES.front,
  VARIABLES.stay,
  VARIABLES.reportUrl,
  VARIABLES.reportCa,
  VARIABLES.reportTokenFile,
]);

export function sharedVariables(fluent: boolean, batch: boolean): V1EnvVar[] {
  const briefed = {
    ...SHARED,
    ...(fluent && FLUENCE_SHARED),
    ...(batch && { FLUENCE_GANG_SIZE: FLUENCE_BRIEFED.size }),
  };
  const mode = fluent ? [{ name: "FLUENCE_COORDINATION_MODE", value: batch ? "batch" : "shared" }] : [];
  return [...Object.entries(briefed).map(([name, annotation]) => fromAnnotation(name, annotation)), ...mode];
}

/** @param attributes of every pool, since any of them may be the gang's */
export function poolVariables(attributes: readonly string[], fluent: boolean): V1EnvVar[] {
  const under = (prefix: string, annotations: typeof BRIEFED | typeof FLUENCE_BRIEFED): V1EnvVar[] => [
    fromAnnotation(`${prefix}BACKEND`, annotations.backend),
    ...attributes.map((name) =>
      fromAnnotation(prefix + name.toUpperCase().replace(/\W/g, "_"), annotations.attributePrefix + name),
    ),
  ];
  const all = [...under("BERTH_", BRIEFED), ...(fluent ? under("FLUXION_", FLUENCE_BRIEFED) : [])];
  return all.filter(({ name }, i) => !RESERVED.has(name) && all.findIndex((it) => it.name === name) === i);
}

/** A script of Fluence's submits nothing if it sees this, so without it a rehearsal would be paid for. */
export function rehearsalVariables(marks: Labels): V1EnvVar[] {
  return marks[REHEARSAL] === "true" ? [{ name: "FLUENCE_REHEARSAL", value: "true" }] : [];
}

export function fromAnnotation(name: string, annotation: string): V1EnvVar {
  return fromField(name, annotationPath(annotation));
}

export function fromField(name: string, fieldPath: string): V1EnvVar {
  return { name, valueFrom: { fieldRef: { apiVersion: "v1", fieldPath } } };
}
