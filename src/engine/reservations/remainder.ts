import { groupBy } from "../../core/base/collections.ts";
import { isDevice, sumAmounts } from "../../core/model/amounts.ts";
import { rankIdOf } from "../../core/model/ranks.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { Assignment, Placement } from "../../core/timeline/booking.ts";

type Balance = Record<string, number>;

/** What is left of some room once pods have had their part: each from a slot just like it if there is one, else the nearest. */
export function remainderOf(room: Placement, taken: Placement): Placement {
  const slots = room.map(({ pod, node, devices }) => ({
    pod,
    node,
    devices,
    left: { ...pod.role.requests },
  }));
  const byNode = groupBy(slots, ({ node }) => node);
  const owed = taken.map(({ pod, node }) => ({ node, id: rankIdOf(pod), due: { ...pod.role.requests } }));
  for (const { node, id, due } of owed) {
    const twins = byNode
      .get(node)
      ?.filter(({ left }) => Object.keys(left).every((name) => left[name] === due[name]));
    const twin = (id && twins?.find(({ pod }) => rankIdOf(pod) === id)) || twins?.[0];
    if (!twin) continue;
    pay(due, [twin]);
    // What its slot did not name comes from the free room, not from the other slots.
    for (const name in due) if (!isDevice(name)) due[name] = 0;
  }
  for (const { node, due } of owed) pay(due, byNode.get(node) ?? []);
  pay({ ...sumAmounts(owed.map(({ due }) => due)) }, slots);
  return slots.flatMap(({ pod, node, devices, left }): Assignment[] => {
    const { key, nodeRulesKey, claims, ...role } = pod.role;
    const asked = Object.keys(left).filter((name) => name !== "pods" && role.requests[name]);
    // Memory without its GPU is no use to anybody, while a GPU may yet find its cores.
    const vital = asked.some(isDevice) ? asked.filter(isDevice) : asked;
    if (vital.length === 0 ? left.pods === 0 : vital.some((name) => left[name] === 0)) return [];
    if (asked.every((name) => left[name] === role.requests[name])) return [{ pod, node, devices }];
    // What is left of a slot is only amounts, whatever its claims were.
    const requests = {
      ...role.requests,
      ...Object.fromEntries(Object.entries(left).filter(([name]) => asked.includes(name))),
    };
    // To name a device for a fraction would keep the whole of it.
    const named = vital.every((name) => Number.isInteger(left[name])) ? undefined : [];
    return [{ pod: { ...pod, role: makeRole({ ...role, requests }) }, node, devices: named }];
  });
}

/** Lowers both what is due and what the slots have left. */
function pay(due: Balance, slots: readonly { left: Balance }[]): void {
  for (let [name, owed] of Object.entries(due)) {
    for (const { left } of slots) {
      if (owed === 0) break;
      const has = left[name] ?? 0;
      const part = Math.min(owed, has);
      if (part > 0) left[name] = has - part;
      owed -= part;
    }
    due[name] = owed;
  }
}
