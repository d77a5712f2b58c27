import type { ClusterEvent } from "../../engine/ports/cluster.ts";
import type { World } from "../world.ts";

/** Prints each real change to the cluster, and all that Berth says of its groups, for someone who replays a failure. */
export function traceWorld({ cluster, scheduler }: World, print: (line: string) => void): void {
  void cluster.watch((event) => print(describe(event)), new AbortController().signal);
  scheduler.subscribe(({ groups, history }) => {
    for (const { groupId, event, message } of history) print(`group ${groupId} ${event}: ${message}`);
    for (const { id, name, state, wait, estimate } of groups) {
      const start = estimate?.reserved ? `, reserved for ${estimate.at}` : "";
      print(`group ${id} (${name}) is ${state}${wait ? `, ${wait.reason}: ${wait.message}` : ""}${start}`);
    }
  });
}

function describe(event: ClusterEvent): string {
  switch (event.type) {
    case "pod": {
      const { name, uid, phase, node, goneBy, trouble } = event.pod;
      const state = goneBy === undefined ? (trouble?.kind ?? phase) : "stopping";
      return `pod ${name} (${uid}) is ${state} on ${node ?? "no node"}`;
    }
    case "workload": {
      const { key, uid, outcome, suspended } = event.workload;
      return `${key} (${uid}) is ${outcome ?? (suspended ? "suspended" : "active")}`;
    }
    case "podGone":
    case "workloadGone":
      return `${event.uid} is gone`;
    default:
      return JSON.stringify(event);
  }
}
