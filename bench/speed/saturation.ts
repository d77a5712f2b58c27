import { join } from "node:path";
import { sum } from "../../src/core/base/collections.ts";
import { Demand } from "../../src/core/match/demand.ts";
import { Matcher } from "../../src/core/match/matcher.ts";
import { NODE_POLICIES } from "../../src/core/match/node-policy.ts";
import { type NodeSpec, placeholder, type Role } from "../../src/core/model/specs.ts";
import { makeOwner } from "../../src/core/timeline/booking.ts";
import { Timeline } from "../../src/core/timeline/timeline.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { Random } from "../../src/sim/random.ts";
import { JobList } from "../../src/sim/traces/job-list.ts";
import { readLines } from "../../src/sim/traces/lines.ts";
import { openbPodOf, readOpenbNodes } from "../../src/sim/traces/openb.ts";
import { Table } from "../../src/sim/traces/table.ts";

const [NODES, PODS] = ["openb_node_list_all_node.csv", "openb_pod_list_default.csv"];
const GPU = "nvidia.com/gpu";

const MATCHERS: Record<string, (timeline: Timeline, random: Random) => Matcher> = {
  "least waste": (timeline) => new Matcher(timeline, NODE_POLICIES.pack, true),
  "best fit": (timeline) => new Matcher(timeline, NODE_POLICIES.pack),
  random: (timeline, random) => new Matcher(timeline, { cost: () => random.next() }),
};

/** The share of openb's GPUs that is allocated once its pods have asked for them all. Each round has its own seed. */
export async function* saturation(rounds: number): AsyncGenerator<string> {
  const folder = process.env.BERTH_TRACES;
  if (!folder) {
    yield `skipped: set BERTH_TRACES to the folder that holds ${NODES} and ${PODS}`;
    return;
  }
  const tableOf = async (file: string): Promise<Table> => new Table(await readLines(join(folder, file)));
  const nodes = readOpenbNodes(await tableOf(NODES));
  const list = new JobList();
  for (const row of (await tableOf(PODS)).rows())
    list.add({ ...openbPodOf(row, true), submitAt: 0, runMs: 0 });
  const roles = list.on(nodes).jobs.flatMap(({ pods }) => pods);
  for (const [name, matcherOf] of Object.entries(MATCHERS)) {
    const shares = Array.from({ length: rounds }, (_, i) => 100 * saturate(nodes, roles, matcherOf, i + 1));
    const figures = [sum(shares, (share) => share) / rounds, Math.min(...shares), Math.max(...shares)];
    const [mean, least, most] = figures.map((figure) => figure.toFixed(1));
    yield `${name}: ${mean}% (${least} to ${most}) of GPUs allocated`;
  }
}

/** Pods come one at a time and never end. One that does not fit is dropped. */
function saturate(
  nodes: readonly NodeSpec[],
  roles: readonly Role[],
  matcherOf: (typeof MATCHERS)[string],
  seed: number,
): number {
  const timeline = new Timeline(DEFAULT_SETTINGS.layout);
  for (const node of nodes) timeline.setNode(node.name, node);
  const matcher = matcherOf(timeline, Random.keyed(seed, "nodes"));
  const arrivals = Random.keyed(seed, "pods");
  const capacity = timeline.graph.total(GPU);
  const terms = { durationMs: DEFAULT_SETTINGS.assumedMs, assumed: true, unlimited: true, preempts: false };
  let [requested, allocated] = [0, 0];
  for (let sequence = 0; requested < capacity; sequence++) {
    const role = arrivals.pick(roles);
    const gpus = role.requests[GPU] ?? 0;
    const owner = makeOwner({ priority: 0, sequence, evictable: false, preemptible: false });
    const demand = new Demand({ owner, pods: [placeholder("default", {}, role)], topology: {}, ...terms });
    const match = matcher.now(demand, 0, Infinity);
    requested += gpus;
    if (match.kind !== "fit") continue;
    for (const assignment of match.placement) timeline.book(demand.booking("allocation", assignment, 0));
    allocated += gpus;
  }
  return allocated / capacity;
}
