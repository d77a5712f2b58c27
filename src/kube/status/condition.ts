import { MINUTE } from "../../core/base/duration.ts";
import type { Estimate } from "../../core/match/verdict.ts";
import type { WaitingPod } from "../../engine/ports/view.ts";
import type { KubePod } from "../objects/wire.ts";

/** `kubectl describe pod` leaves out a condition's message, but prints annotations. */
export const STATUS_ANNOTATION = "berth.dev/status";

/** What a pod's `PodScheduled=False` condition says. */
export interface ScheduledCondition {
  readonly reason: string;
  readonly message: string;
}

export function conditionOf({ spec, status }: KubePod): ScheduledCondition | undefined {
  const condition = status?.conditions?.find(({ type }) => type === "PodScheduled");
  if (spec.nodeName || !condition) return undefined;
  return { reason: condition.reason ?? "", message: condition.message ?? "" };
}

export function conditionFor(
  { wait, estimate }: Pick<WaitingPod, "wait" | "estimate">,
  provisions = false,
): ScheduledCondition {
  // Autoscalers act on this one word. Beside a ProvisioningRequest it would ask for the nodes twice.
  const reason = wait.moreNodesHelp && !provisions ? "Unschedulable" : wait.reason;
  if (!estimate) return { reason, message: wait.message };
  const time = timeText(estimate.at);
  const when = estimate.reserved
    ? `Room is reserved for it to start by ${time}`
    : `It should start around ${time}`;
  const caveat = estimate.assumed ? ", assuming how long the pods in its way will run" : "";
  return { reason, message: `${wait.message} ${when}${caveat}.${rangeSentence(estimate)}` };
}

/** A start that is reserved by limits alone is a promise, which a range would only blur. */
function rangeSentence({ reserved, assumed, range }: Estimate): string {
  if (!range || (reserved && !assumed)) return "";
  return ` Four in five such groups start between ${timeText(range.earliest)} and ${timeText(range.latest)}.`;
}

/** A range alone is never worth a write. */
function withoutRange(message: string): string {
  return message.replace(/ Four in five such groups start between \S+ and \S+\./, "");
}

function timeText(at: number): string {
  return new Date(Math.ceil(at / 1000) * 1000).toISOString().replace(".000Z", "Z");
}

/** A time, or else a whole number. */
const FIGURE = /(\d{4}-\d\d-\d\dT[\d:]+Z|\d+)/;
const LEAST_MOVE = 0.2;

/** By less than a minute, or a part of the time that was left. */
export function hasHardlyMoved(from: number, to: number, now: number, part = LEAST_MOVE): boolean {
  return Math.abs(to - from) < Math.max(MINUTE, part * (from - now));
}

/** Whether two messages differ only in times that have hardly moved, and in counts that have moved by less than a fifth. */
export function saysMuchTheSame(was: string, is: string, now: number): boolean {
  const [old, fresh] = [withoutRange(was).split(FIGURE), withoutRange(is).split(FIGURE)];
  const isNear = (from: string, to: string): boolean =>
    from.endsWith("Z")
      ? hasHardlyMoved(Date.parse(from), Date.parse(to), now)
      : Math.abs(Number(to) - Number(from)) < LEAST_MOVE * Number(from);
  // The figures are at the odd places.
  return (
    old.length === fresh.length &&
    old.every((part, i) => {
      const other = fresh[i];
      return part === other || (i % 2 === 1 && other !== undefined && isNear(part, other));
    })
  );
}

/** kubectl cuts an annotation's lines at 140 characters. */
export function statusPatch(
  { pod, version }: WaitingPod,
  { reason, message }: ScheduledCondition,
  first: boolean,
): object {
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
