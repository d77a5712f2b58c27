import type { DemandSpec } from "../../core/match/demand.ts";
import { Demand } from "../../core/match/demand.ts";
import { envelopeOf, peakOf, widestFirst } from "../../core/match/envelope.ts";
import type { Role } from "../../core/model/specs.ts";
import { isPlaceholder } from "../../core/model/specs.ts";
import type { Candidate } from "../gates/gates.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { eachOf } from "../group/unmade.ts";
import { workloadsWhere } from "../group/workloads.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { State, Uses } from "../state/state.ts";
import type { Batch } from "./demands.ts";
import { specsOf } from "./demands.ts";
import { keptRoomOf } from "./kept-room.ts";
import { withMinResources } from "./min-resources.ts";

// What a group asks for on behalf of pods that do not exist yet. Were it started without room for them, enough
// launchers and drivers would fill the cluster and wait for ever.

/** The one demand with which a gang begins, which is for its later pods too. */
export function openingOf(
  state: State,
  candidate: Candidate,
  first: Batch | undefined,
): ReturnType<typeof specsOf> {
  const { group, terms, unmade } = candidate;
  const alone = (): ReturnType<typeof specsOf> => specsOf(state, candidate, first ? [first] : []);
  if (keptRoomOf(state, group) || (unmade.length === 0 && !terms.minResources)) return alone();

  const members = first?.members ?? [];
  const stages = stagesOf(candidate, members);
  const share = (role: Role): number => state.timeline.graph.share(role);
  const ask = (pods: readonly OwnPod[]): ReturnType<typeof specsOf> =>
    specsOf(state, candidate, [batchOf(group, members, pods)]);
  const {
    specs: [sideBySide],
    noPool,
  } = ask(envelopeOf(stages, share));
  if (!sideBySide) return { specs: [], noPool };

  let spec = sideBySide;
  if (stages.length > 1 && isOutOfReach(state, spec)) {
    state.line.makeshift.add(group);
    // Stages that cannot have room side by side must share nodes, and at worst the room of the widest has to do
    // for all. One that is itself out of reach is asked for, so that the group is told so.
    const each = widestFirst(stages, share).flatMap((pods) => ask(pods).specs);
    const stretched = ask(envelopeOf(stages, share, true)).specs.find((some) => !isOutOfReach(state, some));
    spec = {
      ...(stretched ?? each.find((some) => isOutOfReach(state, some)) ?? each[0] ?? spec),
      peak: peakOf(stages),
    };
  }
  spec = withMinResources(spec, group, terms);
  if (!first || !needsPodsToGrow(state, spec)) return { specs: [spec], noPool };
  state.line.makeshift.add(group);
  return alone();
}

/** The pods, real or not, that run in each stage. */
function stagesOf({ places, unmade }: Candidate, members: readonly Member[]): OwnPod[][] {
  const spans = new Map(places.flatMap((set) => set.members.map((member) => [member, set.stages] as const)));
  const pods = [
    ...members.map((member) => ({ pod: member.pod, stages: spans.get(member) })),
    ...eachOf(unmade),
  ];
  return Array.from(new Set(pods.map(({ stages }) => stages?.[0] ?? 0)), (stage) =>
    pods.flatMap(({ pod, stages: [from, to] = [0, Infinity] }) => (from <= stage && stage <= to ? pod : [])),
  );
}

/** A batch with no members asks only for room to be kept, in which the group's first pods then start. */
function batchOf(group: Group, members: readonly Member[], pods: readonly OwnPod[]): Batch {
  const dormant = workloadsWhere(group, ({ autostart }) => autostart).length > 0;
  return dormant || new Set(pods.filter((pod) => !isPlaceholder(pod))).size < members.length
    ? { members: [], unmade: pods.map(asPlaceholder), need: "missing" }
    : { members, unmade: pods.filter(isPlaceholder), need: "missing" };
}

/** It can never fit, or is past its tenant's limit by itself. */
function isOutOfReach({ planner, now }: Uses<"planner">, spec: DemandSpec): boolean {
  const demand = new Demand(spec);
  return planner.hopeless(demand) !== undefined || planner.matcher.quotas.excess(demand, now)?.final === true;
}

/** An autoscaler that sees only pods can add no nodes for the later ones until the first have started and made them. */
function needsPodsToGrow(
  { settings: { autoscaling }, planner }: Uses<"settings" | "planner">,
  spec: DemandSpec,
): boolean {
  if (!autoscaling || autoscaling.wholeGangs || !spec.pods.some(isPlaceholder)) return false;
  return planner.hopeless(new Demand(spec)) !== undefined;
}

function asPlaceholder(pod: OwnPod): OwnPod {
  return isPlaceholder(pod) && !pod.volumes
    ? pod
    : { ...pod, uid: "", volumes: pod.volumes && { ...pod.volumes, open: [] } };
}
