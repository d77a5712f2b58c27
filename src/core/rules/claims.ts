import { ensure, groupBy } from "../base/collections.ts";
import type { Pod } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import { allowIf, type RuleMaker } from "./rule.ts";

/** A `ReadWriteOncePod` claim serves one pod in the whole cluster. */
export const exclusiveClaims: RuleMaker = ({ pods, view, timeline }) => {
  const keysOf = (pod: Pod): readonly string[] => pod.volumes?.exclusive ?? [];
  const wanted = pods.flatMap(keysOf);
  if (wanted.length === 0) return undefined;
  const inUse = new Set(wanted.filter((key) => [...timeline.neighbours.claims.get(key)].some(view.meets)));
  return {
    name: "claim-in-use",
    judge(pod) {
      const cost = allowIf(!keysOf(pod).some((key) => inUse.has(key)));
      return () => cost;
    },
    count({ pod }, sign) {
      for (const key of keysOf(pod)) inUse[sign > 0 ? "add" : "delete"](key);
    },
    outline: () => ({
      trait: keysOf,
      caps: repeated(wanted).map((key) => ({
        covers: (pod) => keysOf(pod).includes(key),
        domain: () => "cluster",
        most: () => 1,
      })),
    }),
  };
};

/** A `ReadWriteOnce` volume serves one node, so the pods that use it must share theirs. */
export const oneNodeVolumes: RuleMaker = ({ pods, groupId, view, timeline }) => {
  const keysOf = (pod: Pod): string[] => pod.volumes?.oneNode?.map(({ key }) => key) ?? [];
  const wanted = pods.flatMap((pod) => pod.volumes?.oneNode ?? []);
  const mountedOn = new Map<string, Set<Node>>();
  for (const { key, attached } of wanted) {
    // Other groups are in the way only where the cluster would refuse to attach the volume to a second node.
    const users = [...timeline.neighbours.mounts.get(key)].filter(
      (user) => view.meets(user) && (attached || (groupId !== undefined && user.owner.groupId === groupId)),
    );
    if (users.length > 0) mountedOn.set(key, new Set(users.map(({ node }) => node)));
  }
  const shared = repeated(wanted.map(({ key }) => key));
  if (shared.length === 0 && mountedOn.size === 0) return undefined;

  const placedOn = new Map<string, Node[]>();
  return {
    name: "one-node",
    judge(pod) {
      const keys = keysOf(pod);
      return (node) =>
        allowIf(
          keys.every(
            (key) => (placedOn.get(key)?.[0] ?? node) === node && (mountedOn.get(key)?.has(node) ?? true),
          ),
        );
    },
    count({ pod, node }, sign) {
      for (const key of keysOf(pod)) {
        if (sign > 0) ensure(placedOn, key, () => []).push(node);
        else placedOn.get(key)?.pop();
      }
    },
    outline: () => ({
      trait: keysOf,
      bonds: shared.map((key) => ({ covers: (pod) => keysOf(pod).includes(key), domain: (node) => node })),
    }),
  };
};

function repeated(keys: readonly string[]): string[] {
  return [...groupBy(keys, (key) => key)].flatMap(([key, all]) => (all.length > 1 ? key : []));
}
