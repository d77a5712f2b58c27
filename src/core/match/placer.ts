import type { Effort } from "../packing/backtrack.ts";
import { devices } from "../rules/devices.ts";
import { rulesFor } from "../rules/index.ts";
import type { Slice } from "../slices/slices.ts";
import { flattened } from "../slices/slices.ts";
import type { Node, Placement } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";
import { Arrangement } from "./arrange.ts";
import type { Demand } from "./demand.ts";
import { Draft, type Part } from "./draft.ts";
import { placeGreedily, placeOn } from "./greedy.ts";
import type { Misfit } from "./misfit.ts";
import type { NodePolicy } from "./node-policy.ts";
import { inRankOrder } from "./rank-order.ts";
import { dependsOnPodRules } from "./rule-scope.ts";
import { sliceShortage } from "./slice-fill.ts";
import { Waste } from "./waste.ts";

export type Match = { readonly kind: "fit"; readonly placement: Placement } | Misfit;

/** Gives each of a demand's pods one of some nodes, in one view of the cluster. */
export class Placer {
  readonly #timeline: Timeline;
  readonly #policy: NodePolicy;
  readonly #weighsWaste: boolean;
  #budget: Effort | undefined;

  constructor(timeline: Timeline, policy: NodePolicy, weighsWaste: boolean) {
    this.#timeline = timeline;
    this.#policy = policy;
    this.#weighsWaste = weighsWaste;
  }

  /** Has all searches for a hard packing that `ask` makes share one budget. */
  onBudget<T>(budget: Effort, ask: () => T): T {
    this.#budget = budget;
    try {
      return ask();
    } finally {
      this.#budget = undefined;
    }
  }

  /** A placement that was made earlier, if its nodes are still good in a view. It keeps the devices that are still free. */
  verify(demand: Demand, view: View, placement: Placement): Placement | undefined {
    if (demand.slices.length > 0 && !demand.anchors.allow(placement)) return undefined;
    const draft = this.#draft(demand, view);
    const placed = placement.every(({ pod, node, devices }) => {
      const part = { pods: [pod], census: this.#timeline.present.census(pod.role), nodes: [node] };
      return node.spec && part.census.allows(node) && placeOn(draft, part, pod, node, devices);
    });
    return placed && draft.sound ? draft.placement : undefined;
  }

  /** @param nodes by role. They pass its node rules */
  place(demand: Demand, view: View, nodes: readonly (readonly Node[])[]): Match {
    const waste = this.#weighsWaste ? Waste.in(this.#timeline, view) : undefined;
    const match = this.#attempt(demand, view, nodes, waste);
    // The devices that waste the least can be those that the gang's next pod needs.
    const again = waste && match.kind !== "fit" && demand.spec.pods.length > 1;
    return again ? this.#attempt(demand, view, nodes) : match;
  }

  #attempt(demand: Demand, view: View, nodes: readonly (readonly Node[])[], waste?: Waste): Match {
    const { graph, present } = this.#timeline;
    const all: Part[] = demand.roles.map(({ role, pods }, i) => ({
      pods,
      census: present.census(role),
      nodes: nodes[i]!,
    }));
    // Pools stand outside the topology, and no pod rule bears on them.
    const pools = all.splice(0, demand.spec.pools?.length ?? 0);
    const granted = pools.length > 0 ? this.#poolDraft(demand, view) : undefined;
    const short = granted && pools.find((part) => !placeGreedily(granted, [part]));
    if (short) return { kind: "reserved", pool: short.pods[0]!.role.nodeRules.pool };

    const parts = all.sort((a, b) => graph.share(b.pods[0]!.role) - graph.share(a.pods[0]!.role));
    const hard = demand.slices.filter(({ soft }) => !soft);
    let match = this.#arrange(demand, view, parts, demand.slices, waste);
    if (match.kind !== "fit" && hard.length < demand.slices.length)
      match = this.#arrange(demand, view, parts, hard, waste);
    return granted && match.kind === "fit"
      ? { kind: "fit", placement: [...match.placement, ...granted.placement] }
      : match;
  }

  #poolDraft({ spec: { pools = [], avoid, poolOrder } }: Demand, view: View): Draft {
    const order = poolOrder && pools.flatMap(({ nodeRules }) => poolOrder(nodeRules.pool ?? ""));
    return new Draft(view, [], { policy: this.#policy, avoid, order });
  }

  #arrange(
    demand: Demand,
    view: View,
    parts: readonly Part[],
    slices: readonly Slice[],
    waste?: Waste,
  ): Match {
    const draft = this.#draft(demand, view, waste);
    const short = slices.length > 0 ? sliceShortage(draft, parts, slices) : undefined;
    if (short) return short;
    const arrangement = new Arrangement(
      draft,
      this.#timeline.graph.layout.levels,
      demand.spec,
      slices,
      this.#budget,
    );
    if (arrangement.place(parts))
      return { kind: "fit", placement: this.#inRankOrder(demand, view, draft, slices) };
    if (arrangement.undecided) return { kind: "undecided", refusals: draft.refusals ?? new Map() };
    const { refusals } = draft;
    if (refusals && refusals.size > Number(refusals.has("full"))) return { kind: "rules", refusals };
    const key = demand.spec.topology.required;
    if (slices[0]) return { kind: "slices", slice: slices[0], within: key };
    return key ? { kind: "topology", key } : { kind: "packing", roles: parts.length };
  }

  /** Pods of one role can differ to a pod rule, and then they may have to stay as they were placed. */
  #inRankOrder(demand: Demand, view: View, { placement, local }: Draft, slices: readonly Slice[]): Placement {
    const { required, preferred } = demand.spec.topology;
    if (!required && !preferred && demand.slices.length === 0) return placement;
    const own = [required ?? [], preferred ?? [], flattened(demand.slices).map(({ key }) => key)].flat();
    const ordered = inRankOrder(placement, slices, [...own, ...this.#timeline.graph.layout.levels]);
    return local || ordered === placement ? ordered : (this.verify(demand, view, ordered) ?? placement);
  }

  #draft(demand: Demand, view: View, waste?: Waste): Draft {
    const { owner, avoid, banned = [] } = demand.spec;
    const setting = { pods: demand.pods, groupId: owner.groupId, banned, view, timeline: this.#timeline };
    const rules = dependsOnPodRules(this.#timeline, demand) ? rulesFor(setting) : [];
    // Last, since it is the dearest to ask.
    const allocator = devices(
      setting,
      demand.roles.map(({ role }) => role),
      waste && ((role, node) => waste.ofDevices(role, node)),
    );
    return new Draft(view, allocator ? [...rules, allocator] : rules, { policy: this.#policy, avoid, waste });
  }
}
