import { matches } from "../../core/model/labels.ts";
import type { Group } from "../group.ts";
import type { GroupAction, OrderView, Steering, Window } from "../ports/steering.ts";
import type { State } from "../state.ts";

const MOST_ORDERS = 100;

export function steeringDesk(call: <T>(act: (state: State) => T) => Promise<T>): Steering {
  return {
    steer: (groupId, action, by) => call((state) => steer(state, state.groups.byId.get(groupId), action, by)),
    suspendQueue: (id, by) => call((state) => suspendQueue(state, id, by)),
    bookMaintenance: (id, window, by) => call((state) => bookMaintenance(state, id, window, by)),
    lift: (id, by) => call((state) => lift(state, id, by)),
    orders: () => call(({ orders }) => orders.views()),
  };
}

function steer(state: State, group: Group | undefined, action: GroupAction, by: string): string | undefined {
  const { groups, line, journal, agenda, now } = state;
  if (!group || group.outcome !== undefined) return "It is over.";
  if (group.started) return "It has started, and only a waiting group can be steered.";
  agenda.add(group);
  if (action === "top") {
    line.ask(group, []);
    group.owner = undefined;
    group.sequence = -groups.nextSequence();
    group.queuedAt ??= now;
    journal.note(group, now, "Topped", `${by} moved it to the front of its priority.`);
  } else if (action === "suspend" && group.suspendedBy === undefined) {
    group.suspendedBy = by;
    journal.note(group, now, "Suspended", `${by} suspended it. It keeps its place in line.`);
  } else if (action === "resume" && group.suspendedBy !== undefined) {
    group.suspendedBy = undefined;
    journal.note(group, now, "Resumed", `${by} resumed it.`);
  }
  return undefined;
}

function suspendQueue(state: State, id: string, by: string): OrderView {
  const { orders, now } = state;
  if (!orders.suspension) orders.give({ id, by, at: now }, now);
  reviewWaiting(state);
  return orders.views().find(({ window }) => !window)!;
}

function bookMaintenance(
  { orders, timeline, now }: State,
  id: string,
  window: Window,
  by: string,
): OrderView | string {
  if (window.until <= now) return "That time is over.";
  if (orders.owners().size >= MOST_ORDERS) return `At most ${MOST_ORDERS} can be booked at once.`;
  if (!timeline.graph.nodes.some(({ spec }) => spec && !spec.pool && matches(window.selector, spec.labels)))
    return "No node matches the selector.";
  orders.give({ id, by, at: now, window }, now);
  return orders.views().find((order) => order.id === id)!;
}

function lift(state: State, id: string, by: string): boolean {
  if (state.orders.suspension?.id === id) reviewWaiting(state);
  return state.orders.lift(id, by, state.now);
}

function reviewWaiting({ groups, agenda }: State): void {
  for (const group of groups.byId.values()) if (!group.started) agenda.add(group);
}
