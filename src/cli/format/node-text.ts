import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { classNamedBy, isDevice } from "../../core/model/amounts.ts";
import type { NodeReport, NodeRoom, Room } from "./node-report.ts";
import { formatTable, NONE } from "./terminal.ts";

const GIB = 2 ** 30;
const LEGEND = "Amounts are free/total. A reserved node's free room is only for work that ends by then.";

export function formatNodes({ nodes, kinds }: NodeReport): string {
  if (nodes.length === 0) return "Berth has no nodes to use.";
  const flavored = nodes.some(({ flavor }) => flavor);
  const byNode = formatTable([
    ["NODE", "STATE", ...(flavored ? ["FLAVOR"] : []), "CPU", "MEMORY", "RESERVED", "DEVICES"],
    ...nodes.map((node) => [
      node.name,
      node.state,
      ...(flavored ? [node.flavor ?? NONE] : []),
      ratio(node.resources.cpu),
      node.resources.memory ? `${ratio(node.resources.memory, GIB)}Gi` : NONE,
      reservation(node),
      devices(node) || NONE,
    ]),
  ]);
  const byKind = formatTable([
    ["DEVICE", "MODEL", "NODES", "TOTAL", "FREE", "MOST FREE ON A NODE"],
    ...kinds.map(({ resource, model, nodes, total, free, mostFree }) => [
      nameOf(resource),
      model ?? NONE,
      ...[nodes, total, free, mostFree].map(rounded),
    ]),
  ]);
  return [byNode, ...(kinds.length > 0 ? [byKind] : []), LEGEND].join("\n\n");
}

function devices({ resources }: NodeRoom): string {
  return Object.entries(resources)
    .filter(([resource]) => isDevice(resource))
    .map(([resource, room]) => `${ratio(room)} ${room.model ?? nameOf(resource)}`)
    .join(", ");
}

function reservation({ reservedInSeconds: seconds }: NodeRoom): string {
  if (seconds === null) return NONE;
  return seconds > 0 ? `in ${formatDuration(seconds * SECOND, 2)}` : "now";
}

function nameOf(resource: string): string {
  return classNamedBy(resource) ?? resource;
}

function ratio(room: Room | undefined, unit = 1): string {
  return room ? `${rounded(room.free / unit)}/${rounded(room.total / unit)}` : NONE;
}

/** Down, so that what is shown as free is. */
function rounded(amount: number): string {
  return `${amount >= 100 ? Math.floor(amount) : Math.floor(amount * 100 + 1e-6) / 100}`;
}
