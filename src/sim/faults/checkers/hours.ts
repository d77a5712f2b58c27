import { add, type Sums } from "./amounts.ts";
import type { Entry } from "./books.ts";
import type { Evidence } from "./evidence.ts";
import type { PodLife } from "./run.ts";

/** Sums of floating-point numbers differ by about this much with their order. */
const ROUNDING = 1e-9;

/** To be called as a group ends: it is billed for each pod from its binding until it ended or was really gone, and for its spares. */
export function checkHours(evidence: Evidence, { record, pods, spared }: Entry): void {
  const [least, most]: [Sums, Sums] = [{ ...spared }, { ...spared }];
  for (const pod of pods) {
    const [leastMs, mostMs] = billableMs(evidence, pod);
    add(least, pod.requests, leastMs / 1000);
    add(most, pod.requests, mostMs / 1000);
  }
  for (const [resource, upTo] of Object.entries(most)) {
    const [billed, from] = [record.consumed[resource] ?? 0, least[resource] ?? 0];
    if (billed >= from * (1 - ROUNDING) && billed <= upTo * (1 + ROUNDING)) continue;
    const held = from === upTo ? from : `${from} to ${upTo}`;
    const title = `group ${record.id} (${record.namespace}/${record.name})`;
    evidence.complain("true-hours", `${title} is billed ${billed} ${resource}-seconds, and held ${held}`);
  }
}

/** The least and the most. They differ only where Berth cannot read the time of the pod's end from the pod. */
export function billableMs(
  { witness, books, lagMs }: Evidence,
  { stay, ending, placedAt, removedAt }: PodLife,
): [number, number] {
  if (!stay) {
    // Berth cannot tell a pod that vanished unseen from one whose binding it had yet to hear of.
    const unseen = placedAt !== undefined && books.outageAround(removedAt ?? Infinity, lagMs);
    return [0, unseen ? lagMs : 0];
  }
  const { from, until = witness.now() } = stay;
  const heldMs = until - from;
  const outage = books.outageAround(until, lagMs);
  if (!outage || (removedAt ?? Infinity) > outage.until)
    return [heldMs, ending === "succeeded" || ending === "failed" ? heldMs : heldMs + lagMs];
  // It vanished unseen, so it counts until Berth last watched, if Berth had heard of its binding by then.
  const watchedMs = from + lagMs < outage.watchedUntil ? Math.min(until, outage.watchedUntil) - from : 0;
  return [watchedMs, heldMs + lagMs];
}
