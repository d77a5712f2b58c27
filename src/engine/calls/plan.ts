import type { NonEmpty } from "../../core/base/collections.ts";
import { ensure, groupBy } from "../../core/base/collections.ts";
import type { Steps } from "../../core/base/steps.ts";
import { amountsWith } from "../../core/devices/amounts.ts";
import { attachedTo, surplusOf } from "../../core/devices/attached.ts";
import { type Amounts, sumAmounts } from "../../core/model/amounts.ts";
import { matches } from "../../core/model/labels.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { Booking, Cause, Node, Owner } from "../../core/timeline/booking.ts";
import type { PlannedBooking, PlannedNode, Usage } from "../ports/capacity.ts";
import type { Uses } from "../state/state.ts";

type Whose = Pick<PlannedBooking, "kind" | "namespace" | "name" | "groupId">;

/** How each cause is shown. A lost member's room still counts as its gang's. */
const SHOWN_AS: Record<Cause, PlannedBooking["kind"]> = {
  line: "reservation",
  preemption: "reservation",
  quota: "reservation",
  standby: "standby",
  replacement: "allocation",
  podSet: "hold",
  spare: "hold",
  hold: "hold",
  maintenance: "maintenance",
  outage: "maintenance",
};

type Parts = Uses<"timeline" | "resourceClaims">;
type Tally = { -readonly [Part in keyof Usage]: number };

function inScope({ timeline, resourceClaims }: Parts): { node: Node; spec: NodeSpec; bookings: Booking[] }[] {
  const { graph } = timeline;
  const all = graph.nodes.flatMap((node) => {
    const { spec } = node;
    const usable = spec && (spec.pool || matches(graph.layout.scope, spec.labels));
    return usable ? { node, spec, bookings: [...node.bookings] } : [];
  });
  // A claim on devices on the network is for no node, and is shown on the first that reaches them.
  for (const booking of graph.find("")?.bookings ?? []) {
    if (booking.owner !== resourceClaims.owner) continue;
    const first = booking.devices?.[0]?.devices[0]?.id;
    all.find(({ node }) => node.inventory?.devices.some(({ id }) => id === first))?.bookings.push(booking);
  }
  return all;
}

export function nodesOf(state: Parts): NodeSpec[] {
  return inScope(state).flatMap(({ spec }) => (spec.pool ? [] : spec));
}

export function* usageByFlavorOf(state: Parts): Steps<Record<string, Record<string, Usage>>> {
  const flavored = state.timeline.graph.hasFlavors ? inScope(state).filter(({ node }) => node.flavor) : [];
  const usages = new Map<string, Record<string, Usage>>();
  for (const [flavor, nodes] of groupBy(flavored, ({ node }) => node.flavor))
    usages.set(flavor, yield* usageOf(state, nodes));
  return Object.fromEntries(usages);
}

export function* usageOf(state: Parts, nodes = inScope(state)): Steps<Record<string, Usage>> {
  const { timeline, now } = state;
  const usage = new Map<string, Tally>();
  const open: string[] = [];
  for (const { node, spec, bookings } of nodes) {
    const { pool, capacity, cordoned, down, excluded } = spec;
    if (pool) continue;
    const [running, holding]: [number[], number[]] = [[], []];
    let closed = cordoned || down || excluded;
    for (const { kind, cause, needs } of bookings) {
      const shown = cause ? SHOWN_AS[cause] : "allocation";
      closed ||= kind === "held" && shown === "maintenance";
      if (kind === "reservation" || (shown !== "allocation" && shown !== "hold")) continue;
      const sums = shown === "hold" ? holding : running;
      for (const { resource, amount } of needs) sums[resource] = (sums[resource] ?? 0) + amount;
    }
    if (!closed) open.push(spec.name);
    for (const [name, total] of Object.entries(capacity)) {
      if (total === 0) continue;
      const resource = timeline.graph.resource(name);
      const sum = ensure(usage, name, () => ({
        total: 0,
        used: 0,
        held: 0,
        reserved: 0,
        unavailable: 0,
        free: 0,
      }));
      // Another scheduler can overbook a node.
      const used = Math.min(total, running[resource] ?? 0);
      const held = Math.min(total - used, holding[resource] ?? 0);
      const idle = total - used - held;
      const free = closed ? 0 : Math.min(idle, Math.max(0, timeline.free(node, resource, now, Infinity)));
      sum.total += total;
      sum.used += used;
      sum.held += held;
      sum[closed ? "unavailable" : "reserved"] += idle - free;
      sum.free += free;
    }
    yield;
  }
  const attached = timeline.graph.hasPooledDevices ? attachedTo(nodes.map(({ spec }) => spec)) : [];
  const amongOpen = surplusOf(attached, open);
  for (const [name, surplus] of Object.entries(
    surplusOf(
      attached,
      nodes.map(({ spec }) => spec.name),
    ),
  )) {
    const sum = usage.get(name);
    if (sum) discount(sum, surplus, surplus - (amongOpen[name] ?? 0));
  }
  return Object.fromEntries(usage);
}

/** Takes out the copies of devices that several nodes reach. Such a device is available while any of its nodes is. */
function discount(sum: Tally, surplus: number, onClosedNodes: number): void {
  sum.total -= surplus;
  sum.unavailable = Math.max(0, sum.unavailable - onClosedNodes);
  sum.free = sum.total;
  for (const part of ["used", "held", "unavailable", "reserved"] as const) {
    sum[part] = Math.min(sum[part], sum.free);
    sum.free -= sum[part];
  }
}

export function* planOf(state: Parts & Uses<"groups" | "reservations">): Steps<PlannedNode[]> {
  const { groups, reservations, resourceClaims } = state;
  const isClaim = ({ owner }: Booking): boolean => owner === resourceClaims.owner;
  const amountsOf = ({ pod, devices }: Booking): Amounts =>
    devices ? amountsWith(pod.role.requests, devices) : pod.role.requests;
  const named = new Map<Owner, Pick<Whose, "namespace" | "name">>();
  for (const { owner, terms } of reservations.all())
    if (owner.groupId === undefined) named.set(owner, { namespace: terms.namespace, name: terms.id });

  const merged = (bookings: NonEmpty<Booking>): PlannedBooking => {
    const [first] = bookings;
    const { cause, owner, start, end, assumed, pod } = first;
    const { namespace, name } = groups.of(owner) ?? named.get(owner) ?? pod;
    const requests = bookings.length > 1 ? sumAmounts(bookings.map(amountsOf)) : amountsOf(first);
    const kind = cause ? SHOWN_AS[cause] : "allocation";
    return {
      kind,
      namespace,
      name,
      groupId: owner.groupId,
      pods: isClaim(first) ? 0 : bookings.length,
      requests,
      start,
      end,
      assumed,
    };
  };
  const planned = ({ node, spec, bookings }: ReturnType<typeof inScope>[number]): PlannedNode => ({
    spec,
    flavor: node.flavor || undefined,
    bookings: [
      ...groupBy(
        bookings.filter(({ cause }) => cause !== "outage"),
        (booking) => (isClaim(booking) ? booking : (booking.owner.gang ?? booking.owner)),
      ).values(),
    ].flatMap((own) =>
      own.length === 1
        ? merged(own)
        : [...groupBy(own, ({ cause, start, end }) => `${cause} ${start} ${end}`).values()].map(merged),
    ),
  });
  const plan: PlannedNode[] = [];
  for (const some of inScope(state)) {
    plan.push(planned(some));
    yield;
  }
  return plan;
}
