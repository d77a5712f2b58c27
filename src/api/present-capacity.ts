import { formatDuration } from "../core/base/duration.ts";
import { formatAmount } from "../core/model/amounts.ts";
import type * as port from "../engine/ports/capacity.ts";
import { time } from "../http/time.ts";
import type { CapacityReport, Fit, Hold } from "./capacity-schemas.ts";
import { quantities } from "./present.ts";

export function presentUsage(usage: Readonly<Record<string, port.Usage>>): CapacityReport {
  const resources: CapacityReport["resources"] = {};
  for (const [resource, amounts] of Object.entries(usage).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const part = (name: keyof port.Usage): string => formatAmount(resource, amounts[name]);
    resources[resource] = {
      total: part("total"),
      used: part("used"),
      held: part("held"),
      reserved: part("reserved"),
      unavailable: part("unavailable"),
      free: part("free"),
    };
  }
  return { resources };
}

export function presentFit({ name, fits, estimatedStart, startRange, message, most }: port.Fit): Fit {
  return {
    name,
    fits,
    estimatedStart: estimatedStart === undefined ? undefined : time(estimatedStart),
    estimatedEarliest: startRange && time(startRange.earliest),
    estimatedLatest: startRange && time(startRange.latest),
    message,
    most,
  };
}

export function presentHold(hold: port.HoldView): Hold {
  return {
    id: hold.id,
    namespace: hold.namespace,
    shape: hold.shape,
    state: hold.state,
    startAt: time(hold.startAt),
    expiresAt: time(hold.expiresAt),
    timeLimit: hold.timeLimitMs === undefined ? null : formatDuration(hold.timeLimitMs),
    remaining: quantities(hold.remaining),
    nodes: [...hold.nodes],
    claimedPods: hold.claimedPods,
    automatic: hold.groupId !== undefined,
  };
}
