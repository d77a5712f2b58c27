import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { isArray } from "../group/workloads.ts";
import { extend } from "../lifecycle/extend.ts";
import { terminate } from "../lifecycle/stop.ts";
import type { GroupAction, OrderView, Steering, Window } from "../ports/steering.ts";
import { wholeOf } from "../reservations/orders.ts";
import type { State, Uses } from "../state/state.ts";
import { whyItStays } from "./withdrawal.ts";

const MOST_ORDERS = 100;

export function steeringCalls(call: <T>(act: (state: State) => T) => Promise<T>): Steering {
  return {
    steer: (groupId, action, by) => call((state) => steer(state, state.groups.byId.get(groupId), action, by)),
    extend: (groupId, ms, by) => call((state) => extend(state, state.groups.byId.get(groupId), ms, by)),
    suspendQueue: (id, by) => call((state) => suspendQueue(state, id, by)),
    bookMaintenance: (id, window, by) => call((state) => bookMaintenance(state, id, window, by)),
    lift: (id, by) => call((state) => lift(state, id, by)),
    orders: () => call(({ orders }) => orders.views()),
  };
}

function steer(state: State, group: Group | undefined, action: GroupAction, by: string): string | undefined {
  const { groups, line, agenda, now } = state;
  if (action === "cancel" && group?.over && group.view().outcome === "Cancelled") return undefined;
  if (!group || group.over) return "It is over.";
  if (action === "cancel") return cancel(state, group, by);
  if (action === "withdraw") return whyItStays(state, group, by) ?? steer(state, group, "suspend", by);
  // An array's waiting tasks can be held back, but its place in line is also that of those which run.
  if (group.attempt && !(isArray(group) && action !== "top"))
    return "It has started, and only a waiting group can be steered.";
  const { suspendedBy, queuedAt = now } = group.facts;
  agenda.add(group);
  if (action === "top") {
    line.ask(group, []);
    group.update({ sequence: -groups.nextSequence(), queuedAt });
    group.note(now, { event: "Topped", message: `${by} moved it to the front of its priority.` });
  } else if (action === "suspend" && suspendedBy === undefined) {
    group.update({ suspendedBy: by });
    group.note(now, { event: "Suspended", message: `${by} suspended it. It keeps its place in line.` });
  } else if (action === "resume" && suspendedBy !== undefined) {
    group.update({ suspendedBy: undefined });
    group.note(now, { event: "Resumed", message: `${by} resumed it.` });
  }
  return undefined;
}

function cancel(state: State, group: Group, by: string): string | undefined {
  const { groups } = state;
  const isUnread = ({ pod: { marks } }: Member): boolean =>
    marks.workload !== undefined &&
    marks.workload.podSet === undefined &&
    !groups.workload(marks.workload.uid);
  const unread = group.where(isUnread)[0]?.pod.marks.workload?.key;
  if (unread)
    return `Its pods would be made again by ${unread}, a kind that Berth does not read. Delete that instead.`;
  terminate(state, group, "Cancelled", `${by} cancelled it.`);
  return undefined;
}

function suspendQueue(state: Uses<"orders" | "groups" | "agenda">, id: string, by: string): OrderView {
  const { orders, now } = state;
  reviewWaiting(state);
  return orders.suspension ? orders.view(orders.suspension) : orders.give({ id, by, at: now }, now);
}

function bookMaintenance(
  { orders, timeline, now }: Uses<"orders" | "timeline">,
  id: string,
  window: Window,
  by: string,
): OrderView | string {
  if (window.until <= now) return "That time is over.";
  if (orders.size >= MOST_ORDERS) return `At most ${MOST_ORDERS} can be booked at once.`;
  if (!timeline.graph.nodes.some((node) => wholeOf(node, window.selector)))
    return "No node matches the selector. To book a node by its name, write kubernetes.io/hostname=NAME.";
  return orders.give({ id, by, at: now, window }, now);
}

function lift(state: Uses<"orders" | "groups" | "agenda">, id: string, by: string): boolean {
  if (state.orders.suspension?.id === id) reviewWaiting(state);
  return state.orders.lift(id, by, state.now);
}

function reviewWaiting({ groups, agenda }: Uses<"groups" | "agenda">): void {
  for (const group of groups.byId.values()) if (!group.attempt || isArray(group)) agenda.add(group);
}
