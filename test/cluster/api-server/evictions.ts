import { Budgets } from "../../../src/core/preempt/budgets.ts";
import type { KubeClient } from "../../../src/kube/client/client.ts";
import { Random } from "../../../src/sim/random.ts";
import { readCluster } from "../../support/read-cluster.ts";

const ROUNDS = [
  ["p0", "p1", "p2"],
  ["p3", "p4", "p5"],
];
const SELECTORS = [
  undefined,
  {},
  { matchLabels: { app: "a" } },
  { matchLabels: { app: "b" } },
  { matchExpressions: [{ key: "app", operator: "Exists" }] },
  { matchExpressions: [{ key: "app", operator: "NotIn", values: ["a"] }] },
];
const BACKLOG = Object.fromEntries(
  Array.from({ length: 2001 }, (_, i) => [`gone-${i}`, "2030-01-01T00:00:00Z"]),
);

/**
 * Makes a namespace of pods and budgets for each seed, and evicts the pods in two rounds. Before the second, Berth
 * has seen the budgets change but not yet the first round's pods go.
 */
export async function compareEvictions(client: KubeClient, seeds: number) {
  const namespaces = await Promise.all(Array.from({ length: seeds }, (_, i) => populate(client, i + 1)));
  const { events } = await readCluster(client);
  const pods = new Map(events.flatMap(({ pod }) => (pod ? [[`${pod.namespace}/${pod.name}`, pod]] : [])));
  const budgets = new Budgets();
  const results = [];
  for (const names of ROUNDS) {
    for (const { type, namespace, name, budget } of (await readCluster(client)).events)
      if (type === "budget") budgets.set(namespace, name, budget);
    const round = namespaces.map(async (namespace) => {
      const victims = names.map((name) => pods.get(`${namespace}/${name}`));
      const owners = victims.map((pod) => ({ bookings: new Set([{ kind: "allocation", pod }]) }));
      const taken = budgets.afford(owners.map((owner) => [owner]));
      for (const [i, { name, uid, unhealthy }] of victims.entries()) {
        const answer = await evict(client, namespace, name);
        if (answer === "evicted") budgets.pending.set(uid, victims[i]);
        results.push({ namespace, name, unhealthy, answer, foretold: taken.includes(owners[i]) });
      }
    });
    await Promise.all(round);
  }
  return results;
}

function evict(client: KubeClient, namespace: string, name: string) {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
  return client.post(`/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction).then(
    () => "evicted",
    ({ status }) => status,
  );
}

async function populate(client: KubeClient, seed: number): Promise<string> {
  const random = new Random(seed);
  const namespace = `budgets-${seed}`;
  const create = async (path: string, name: string, object: object, status: object) => {
    await client.post(path, { ...object, metadata: { name, ...object.metadata } });
    await client.patch(`${path}/${name}/status`, { status });
  };
  await client.post("/api/v1/namespaces", { metadata: { name: namespace } });
  for (const name of ROUNDS.flat()) {
    const labels = random.pick([{ app: "a" }, { app: "a" }, { app: "b" }, {}]);
    const spec = { nodeName: "node", containers: [{ name: "main", image: "busybox" }] };
    const ready = random.pick(["True", "True", "True", "False", "Unknown", undefined]);
    const status = {
      phase: random.pick(["Running", "Running", "Running", "Running", "Pending", "Unknown"]),
      conditions: ready && [{ type: "Ready", status: ready }],
    };
    await create(`/api/v1/namespaces/${namespace}/pods`, name, { metadata: { labels }, spec }, status);
  }
  for (const name of random.chance(0.35) ? ["one", "two"] : ["one"]) {
    const spec = {
      minAvailable: 1,
      selector: random.pick(SELECTORS),
      unhealthyPodEvictionPolicy: random.pick([undefined, "IfHealthyBudget", "AlwaysAllow"]),
    };
    const status = {
      observedGeneration: random.chance(0.15) ? 0 : 1,
      disruptionsAllowed: random.int(0, 4),
      currentHealthy: random.int(0, 3),
      desiredHealthy: random.int(0, 3),
      expectedPods: 6,
      disruptedPods: random.chance(0.15) ? BACKLOG : undefined,
    };
    await create(`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`, name, { spec }, status);
  }
  return namespace;
}
