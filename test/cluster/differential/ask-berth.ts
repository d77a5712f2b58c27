import { Demand } from "../../../src/core/match/demand.ts";
import { makeOwner } from "../../../src/core/timeline/booking.ts";
import { viewNow } from "../../../src/core/timeline/view.ts";
import { applyEvent } from "../../../src/engine/lifecycle/observe.ts";
import type { ClusterPod } from "../../../src/engine/ports/cluster.ts";
import { DEFAULT_SETTINGS } from "../../../src/engine/ports/settings.ts";
import { State } from "../../../src/engine/state/state.ts";
import type { KubeClient } from "../../../src/kube/client/client.ts";
import { readCluster } from "../../support/read-cluster.ts";
import { SCHEDULER_NAME } from "./world.ts";

export interface Answer {
  /** Those that pass when each is checked on its own. */
  readonly nodes: readonly string[];
  /** The one that the search would choose. */
  readonly choice: string | undefined;
}

/** The nodes that Berth finds for each pod, by name, through its own watches, intake and matcher. */
export async function askBerth(client: KubeClient): Promise<Map<string, Answer>> {
  const { state, asked } = await takeIn(client);
  return new Map(asked.map((pod) => [pod.name, answer(state, pod)]));
}

/** An engine's state with all of the cluster in it, but for the pods that are asked about. */
export async function takeIn(client: KubeClient) {
  const { events, lookup } = await readCluster(client, SCHEDULER_NAME);
  const state = new State(
    DEFAULT_SETTINGS,
    {
      groups: [],
      members: [],
      sightings: [],
      exclusions: [],
      usage: [],
      orders: [],
      lastId: 0,
      lastSequence: 0,
    },
    undefined,
    (error) => {
      throw error;
    },
  );
  state.now = Date.now();
  const asked: ClusterPod[] = [];
  for (const event of events) {
    if (event.type === "pod" && event.pod.marks) asked.push(event.pod);
    else applyEvent(state, event);
  }
  state.resourceClaims.settle(state.now);
  return { state, asked, lookup };
}

export function demandOf(pod: ClusterPod): Demand {
  return new Demand({
    owner: makeOwner({ priority: 0, sequence: 0, evictable: false, preemptible: false }),
    pods: [pod],
    durationMs: DEFAULT_SETTINGS.assumedMs,
    assumed: true,
    unlimited: true,
    topology: {},
    preempts: false,
  });
}

function answer({ timeline, planner: { matcher }, now }: State, pod: ClusterPod): Answer {
  if (pod.gate) return { nodes: [], choice: undefined };
  const demand = demandOf(pod);
  const view = viewNow(timeline, now, now);
  const nodes = timeline.graph.nodes.filter((node) => matcher.placer.verify(demand, view, [{ pod, node }]));
  const match = matcher.now(demand, now, now);
  return {
    nodes: nodes.map(({ name }) => name),
    choice: match.kind === "fit" ? match.placement[0]!.node.name : undefined,
  };
}
