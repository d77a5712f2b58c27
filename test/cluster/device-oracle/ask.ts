import { pino } from "pino";
import { MINUTE } from "../../../src/core/base/duration.ts";
import type { Entry } from "../../../src/core/timeline/booking.ts";
import { pickDevices } from "../../../src/core/timeline/pick-devices.ts";
import { viewNow } from "../../../src/core/timeline/view.ts";
import type { KubeClient } from "../../../src/kube/client/client.ts";
import { watch } from "../../../src/kube/client/watch.ts";
import { allocationResult } from "../../../src/kube/devices/allocation-result.ts";
import type { KubeResourceClaim } from "../../../src/kube/devices/api.ts";
import type { KubePod } from "../../../src/kube/objects/wire.ts";
import type { ControlPlane } from "../../../src/sandbox/control-plane.ts";
import { addNode } from "../../../src/sandbox/stand-in-nodes.ts";
import { DEVICE_API, RESOURCE_CLAIMS, request, resourceClaim, sharing } from "../../support/devices.ts";
import { pod } from "../../support/manifests.ts";
import { PODS } from "../../support/site.ts";
import { waitFor } from "../../support/wait-for.ts";
import { demandOf, takeIn } from "../differential/ask-berth.ts";
import { SCHEDULER_NAME } from "../differential/world.ts";
import type { Pair } from "./generate.ts";
import type { Allocation } from "./judge.ts";
import { CLASSES } from "./vocabulary.ts";

/** An allocation for each of a pair's claims, or why there is none. */
export type Answer = Allocation[] | string;

const AT_ONCE = 16;

export async function create(client: KubeClient, pairs: readonly Pair[]): Promise<void> {
  const labels = { "resource.kubernetes.io/admin-access": "true" };
  await client.patch("/api/v1/namespaces/default", { metadata: { labels } });
  for (const some of CLASSES) await client.post(`${DEVICE_API}/deviceclasses`, some);
  const left = pairs.values();
  const work = async () => {
    for (const pair of left) await createPair(client, pair);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

async function createPair(client: KubeClient, { name, slices, rule, busy, claims }: Pair): Promise<void> {
  const onNode = {
    nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [name] }] }],
  };
  await addNode(client, { name, allocatable: { cpu: "1" } });
  for (const slice of slices) await client.post(`${DEVICE_API}/resourceslices`, slice);
  if (rule)
    await client.post("/apis/resource.k8s.io/v1alpha3/devicetaintrules", { metadata: { name }, spec: rule });
  if (busy.length > 0) {
    await client.post(
      RESOURCE_CLAIMS,
      resourceClaim(name, { requests: [request({ count: busy.length }, "r0")] }),
    );
    const allocation = { devices: { results: busy }, nodeSelector: onNode };
    await client.patch(`${RESOURCE_CLAIMS}/${name}/status`, { status: { allocation } });
  }
  for (const claim of claims) await client.post(RESOURCE_CLAIMS, claim);
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: onNode } };
  const spec = {
    schedulerName: SCHEDULER_NAME,
    affinity,
    ...sharing(...claims.map(({ metadata }) => metadata.name)),
  };
  await client.post(PODS, pod(name, { spec }));
}

/** What Berth would write, through its own watches, intake and matcher. */
export async function askBerth(client: KubeClient, pairs: readonly Pair[]): Promise<Answer[]> {
  const { state, asked, lookup } = await takeIn(client);
  const { timeline, planner, now } = state;
  const pods = new Map(asked.map((it) => [it.name, it]));
  return pairs.map(({ name, claims }) => {
    const pod = pods.get(name)!;
    if (pod.gate) return pod.gate.message;
    const node = timeline.graph.node(name);
    const [placed] =
      planner.matcher.placer.verify(demandOf(pod), viewNow(timeline, now, now), [{ pod, node }]) ?? [];
    if (!placed) return "it does not fit";
    const entry = { kind: "allocation", pod, node, start: now, end: Infinity } as Entry;
    const chosen = placed.devices ?? pickDevices(timeline, entry)!;
    return claims.map(({ metadata, spec }) => {
      const allocation = chosen.find(({ claim }) => claim === metadata.name) ?? { devices: [] };
      const result = allocationResult(spec, allocation, name, lookup);
      if (typeof result === "string") throw new Error(`${name}: ${result}`);
      return result;
    });
  });
}

/** What kube-scheduler does write. It starts only now, and so is known to have seen every object. */
export async function askKubeScheduler(plane: ControlPlane, pairs: readonly Pair[]): Promise<Answer[]> {
  const allocations = new Map<string, Allocation | undefined>();
  const refusals = new Map<string, string | undefined>();
  const follow = <T extends KubePod | KubeResourceClaim>(path: string, put: (object: T) => void) =>
    watch(plane.client, path, { put, remove() {} }, { log: pino({ level: "silent" }) });
  const watches = [
    follow<KubeResourceClaim>(RESOURCE_CLAIMS, ({ metadata, status }) =>
      allocations.set(metadata.name, status?.allocation),
    ),
    follow<KubePod>(PODS, ({ metadata, status }) =>
      refusals.set(metadata.name, status?.conditions?.find((it) => it.status === "False")?.message),
    ),
  ];
  const answerTo = ({ name, claims }: Pair): Answer | undefined => {
    const all = claims.flatMap(({ metadata }) => allocations.get(metadata.name) ?? []);
    return all.length === claims.length ? all : refusals.get(name);
  };
  const scheduler = await plane.startKubeScheduler({ schedulerName: SCHEDULER_NAME });
  let crash: Error | undefined;
  void plane.crashed.then((error) => {
    crash = error;
  });
  try {
    await waitFor("kube-scheduler's answers", () => pairs.filter((pair) => !answerTo(pair)).length, {
      until: (left) => left === 0 || crash,
      timeoutMs: 5 * MINUTE,
    });
    if (crash) throw crash;
    return pairs.map((pair) => answerTo(pair)!);
  } finally {
    for (const each of watches) each.stop();
    await scheduler.stop();
  }
}
