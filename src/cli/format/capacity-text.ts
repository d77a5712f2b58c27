import type { CapacityReport, Fit, Hold } from "../../api/capacity-schemas.ts";
import { due, pairs, toSeconds } from "./group-text.ts";
import { formatTable, NONE, someOf } from "./terminal.ts";

const NODES_NAMED = 4;
const AUTOMATIC =
  "A hold named group-… is Berth's own. It keeps room for the pods that a group has yet to make.";

export function formatUsage({ resources }: CapacityReport): string {
  const rows = Object.entries(resources).map(([name, { total, used, held, reserved, unavailable, free }]) => [
    name,
    total,
    used,
    held,
    reserved,
    unavailable,
    free,
  ]);
  if (rows.length === 0) return "Berth has no nodes to use.";
  return formatTable([["RESOURCE", "TOTAL", "USED", "HELD", "RESERVED", "UNAVAILABLE", "FREE"], ...rows]);
}

export function formatFits(shapes: readonly Fit[], now: number): string {
  return formatTable([
    ["SHAPE", "FITS", "START", "PODS NOW", "WHY"],
    ...shapes.map(({ name, fits, estimatedStart, most, message }) => [
      name,
      fits,
      estimatedStart ? due(estimatedStart, now) : NONE,
      `${most ?? NONE}`,
      message ?? NONE,
    ]),
  ]);
}

export function formatHold(hold: Hold, now: number): string {
  const when = (time: string): string => `${toSeconds(time)} (${due(time, now)})`;
  const facts = Object.entries({
    Hold: hold.id,
    Namespace: hold.namespace,
    Shape: hold.shape,
    Nodes: someOf(hold.nodes, NODES_NAMED),
    Starts: hold.state === "scheduled" && when(hold.startAt),
    Expires: when(hold.expiresAt),
    "Time limit": hold.timeLimit ?? "none",
  });
  const table = formatTable(facts.flatMap(([label, value]) => (value ? [[`${label}:`, value]] : [])));
  return `${table}\n\nTo claim it, pass --hold ${hold.id} to berth run, or give your pods this annotation:\n${formatTable([["berth.dev/hold:", hold.id]], "  ")}`;
}

export function formatHolds(holds: readonly Hold[], now: number): string {
  const table = formatTable([
    ["ID", "NAMESPACE", "STATE", "START", "EXPIRES", "UNCLAIMED", "NODES"],
    ...holds.map((hold) => [
      hold.id,
      hold.namespace,
      hold.state,
      hold.state === "scheduled" ? due(hold.startAt, now) : NONE,
      due(hold.expiresAt, now),
      pairs(hold.remaining),
      someOf(hold.nodes, NODES_NAMED),
    ]),
  ]);
  return holds.some(({ automatic }) => automatic) ? `${table}\n\n${AUTOMATIC}` : table;
}
