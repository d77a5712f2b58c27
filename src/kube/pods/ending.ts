import { formatDuration, SECOND } from "../../core/base/duration.ts";
import type { Labels } from "../../core/model/labels.ts";
import { type ClusterPod, noticeOf } from "../../engine/ports/cluster.ts";

// What a pod with a time limit is told of its end.

export const ENDS_AT = "berth.dev/ends-at";
const NOTICE_GIVEN = "berth.dev/notice-given";

/** As an eviction leaves it, so that a failure policy which ignores disruptions ignores this one. */
export const NOTIFIED = {
  type: "DisruptionTarget",
  status: "True",
  reason: "TimeLimitNotice",
  message: "Berth has given the pod notice of its time limit.",
} as const;

export function endAnnotations(pod: ClusterPod, endsAt: number | undefined): Labels {
  if (endsAt === undefined) return {};
  return {
    [ENDS_AT]: new Date(endsAt).toISOString().replace(/\.\d+Z$/, "Z"),
    ...(pod.marks?.noticeMs !== undefined && { [NOTICE_GIVEN]: formatDuration(noticeOf(pod)) }),
  };
}

/** To the nearest second, or the moment that the write takes would cost the pod a second of its notice. */
export function graceUntil(killAt: number, now: number): number {
  return Math.max(1, Math.round((killAt - now) / SECOND));
}
