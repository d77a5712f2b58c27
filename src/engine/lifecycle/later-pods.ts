import type { DemandSpec } from "../../core/match/demand.ts";
import { Demand } from "../../core/match/demand.ts";
import { envelopeOf, widestFirst } from "../../core/match/envelope.ts";
import { isDevice, sumAmounts } from "../../core/model/amounts.ts";
import type { Pod, Role } from "../../core/model/specs.ts";
import { isPlaceholder, makeRole, placeholder } from "../../core/model/specs.ts";
import type { Candidate } from "../gates/gates.ts";
import type { Group } from "../group/group.ts";
import type { Terms } from "../group/terms.ts";
import { eachOf } from "../group/unmade.ts";
import { workloadsWhere } from "../group/workloads.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { Uses } from "../state/state.ts";
import type { Batch } from "./demands.ts";

// What a group asks for on behalf of pods that do not exist yet. Were it started without room for them, enough
// launchers and drivers would fill the cluster and wait for ever.

const MOST_PLACEHOLDERS = 1000;

type Parts = Uses<"planner" | "timeline" | "settings">;

/**
 * The ways in which a group that has not started can ask for room, of which the first is the best. A batch with no
 * members asks only for a reservation, in which the group's first pods then start.
 */
export function openingsOf(
  state: Parts,
  { group, places, unmade }: Candidate,
  first: Batch | undefined,
): Batch[] {
  const members = first?.members ?? [];
  if (unmade.length === 0) return first ? [first] : [];
  const dormant = workloadsWhere(group, ({ autostart }) => autostart).length > 0;
  const share = (role: Role): number => state.timeline.graph.share(role);
  const batchOf = (pods: readonly OwnPod[]): Batch => {
    const real = new Set(pods.filter((pod) => !isPlaceholder(pod)));
    return dormant || real.size < members.length
      ? { members: [], unmade: pods.map(asPlaceholder), need: "missing" }
      : { members, unmade: pods.filter(isPlaceholder), need: "missing" };
  };

  const spanOf = new Map(
    places.flatMap(({ members, stages }) => members.map((member) => [member, stages] as const)),
  );
  const pods = [
    ...members.map((member) => ({ pod: member.pod, stages: spanOf.get(member) })),
    ...eachOf(unmade),
  ];
  const begins = new Set(pods.map(({ stages }) => stages?.[0] ?? 0));
  const stages = Array.from(begins, (stage) =>
    pods.flatMap(({ pod, stages: [from, to] = [0, Infinity] }) => (from <= stage && stage <= to ? pod : [])),
  );
  return [envelopeOf(stages, share), ...(stages.length > 1 ? widestFirst(stages, share) : [])].map(batchOf);
}

/**
 * Picks among the specs of a group's openings. Stages that cannot have room side by side must share nodes, and then
 * the room of the widest has to do for all. One that can never fit is asked for, so that the group is told so.
 */
export function bestOpening(
  { planner }: Parts,
  [envelope, ...stages]: readonly DemandSpec[],
): DemandSpec | undefined {
  const isHopeless = (spec: DemandSpec): boolean => planner.hopeless(new Demand(spec)) !== undefined;
  if (!envelope || stages.length === 0 || !isHopeless(envelope)) return envelope;
  return stages.find(isHopeless) ?? stages[0];
}

/** An autoscaler that sees only pods can add no nodes for the later ones until the first have started and made them. */
export function needsPodsToGrow({ settings: { autoscaling }, planner }: Parts, spec: DemandSpec): boolean {
  if (!autoscaling || autoscaling.wholeGangs || !spec.pods.some(isPlaceholder)) return false;
  return planner.hopeless(new Demand(spec)) !== undefined;
}

function asPlaceholder(pod: OwnPod): OwnPod {
  return isPlaceholder(pod) ? pod : { ...pod, uid: "", volumes: pod.volumes && { ...pod.volumes, open: [] } };
}

/** Adds placeholders for what `minResources` asks beyond the pods that are known. */
export function withMinResources(spec: DemandSpec, { namespace }: Group, terms: Terms): DemandSpec {
  const { minResources, shared, hold } = terms;
  const [first] = spec.pods;
  if (!minResources || shared || hold !== undefined || !first) return spec;
  const have = sumAmounts(spec.pods.map(({ role }) => role.requests));
  const rest = Object.entries(minResources)
    .map(([name, amount]) => [name, amount - (have[name] ?? 0)] as const)
    .filter(([name, amount]) => amount > 0 && name !== "pods" && !name.startsWith("berth.dev/"));
  const measure = rest.find(([name]) => name === "cpu") ?? rest[0];
  if (!measure) return spec;
  // The pods to come are unknown. One for each device, or else pods as large as the first, is the best guess.
  const devices = rest.filter(([name]) => isDevice(name));
  const [name, amount] = measure;
  const guess =
    devices.length > 0
      ? Math.min(...devices.map(([, count]) => count))
      : amount / (first.role.requests[name] || amount);
  const count = Math.min(MOST_PLACEHOLDERS, Math.ceil(guess));
  const requests = Object.fromEntries(rest.map(([key, total]) => [key, Math.ceil(total / count)]));
  const tolerations = [...(first.role.nodeRules.tolerations ?? []), ...devices.map(([key]) => ({ key }))];
  const role = makeRole({ requests: { ...requests, pods: 1 }, perpetual: false, nodeRules: { tolerations } });
  return { ...spec, pods: [...spec.pods, ...new Array<Pod>(count).fill(placeholder(namespace, {}, role))] };
}
