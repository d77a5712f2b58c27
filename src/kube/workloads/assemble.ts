import { groupBy, sum } from "../../core/base/collections.ts";
import type { PodSetSpec, Workload } from "../../engine/ports/cluster.ts";
import { nameWithin, type PodSetTemplate } from "../kinds/kind.ts";
import { type Entry, specsOf, type TemplateReader } from "./entry.ts";
import { setLabelled } from "./owners.ts";
import type { OwnerTree } from "./tree.ts";

type Tree = Pick<OwnerTree<Entry>, "childrenOf">;

/** A workload together with the objects that make its pods, which tell how much of its work is done. */
export function assemble(tree: Tree, entry: Entry, readTemplate: TemplateReader): Workload {
  const { own, address, wrapping } = entry;
  const children = tree.childrenOf(entry);
  if (children.length === 0) return own;
  const podSets =
    wrapping && address.kind.wraps
      ? specsOf(templatesOf(tree, entry), wrapping.owner, own.namespace, readTemplate)
      : withSpent(tree, entry, own.podSets);
  // What a wrapper's part needs in order to run again, the wrapper needs too.
  const fragile = address.kind.wraps && children.some((child) => child.own.revivedBy);
  return {
    ...own,
    podSets,
    children: children.map(({ uid }) => uid),
    begun: own.begun || children.some((child) => child.own.begun),
    ...(fragile && { revivedBy: "suspension" }),
  };
}

/** A wrapper's pod sets are those of the parts that exist, and else those that it describes itself. */
function templatesOf(tree: Tree, entry: Entry): readonly PodSetTemplate[] {
  const stated = entry.wrapping?.description.podSets ?? [];
  if (!entry.address.kind.wraps) return withSpent(tree, entry, stated);
  const parts = tree.childrenOf(entry).filter(({ parent }) => parent && "uid" in parent);
  const made = parts.flatMap((part) =>
    templatesOf(tree, part).map((set) => ({
      ...set,
      name: nameWithin(part.own.key, set.name),
      inherited: { ...part.wrapping?.owner.marks, ...set.inherited },
    })),
  );
  return [...new Map([...stated, ...made].map((set) => [set.name, set])).values()];
}

function withSpent<S extends Pick<PodSetSpec, "name" | "count" | "spent">>(
  tree: Tree,
  entry: Entry,
  sets: readonly S[],
): readonly S[] {
  const spenders = tree.childrenOf(entry).filter(({ own }) => own.podSets.some(({ spent }) => spent > 0));
  const bySet = groupBy(spenders, ({ labels }) => setLabelled(entry.setLabels, labels)?.name);
  return sets.map((set) => {
    const made = bySet.get(set.name)?.flatMap(({ own }) => own.podSets);
    if (!made) return set;
    const spent = sum(made, ({ spent }) => spent);
    return { ...set, spent: Math.min(set.count, spent) };
  });
}
