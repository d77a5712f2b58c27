import { SetMap } from "../base/collections.ts";
import type { Attachment, Lock, Pod } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import { allowIf, type Rule, type RuleMaker, type Setting } from "./rule.ts";

// Rules that look no further than the other pods on the same node.

export const locks: RuleMaker = (setting) =>
  onSameNode(
    "lock",
    setting,
    locksOf,
    (wanted, _node, held) => !wanted.some((a) => held.some((b) => clash(a, b))),
  );

export const attachLimits: RuleMaker = (setting) =>
  onSameNode("attach-limit", setting, attachmentsOf, (wanted, { spec }, held) => {
    const attached = [...held, ...(spec?.attachments ?? [])];
    // A volume that is attached with no pod to use it is on its way out, and is counted again if it is wanted.
    const added = wanted.filter((a) => !held.some((b) => a.driver === b.driver && a.id === b.id));
    return added.every(
      ({ driver }) =>
        countOf(driver, attached) + countOf(driver, added) <= (spec?.attachLimits?.[driver] ?? Infinity),
    );
  });

const locksOf = (pod: Pod): readonly Lock[] => pod.role.podRules?.locks ?? [];
const attachmentsOf = (pod: Pod): readonly Attachment[] => pod.volumes?.attachments ?? [];

function countOf(driver: string, volumes: readonly Attachment[]): number {
  return new Set(volumes.filter((volume) => volume.driver === driver).map(({ id }) => id)).size;
}

function clash(a: Lock, b: Lock): boolean {
  return a.name === b.name && !(a.shared && b.shared) && (!a.part || !b.part || a.part === b.part);
}

function onSameNode<T>(
  name: string,
  { pods, view }: Setting,
  itemsOf: (pod: Pod) => readonly T[],
  allows: (wanted: readonly T[], node: Node, held: readonly T[]) => boolean,
): Rule | undefined {
  if (pods.every((pod) => itemsOf(pod).length === 0)) return undefined;
  const placed = new SetMap<Node, Pod>();
  const heldOn = (node: Node): T[] => {
    const held = [...placed.get(node)].flatMap(itemsOf);
    for (const booking of node.bookings) if (view.meets(booking)) held.push(...itemsOf(booking.pod));
    return held;
  };
  return {
    name,
    judge(pod) {
      const wanted = itemsOf(pod);
      return (node) => allowIf(wanted.length === 0 || allows(wanted, node, heldOn(node)));
    },
    count({ pod, node }, sign) {
      placed[sign > 0 ? "add" : "delete"](node, pod);
    },
  };
}
