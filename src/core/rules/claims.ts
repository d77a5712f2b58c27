import type { OpenClaim, Pod } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import { matchesAll } from "../timeline/node-filter.ts";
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
  };
};

/** Finds a volume for each `WaitForFirstConsumer` claim, and gives no volume to two claims. */
export const openClaims: RuleMaker = ({ pods, timeline: { neighbours } }) => {
  if (!pods.some((pod) => pod.volumes?.open.length)) return undefined;
  /** By claim: the pod that chose for it. Others that share the claim follow that choice. */
  const settled = new Map<string, { by: Assignment; volume: string | undefined }>();
  const taken = new Set<string | undefined>();
  const record = (assignment: Assignment): void => {
    for (const [key, volume] of assignment.volumes ?? []) {
      if (!settled.has(key)) settled.set(key, { by: assignment, volume });
      taken.add(volume);
    }
  };
  // A volume is not given back when its pod ends, so these count whatever the view.
  for (const key of neighbours.claims.keys()) {
    for (const booking of neighbours.claims.get(key)) if (booking.cause !== "replacement") record(booking);
  }

  const reaches = (claim: OpenClaim, node: Node): boolean => {
    const first = settled.get(claim.key)!;
    if (first.by.node === node) return true;
    const existing = claim.volumes.find(({ name }) => name === first.volume);
    // Where a volume that is still to be made will reach is only known, and checked, once it exists.
    const reach = existing ? existing.reach : claim.provision;
    return claim.shareable && reach !== undefined && matchesAll(reach, node.spec!);
  };

  const choose = (pod: Pod, node: Node): Map<string, string | undefined> | undefined => {
    const chosen = new Map<string, string | undefined>();
    for (const claim of pod.volumes?.open ?? []) {
      if (settled.has(claim.key)) {
        if (!reaches(claim, node)) return undefined;
        chosen.set(claim.key, settled.get(claim.key)!.volume);
        continue;
      }
      const used = [...chosen.values()];
      const volume = claim.volumes.find(
        ({ name, reach }) => !taken.has(name) && !used.includes(name) && matchesAll(reach, node.spec!),
      );
      if (!volume && !(claim.provision && matchesAll(claim.provision, node.spec!))) return undefined;
      chosen.set(claim.key, volume?.name);
    }
    return chosen;
  };

  return {
    name: "no-volume",
    judge: (pod) => (node) => allowIf(choose(pod, node) !== undefined),
    count(assignment, sign) {
      if (sign > 0) {
        assignment.volumes = choose(assignment.pod, assignment.node);
        record(assignment);
        return;
      }
      for (const [key, volume] of assignment.volumes ?? []) {
        if (settled.get(key)?.by !== assignment) continue;
        settled.delete(key);
        taken.delete(volume);
      }
    },
  };
};
