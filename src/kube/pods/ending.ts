import { formatDuration, SECOND } from "../../core/base/duration.ts";
import type { Labels } from "../../core/model/labels.ts";
import { type ClusterPod, noticeOf } from "../../engine/ports/cluster.ts";
import type { KubePod } from "../objects/wire.ts";

// What a pod is told of its end, at its time limit or in a preemption.

export const ENDS_AT = "berth.dev/ends-at";
const NOTICE_GIVEN = "berth.dev/notice-given";

/** As an eviction leaves it, so that a failure policy which ignores disruptions ignores this one. */
export const NOTIFIED = {
  type: "DisruptionTarget",
  status: "True",
  reason: "TimeLimitNotice",
  message: "Berth has given the pod notice of its time limit.",
} as const;

export function endAnnotations(
  pod: ClusterPod,
  endsAt: number | undefined,
  noticeMs = noticeOf(pod),
): Labels {
  if (endsAt === undefined) return {};
  return {
    [ENDS_AT]: new Date(endsAt).toISOString().replace(/\.\d+Z$/, "Z"),
    ...(pod.marks?.noticeMs !== undefined && { [NOTICE_GIVEN]: formatDuration(noticeMs) }),
  };
}

/** To the nearest second, or the moment that the write takes would cost the pod a second of its notice. */
export function graceUntil(killAt: number, now: number): number {
  return Math.max(1, Math.round((killAt - now) / SECOND));
}

/** When a pod that is being deleted already will be killed. A second deletion can only shorten the first one's grace period. */
export function killTimeOf({ metadata }: KubePod, graceSeconds: number): number | undefined {
  const { deletionTimestamp, deletionGracePeriodSeconds: granted = 0 } = metadata;
  if (deletionTimestamp === undefined) return undefined;
  return Date.parse(deletionTimestamp) - Math.max(0, granted - graceSeconds) * SECOND;
}
