import { ensure, groupBy } from "../base/collections.ts";
import type { Attachment, Lock, Pod } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import { allowIf, type Cap, type Rule, type RuleMaker, type Setting } from "./rule.ts";

// Rules that look no further than the other pods on the same node.

interface SameNode<T> {
  readonly name: string;
  /** The items come with the role, so pods of one role have the same. */
  readonly local?: boolean;
  itemsOf(pod: Pod): readonly T[];
  allows(wanted: readonly T[], node: Node, held: readonly T[]): boolean;
  /** @param wanted the items of all the gang's pods */
  caps(wanted: readonly T[], heldOn: (node: Node) => readonly T[]): Omit<Cap, "domain">[];
}

const LOCKS: SameNode<Lock> = {
  name: "lock",
  local: true,
  itemsOf: (pod) => pod.role.podRules?.locks ?? [],
  allows: (wanted, _node, held) => !wanted.some((a) => held.some((b) => clash(a, b))),
  caps: (wanted) =>
    Array.from(groupBy(wanted, ({ name, part }) => `${name} ${part}`).values(), ([{ name, part }]) => ({
      covers: (pod) =>
        LOCKS.itemsOf(pod).some(
          (own) => own.name === name && !own.shared && (!own.part || own.part === part),
        ),
      most: () => 1,
    })),
};

const ATTACH_LIMITS: SameNode<Attachment> = {
  name: "attach-limit",
  itemsOf: (pod) => pod.volumes?.attachments ?? [],
  allows(wanted, node, held) {
    // A volume that is attached with no pod to use it is on its way out, and is counted again if it is wanted.
    const added = wanted.filter((a) => !held.some((b) => a.driver === b.driver && a.id === b.id));
    return added.every(({ driver }) => countOf(driver, added) <= spareOn(node, driver, held));
  },
  caps: (wanted, heldOn) =>
    Array.from(
      groupBy(wanted, ({ driver }) => driver),
      ([driver, volumes]) => {
        const users = groupBy(volumes, ({ id }) => id);
        const isOnePods = (volume: Attachment): boolean =>
          volume.driver === driver && users.get(volume.id)?.length === 1;
        return {
          covers: (pod) => ATTACH_LIMITS.itemsOf(pod).some(isOnePods),
          most(node) {
            const held = heldOn(node);
            return Math.max(0, spareOn(node, driver, held)) + held.filter(isOnePods).length;
          },
        };
      },
    ),
};

export const locks: RuleMaker = (setting) => onSameNode(LOCKS, setting);
export const attachLimits: RuleMaker = (setting) => onSameNode(ATTACH_LIMITS, setting);

function spareOn({ spec }: Node, driver: string, held: readonly Attachment[]): number {
  return (
    (spec?.attachLimits?.[driver] ?? Infinity) - countOf(driver, [...held, ...(spec?.attachments ?? [])])
  );
}

function countOf(driver: string, volumes: readonly Attachment[]): number {
  return new Set(volumes.filter((volume) => volume.driver === driver).map(({ id }) => id)).size;
}

function clash(a: Lock, b: Lock): boolean {
  return a.name === b.name && !(a.shared && b.shared) && (!a.part || !b.part || a.part === b.part);
}

function onSameNode<T>(
  { name, local, itemsOf, allows, caps }: SameNode<T>,
  { pods, view }: Setting,
): Rule | undefined {
  if (pods.every((pod) => itemsOf(pod).length === 0)) return undefined;
  const byNode = new Map<Node, T[]>();
  const heldOn = (node: Node): T[] =>
    ensure(byNode, node, () =>
      [...node.bookings].flatMap((some) => (view.meets(some) ? itemsOf(some.pod) : [])),
    );
  return {
    name,
    local,
    judge(pod) {
      const wanted = itemsOf(pod);
      return (node) => allowIf(wanted.length === 0 || allows(wanted, node, heldOn(node)));
    },
    count({ pod, node }, sign) {
      if (sign > 0) heldOn(node).push(...itemsOf(pod));
      else heldOn(node).length -= itemsOf(pod).length;
    },
    outline: () => ({
      trait: itemsOf,
      caps: caps(pods.flatMap(itemsOf), heldOn).map((cap) => ({ ...cap, domain: (node) => node })),
    }),
  };
}
