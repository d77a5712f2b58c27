import type { Group } from "../../api/schemas.ts";
import { due, likelyStart, toSeconds } from "./group-text.ts";
import { printable } from "./terminal.ts";

/** What someone who has just submitted a group wants to know. */
export function formatStart(group: Group, now: number): string {
  const { startedAt, endedAt, estimatedStart, estimateAssumed, reason, message } = group;
  if (startedAt) return "It has started.";
  const why = printable([reason, message].filter(Boolean).join(": "));
  if (endedAt) return `It will not start. ${why}`;
  const when = estimatedStart
    ? `It is expected to start ${due(estimatedStart, now, estimateAssumed ? "~" : "")}, at ${toSeconds(estimatedStart)}.`
    : "It has no expected start yet.";
  const likely = likelyStart(group, now);
  return [when, likely && `Four in five such groups start ${likely}.`, why].filter(Boolean).join(" ");
}
