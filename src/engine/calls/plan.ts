import type { NonEmpty } from "../../core/base/collections.ts";
import { ensure, groupBy } from "../../core/base/collections.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import { matches } from "../../core/model/labels.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { Booking, Cause, Node, Owner } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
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
  hold: "hold",
  maintenance: "maintenance",
  outage: "maintenance",
};

function inScope({ graph }: Timeline): { node: Node; spec: NodeSpec }[] {
  return graph.nodes.flatMap((node) => {
    const { spec } = node;
    return spec && (spec.pool || matches(graph.layout.scope, spec.labels)) ? { node, spec } : [];
  });
}

export function usageOf({ timeline, now }: Uses<"timeline">): Record<string, Usage> {
  const usage = new Map<string, { -readonly [Part in keyof Usage]: number }>();
  for (const { node, spec } of inScope(timeline)) {
    const { pool, capacity, cordoned, down, excluded } = spec;
    if (pool) continue;
    const [running, holding]: [number[], number[]] = [[], []];
    let closed = cordoned || down || excluded;
    for (const { kind, cause, needs } of node.bookings) {
      const shown = cause ? SHOWN_AS[cause] : "allocation";
      closed ||= kind === "held" && shown === "maintenance";
      if (kind === "reservation" || (shown !== "allocation" && shown !== "hold")) continue;
      const sums = shown === "hold" ? holding : running;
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

export function planOf({
  timeline,
  groups,
  reservations,
}: Uses<"timeline" | "groups" | "reservations">): PlannedNode[] {
  const named = new Map<Owner, Pick<Whose, "namespace" | "name">>();
  for (const { owner, terms } of reservations.all())
    if (owner.groupId === undefined) named.set(owner, { namespace: terms.namespace, name: terms.id });

  const merged = (bookings: NonEmpty<Booking>): PlannedBooking => {
    const [{ cause, owner, start, end, assumed, pod }] = bookings;
    const { namespace, name } = groups.of(owner) ?? named.get(owner) ?? pod;
    const requests =
      bookings.length > 1 ? sumAmounts(bookings.map((some) => some.pod.role.requests)) : pod.role.requests;
    const kind = cause ? SHOWN_AS[cause] : "allocation";
    return {
      kind,
      namespace,
      name,
      groupId: owner.groupId,
      pods: bookings.length,
      requests,
      start,
      end,
      assumed,
    };
  };
  return inScope(timeline).map(({ node, spec }) => ({
    spec,
    bookings: [
      ...groupBy(
        [...node.bookings].filter(({ cause }) => cause !== "outage"),
        ({ owner }) => owner.gang ?? owner,
      ).values(),
    ].flatMap((own) =>
      own.length === 1
        ? merged(own)
        : [...groupBy(own, ({ cause, start, end }) => `${cause} ${start} ${end}`).values()].map(merged),
    ),
  }));
}
