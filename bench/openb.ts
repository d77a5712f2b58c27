// Schedules a production GPU cluster on a real control plane, and audits the result.
//
//   npm run build && npx tsx bench/openb.ts FOLDER
//
// FOLDER holds openb_node_list_all_node.csv and openb_pod_list_default.csv. All pods are there at once, and none ends.

import type { V1Node, V1Pod } from "@kubernetes/client-node";
import { type ControlPlane, startControlPlane } from "../src/sandbox/control-plane.ts";
import { addNode } from "../src/sandbox/stand-in-nodes.ts";
import { Berth } from "../test/support/berth.ts";
import { waitFor } from "../test/support/wait-for.ts";
import { audit, reasonOf } from "./openb/audit.ts";
import { readTrace } from "./openb/trace.ts";

const PODS = "/api/v1/namespaces/default/pods";
const WRITERS = 32;
const PATIENCE = { timeoutMs: 5 * 60_000, pollMs: 1000 };

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error("usage: npx tsx bench/openb.ts FOLDER");
  process.exit(2);
}
const trace = readTrace(folder);
const plane = await startControlPlane({ controllers: [] });
try {
  await inParallel(trace.nodes, (node) => addNode(plane.client, node));
  await inParallel(trace.pods, (pod) => plane.client.post(PODS, pod));
  const berth = await Berth.launch(plane);
  try {
    await settle(plane, berth);
    process.exitCode = (await report(plane, berth)) ? 0 : 1;
  } finally {
    await berth.stop();
  }
} finally {
  await plane.stop();
}

async function settle(plane: ControlPlane, berth: Berth): Promise<void> {
  const began = performance.now();
  const lap = (what: string) =>
    show(what, `${((performance.now() - began) / 1000).toFixed(1)} s after launch`);
  await berth.ready();
  lap("first plan committed");
  await waitFor("the bindings", async () => (await berth.groups("state=starting")).length === 0, PATIENCE);
  lap("bindings done");
  const allTold = async () =>
    (await list<V1Pod>(plane, `${PODS}?fieldSelector=spec.nodeName%3D`)).every(reasonOf);
  // If they never are, the audit names the pods.
  await waitFor("the reasons", allTold, PATIENCE).then(() => lap("reasons written"), console.error);
}

/** Whether the audit found nothing. */
async function report(plane: ControlPlane, berth: Berth): Promise<boolean> {
  const nodes = await list<V1Node>(plane, "/api/v1/nodes");
  const pods = await list<V1Pod>(plane, PODS);
  const queued = await berth.groups("state=queued");
  const reserved = new Set(queued.filter(({ estimateReserved }) => estimateReserved).map(({ name }) => name));
  const waiting = pods.filter(({ spec }) => !spec!.nodeName).length;

  show("nodes", nodes.length);
  show("pods", pods.length);
  show("  bound", pods.length - waiting);
  show("  waiting", waiting);
  for (const reason of new Set(queued.map((group) => group.reason)))
    show(`    ${reason}`, queued.filter((group) => group.reason === reason).length);
  show("reservations", reserved.size);

  const { overbooked, unexplained, overlooked } = audit(nodes, pods, reserved);
  const breaches = {
    "nodes overbooked": overbooked,
    "waiting with no reason": unexplained,
    "waiting though they fit": overlooked,
  };
  for (const [what, names] of Object.entries(breaches))
    show(what, [names.length, ...names.slice(0, 5)].join(" "));
  return Object.values(breaches).every((names) => names.length === 0);
}

function show(what: string, value: string | number): void {
  console.log(`${what.padEnd(26)}${value}`);
}

async function list<T>({ client }: ControlPlane, path: string): Promise<T[]> {
  return (await client.get<{ items: T[] }>(path)).items;
}

async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const remaining = items.values();
  const worker = async () => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(Array.from({ length: WRITERS }, worker));
}
