import type { WaitingPod } from "../engine/view.ts";
import type { KubePod } from "./translate/wire.ts";

/** `kubectl describe pod` leaves out a condition's message, but prints annotations. */
export const STATUS_ANNOTATION = "berth.dev/status";

/** What a pod's `PodScheduled=False` condition says. */
export interface Told {
  readonly reason: string;
  readonly message: string;
}

export function toldTo({ spec, status }: KubePod): Told | undefined {
  const condition = status?.conditions?.find(({ type }) => type === "PodScheduled");
  if (spec.nodeName || !condition) return undefined;
  return { reason: condition.reason ?? "", message: condition.message ?? "" };
}

export function toTell({ wait, estimate }: Pick<WaitingPod, "wait" | "estimate">): Told {
  // Autoscalers act on this one word.
  const reason = wait.moreNodesHelp ? "Unschedulable" : wait.reason;
  if (!estimate) return { reason, message: wait.message };
  const time = new Date(Math.ceil(estimate.at / 1000) * 1000).toISOString().replace(".000Z", "Z");
  const when = estimate.reserved
    ? `Room is reserved for it to start by ${time}`
    : `It should start around ${time}`;
  const caveat = estimate.assumed ? ", assuming how long the pods in its way will run" : "";
  return { reason, message: `${wait.message} ${when}${caveat}.` };
}

/** kubectl cuts an annotation's lines at 140 characters. */
export function statusPatch({ pod, version }: WaitingPod, { reason, message }: Told, first: boolean): object {
  const lastTransitionTime = first ? new Date().toISOString() : undefined;
  return {
    metadata: {
      uid: pod.uid,
      resourceVersion: version,
      annotations: { [STATUS_ANNOTATION]: message.replace(/(.{1,110})(?: |$)/g, "$1\n").trimEnd() },
    },
    status: { conditions: [{ type: "PodScheduled", status: "False", reason, message, lastTransitionTime }] },
  };
}
