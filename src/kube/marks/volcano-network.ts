import type { Topology } from "../../core/match/demand.ts";
import { labelOf, matches } from "../../core/model/labels.ts";
import type { Rank, SliceLevel } from "../../core/model/ranks.ts";
import type { Network, NetworkTopology } from "../kinds/network.ts";
import { labelSelector } from "../objects/selectors.ts";
import { LABEL_KEY, MOST_PODS, SIZE_RULE, wholeUpTo } from "./mark-values.ts";
import type { Subject } from "./membership.ts";

const HOSTNAME = "kubernetes.io/hostname";

export interface NetworkReading {
  readonly topology: Topology;
  readonly rank: Partial<Rank>;
  /** Names a hard limit that no node label stands for. */
  readonly warning: string | undefined;
}

/** Volcano's tiers are made of HyperNodes, which Berth does not read. It takes a tier for a node label. */
export function readNetwork(subject: Subject, network: Network): NetworkReading {
  const { pod, lookup, fault } = subject;
  const tiers = (lookup.levels ?? []).filter((key) => key !== HOSTNAME).reverse();
  let warning: string | undefined;

  function levelOf(stated: NetworkTopology | undefined): Omit<SliceLevel, "size"> | undefined {
    if (!stated) return undefined;
    const { mode, highestTierAllowed: tier, highestTierName: name } = stated;
    const soft = mode === "soft";
    if (mode && !soft && mode !== "hard")
      fault(`networkTopology.mode is ${JSON.stringify(mode)}, but must be hard or soft.`);
    if (name && tier !== undefined)
      fault("networkTopology has both highestTierName and highestTierAllowed, but may have only one.");
    if (name && !LABEL_KEY.test(name))
      fault(
        `networkTopology.highestTierName is ${JSON.stringify(name)}, but must be the key of a node label.`,
      );
    const key = name || tiers[Math.max(1, tier ?? (soft ? 1 : Infinity)) - 1];
    if (!key && !soft && tier !== undefined)
      warning = `Berth's topologyLevels have no tier ${tier}, so networkTopology allows the whole cluster.`;
    return key ? { key, ...(soft && { soft }) } : undefined;
  }

  function slicesOf(
    source: string,
    stated: number | undefined,
    topology: NetworkTopology | undefined,
  ): SliceLevel[] {
    const level = levelOf(topology);
    const size = wholeUpTo(MOST_PODS)(`${stated}`);
    if (level && !size) fault(`${source} is ${stated ?? "not set"}, but must be ${SIZE_RULE}.`);
    return level && size ? [{ ...level, size }] : [];
  }

  function rankOf({ partitionPolicy, subGroupPolicy = [] }: Network): Partial<Rank> {
    if (partitionPolicy)
      return {
        slices: slicesOf(
          "partitionPolicy.partitionSize",
          partitionPolicy.partitionSize,
          partitionPolicy.networkTopology,
        ),
      };
    const labels = pod.metadata.labels ?? {};
    for (const [i, policy] of subGroupPolicy.entries()) {
      const values = policy.matchLabelKeys?.map((key) => labelOf(labels, key)) ?? [];
      const named = values.every(Boolean);
      // A template lacks the labels that its controller numbers the subgroups with.
      if (values.length === 0 || !(named || pod.metadata.uid === "")) continue;
      if (policy.labelSelector && !matches(labelSelector(policy.labelSelector), labels)) continue;
      const slices = slicesOf(
        "subGroupPolicy.subGroupSize",
        policy.subGroupSize ?? 1,
        policy.networkTopology,
      );
      const slice = named ? values.join("/") : undefined;
      return slices.length > 0 ? { slices, slice, sequence: `subgroup ${policy.name ?? i}` } : {};
    }
    return {};
  }

  const level = levelOf(network.networkTopology);
  const rank = rankOf(network);
  return { topology: level?.soft ? { preferred: level.key } : { required: level?.key }, rank, warning };
}
