import type { V1StatefulSet } from "@kubernetes/client-node";
import type { Stored } from "../objects/wire.ts";
import type { Edits } from "./edit.ts";
import type { Kind, Resource } from "./kind.ts";
import { MAIN, masterOf, podSet } from "./kind.ts";

type Replicated = Stored<V1StatefulSet>;

/** For a kind with a `scale` subresource. */
export function scaleToNothing(object: Resource<{ replicas?: number }>): Edits {
  const master = masterOf(object);
  if (master) return { refusal: `${master} says how many replicas it has` };
  return object.spec?.replicas === 0 ? [] : [{ subresource: "scale", patch: { spec: { replicas: 0 } } }];
}

function replicated(plural: string, isOrdered = (_: Replicated) => false): Kind<Replicated> {
  return {
    plural,
    essential: true,
    service: true,
    end: scaleToNothing,
    endedBy: "scale",
    describe(object) {
      const count = object.spec?.replicas ?? 1;
      const late = count > 1 && isOrdered(object) ? ({ first: 1, after: "ready" } as const) : undefined;
      return {
        podSets: [{ ...podSet(MAIN, count, object.spec?.template), late }],
        begun: Boolean(object.status?.replicas),
        outcome: count === 0 ? "Deleted" : undefined,
      };
    },
  };
}

export const statefulSet = replicated("statefulsets", ({ spec }) => spec?.podManagementPolicy !== "Parallel");
export const replicaSet = replicated("replicasets");
/** Without the right to read it, Berth takes its ReplicaSets for the workloads. */
export const deployment = { ...replicated("deployments"), essential: false };
