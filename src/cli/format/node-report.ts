import type { Plan } from "../../api/capacity-schemas.ts";
import { groupBy, largest, sum } from "../../core/base/collections.ts";
import { surplusOf } from "../../core/devices/attached.ts";
import { isDevice, sumAmounts } from "../../core/model/amounts.ts";

/** In cores, bytes or units. */
export interface Room {
  readonly total: number;
  /** Neither used nor held now, on a node that takes pods. */
  readonly free: number;
  readonly model?: string;
}

export interface NodeRoom {
  readonly name: string;
  readonly state: Plan["nodes"][number]["state"] | "maintenance";
  readonly flavor?: string;
  readonly resources: Readonly<Record<string, Room>>;
  /** When the first booking that has yet to take its room begins. */
  readonly reservedInSeconds: number | null;
}

interface DeviceKind extends Room {
  readonly resource: string;
  readonly nodes: number;
  readonly mostFree: number;
}

export interface NodeReport {
  readonly nodes: readonly NodeRoom[];
  readonly kinds: readonly DeviceKind[];
}

/** The plan's first instant, by node and by kind of device. */
export function reportNodes(plan: Plan): NodeReport {
  const nodes = plan.nodes
    .filter(({ name }) => !name.startsWith("pool/"))
    .map((node) => roomOf(node, plan))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const devices = nodes.flatMap((node) =>
    Object.entries(node.resources).flatMap(([resource, room]) =>
      isDevice(resource) ? { node, resource, ...room } : [],
    ),
  );
  const kinds = Array.from(
    groupBy(devices, ({ resource, model }) => `${resource} ${model}`).values(),
    (all) => {
      const [{ resource, model }] = all;
      // A device on the network is in the figures of every node that reaches it.
      const copies = (some: readonly { node: NodeRoom }[]): number =>
        surplusOf(
          plan.attached,
          some.map(({ node }) => node.name),
        )[resource] ?? 0;
      const total = sum(all, ({ total }) => total) - copies(all);
      const open = all.filter(({ node }) => node.state === "ready");
      const free = Math.max(0, sum(open, ({ free }) => free) - copies(open));
      const mostFree = Math.min(free, largest(all, ({ free }) => free) ?? 0);
      return { resource, model, nodes: all.length, total, free, mostFree };
    },
  );
  return { nodes, kinds };
}

function roomOf(
  { name, state: stated, flavor, capacity, models, bookings }: Plan["nodes"][number],
  { amounts }: Plan,
): NodeRoom {
  const present = bookings.filter(
    ([kind, , , , start]) => start <= 0 && kind !== "reservation" && kind !== "standby",
  );
  const taken = sumAmounts(present.map(([, , , index]) => amounts[index] ?? {}));
  const state =
    stated === "ready" && present.some(([kind]) => kind === "maintenance") ? "maintenance" : stated;
  const resources = Object.entries(amounts[capacity] ?? {})
    .filter(([, total]) => total > 0)
    .map(([resource, total]): [string, Room] => {
      const free = state === "ready" ? Math.max(0, total - (taken[resource] ?? 0)) : 0;
      return [resource, { total, free, model: models?.[resource] }];
    });
  const starts = bookings
    .filter((booking) => !present.includes(booking))
    .map(([, , , , start]) => Math.max(0, start));
  return {
    name,
    state,
    flavor,
    resources: Object.fromEntries(resources),
    reservedInSeconds: starts.length > 0 ? Math.min(...starts) : null,
  };
}
