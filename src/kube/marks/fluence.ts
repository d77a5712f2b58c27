import type { V1PodSpec } from "@kubernetes/client-node";
import type { ReleaseTerms, SharedRole } from "../../engine/ports/cluster.ts";
import { marksOf } from "../objects/marks.ts";
import type { Metadata } from "../objects/wire.ts";
import { COORDINATION, FLUENCE } from "./coordination.ts";
import { FLUENCE_REQUEST_PREFIX } from "./pool-marks.ts";

/** The annotations behind Fluence's variables, under its own names where it has them. */
export const FLUENCE_BRIEFED = {
  backend: `${FLUENCE}backend`,
  attributePrefix: `${FLUENCE}attr-`,
  taskId: `${FLUENCE}quantum-job-id`,
  sessionId: `${FLUENCE}quantum-session-id`,
  role: "berth.dev/assigned-fluence-role",
  size: "berth.dev/assigned-size",
} as const;

/** The run is to submit nothing, so its consumers start when its producer exits. */
export const REHEARSAL = `${FLUENCE}rehearsal`;

/** The values of `FLUENCE_COORDINATION_ROLE`, which differ between Fluence's versions. */
export type FluenceRoles = Readonly<Record<SharedRole, string>>;

interface Manifest {
  readonly metadata?: Pick<Metadata, "labels" | "annotations">;
  readonly spec: Pick<V1PodSpec, "schedulerName" | "containers">;
}

/** Such a pod gets Fluence's annotations and variables beside Berth's. */
export function writtenForFluence({ metadata, spec }: Manifest): boolean {
  const requested = spec.containers.flatMap(({ resources }) => Object.keys(resources?.requests ?? {}));
  return (
    spec.schedulerName === "fluence" ||
    requested.some((name) => name.startsWith(FLUENCE_REQUEST_PREFIX)) ||
    Object.keys(marksOf(metadata)).some((name) => name.startsWith(FLUENCE))
  );
}

type Mark = (name: string) => string | undefined;

/** Fluence's third mode of coordination: a shared gang in which each consumer has a task of its own. */
export function isBatch(mark: Mark): boolean {
  const stated = COORDINATION.find(mark);
  return stated === `${FLUENCE}coordination` && mark(stated)?.trim() === "batch";
}

/** When the consumers start, where Fluence's marks say. */
export function fluenceRelease(mark: Mark): ReleaseTerms["release"] {
  if (mark(REHEARSAL) === "true") return "producer-exit";
  return isBatch(mark) ? "each" : undefined;
}
