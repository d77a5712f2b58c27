import { Demand } from "../../src/core/match/demand.ts";
import { Planner } from "../../src/core/queue/planner.ts";
import { makeOwner } from "../../src/core/timeline/booking.ts";
import { Timeline } from "../../src/core/timeline/timeline.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { readMillis, toAmounts } from "../../src/kube/objects/quantity.ts";
import { nodeOf, roleOf } from "../../src/sim/job.ts";
import { NODE, NODES, POD } from "./arena.ts";

// Prints the microseconds a pod that one pass takes to place the backlog, in a process that has just started.

const [pods, size] = process.argv.slice(2).map(Number) as [number, number];
const { layout, policy, assumedMs } = DEFAULT_SETTINGS;
const timeline = new Timeline(layout);
const capacity = toAmounts(readMillis(NODE), "capacity");
for (let i = 0; i < NODES; i++) timeline.setNode(`node-${i}`, nodeOf(`node-${i}`, capacity));
const role = roleOf(toAmounts(readMillis(POD), "request"));
const gangs = Array.from({ length: pods / size }, (_, gang) =>
  Array.from({ length: size }, (_, i) => ({
    uid: `${gang}-${i}`,
    name: `${gang}-${i}`,
    namespace: "default",
    labels: {},
    role,
  })),
);

const began = performance.now();
const demands = gangs.map((members, sequence) => {
  const owner = makeOwner({ priority: 0, sequence, evictable: true, preemptible: false });
  const terms = { durationMs: assumedMs, assumed: true, unlimited: true, topology: {}, preempts: true };
  return new Demand({ owner, pods: members, ...terms });
});
for (const _ of new Planner(timeline, policy).plan(demands, 0));
const elapsedMs = performance.now() - began;

if (demands.some(({ verdict }) => verdict?.type !== "start")) throw new Error("not every gang was placed");
console.log((1000 * elapsedMs) / pods);
