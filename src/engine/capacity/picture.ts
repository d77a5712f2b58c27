import { ensure, groupBy } from "../../core/base/collections.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import { matches } from "../../core/model/labels.ts";
import type { Booking, Node, Owner } from "../../core/timeline/booking.ts";
import type { PlannedBooking, PlannedNode, Usage } from "../ports/capacity.ts";
import type { State } from "../state.ts";

type Whose = Pick<PlannedBooking, "kind" | "namespace" | "name" | "groupId">;

function inScope({ timeline: { graph } }: State): Node[] {
  return graph.nodes.filter(({ spec }) => spec && (spec.pool || matches(graph.layout.scope, spec.labels)));
}

export function usageOf(state: State): Record<string, Usage> {
  const { timeline, now } = state;
  const maintenance = state.orders.owners();
  const usage = new Map<string, { -readonly [Part in keyof Usage]: number }>();
  for (const node of inScope(state)) {
    const { pool, capacity, cordoned, down, excluded } = node.spec!;
    if (pool) continue;
    const [running, holding]: [number[], number[]] = [[], []];
    let closed = cordoned || down || excluded;
    for (const { kind, needs, owner } of node.bookings) {
      closed ||= kind === "hold" && maintenance.has(owner);
      if (kind === "reservation" || kind === "earmark" || maintenance.has(owner)) continue;
      const sums = kind === "hold" ? holding : running;
      for (const { resource, amount } of needs) sums[resource] = (sums[resource] ?? 0) + amount;
    }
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
  }
  return Object.fromEntries(usage);
}

export function planOf(state: State): PlannedNode[] {
  const { line, holds, allocations } = state;
  const promised = new Map<Owner, Whose>();
  for (const { spec, group, verdict } of line.demands) {
    if (verdict?.type !== "reserve" && verdict?.type !== "preempt") continue;
    const { namespace, name, id } = group;
    promised.set(spec.owner, {
      kind: spec.assured ? "standby" : "reservation",
      namespace,
      name,
      groupId: id,
    });
  }
  for (const { owner, terms } of holds.all())
    promised.set(owner, { kind: "hold", namespace: terms.namespace, name: terms.id, groupId: undefined });
  for (const [owner, name] of state.orders.owners())
    promised.set(owner, { kind: "maintenance", namespace: "", name, groupId: undefined });

  const whose = ({ kind, pod, owner }: Booking): Whose => {
    if (kind !== "allocation" && kind !== "vacancy") return promised.get(owner)!;
    const group = allocations.get(pod.uid)?.group;
    const { namespace, name } = group ?? pod;
    return { kind: "allocation", namespace, name, groupId: group?.id };
  };
  const merged = (bookings: readonly Booking[]): PlannedBooking => {
    const { start, end, assumed, pod } = bookings[0]!;
    const requests =
      bookings.length > 1 ? sumAmounts(bookings.map((some) => some.pod.role.requests)) : pod.role.requests;
    const { kind, namespace, name, groupId } = whose(bookings[0]!);
    return { kind, namespace, name, groupId, pods: bookings.length, requests, start, end, assumed };
  };
  return inScope(state).map(({ spec, bookings }) => ({
    spec: spec!,
    bookings: [...groupBy(bookings, ({ owner }) => owner).values()].flatMap((own) =>
      own.length === 1
        ? merged(own)
        : [...groupBy(own, ({ kind, start, end }) => `${kind} ${start} ${end}`).values()].map(merged),
    ),
  }));
}
