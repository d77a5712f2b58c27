import type { V1PodTemplate } from "@kubernetes/client-node";
import { beforeAll, expect, test } from "vitest";
import type { GroupDetail, ScaleUp } from "../../src/api/schemas.ts";
import type { ProvisioningRequest } from "../../src/kube/scale-up/request-objects.ts";
import type { Berth } from "../support/berth.ts";
import { install } from "../support/crd.ts";
import { GPU, gang, job, pod } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// No autoscaler runs here. The tests write what one would.
const site = useSite();
const REQUESTS = "/apis/autoscaling.x-k8s.io/v1/namespaces/default/provisioningrequests";
const TEMPLATES = "/api/v1/namespaces/default/podtemplates";
const list = async <T>(path: string) => (await site.client.get<{ items: T[] }>(path)).items;

beforeAll(async () => {
  await install(site, "autoscaling.x-k8s.io/v1", "ProvisioningRequest");
  await install(site, "scheduling.volcano.sh/v1beta1", "PodGroup");
});

async function scaleUp(berth: Berth, name: string, state: ScaleUp["state"]): Promise<ScaleUp> {
  const read = async () => (await berth.get<GroupDetail>(`/v1/groups/default/${name}`)).scaleUp;
  return waitFor(`the scale-up of ${name} to be ${state}`, read, { until: (it) => it?.state === state });
}

function say(component: string, involvedObject: object, reason: string, message: string) {
  const event = { source: { component }, involvedObject, reason, message };
  return site.create({ apiVersion: "v1", kind: "Event", metadata: { generateName: "said-" }, ...event });
}

test("a group's scale-up follows the autoscalers' events, in the API, the CLI and its pods' events", async () => {
  const berth = await site.startBerth();
  const about = async (...pods: ReturnType<typeof gang>) => {
    const { name, namespace, uid } = (await site.create(...pods)).metadata!;
    return { kind: "Pod", name, namespace, uid };
  };
  const [train, serve] = [await about(...gang("train", 2, { gpus: 8 })), await about(pod("serve"))];
  await site.create(pod("half", { group: "half", size: 2 }));
  await scaleUp(berth, "half", "not-needed");
  await scaleUp(berth, "train", "wanted");

  await say("karpenter", serve, "FailedScheduling", "Failed to schedule pod, no instance type");
  await say("cluster-autoscaler", train, "TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->2 (max: 4)}]");
  expect(await scaleUp(berth, "serve", "refused")).toMatchObject({ source: "karpenter" });
  expect(await scaleUp(berth, "train", "in-progress")).toMatchObject({ since: expect.any(String) });

  const status = { kind: "ConfigMap", namespace: "default", name: "cluster-autoscaler-status" };
  await say("cluster-autoscaler", status, "FailedToScaleUpGroup", "Scale-up failed for group gpu: sold out");
  await scaleUp(berth, "train", "failed");
  expect((await berth.ask("describe", "default/train")).output).toMatch(/^Scale-up: +failed .*sold out$/m);
  await waitFor("an event", async () =>
    (await site.events("train")).find((it) => it.reason === "ScaleUpFailed"),
  );

  await site.addNodes(2);
  await berth.group("train", { state: "running", scaleUp: null });
});

test("one ProvisioningRequest asks for the whole gang, outlasts a restart, and goes once the gang starts", async () => {
  const pools = [{ name: "matlab", type: "matlab", capacity: 4 }];
  const berth = await site.startBerth({ config: { pools, autoscaling: { provisioningRequests: {} } } });

  const limits = { [GPU]: "8", "berth.dev/matlab": "1" };
  const spec = { containers: [{ name: "main", image: "solver", resources: { limits } }] };
  await site.create(
    pod("solve-launcher", { group: "solve", size: 3 }),
    ...gang("solve", 2, { size: 3, spec }),
  );
  const request = await waitFor("a request", async () => (await list<ProvisioningRequest>(REQUESTS))[0]);
  expect(request.spec.podSets.map(({ count }) => count).sort()).toEqual([1, 2]);
  const workers = request.spec.podSets.find(({ count }) => count === 2)!.podTemplateRef.name;
  const { template } = await site.client.get<V1PodTemplate>(`${TEMPLATES}/${workers}`);
  expect(template!.spec!.containers[0]!.resources!.requests).toEqual({ [GPU]: "8" });
  // Not `Unschedulable`, which would ask for the nodes a second time.
  await site.told("solve", "Resources");

  await berth.restart();
  const provisioned = { type: "Provisioned", status: "True", lastTransitionTime: new Date().toISOString() };
  await site.client.patch(`${REQUESTS}/${request.metadata.name}`, { status: { conditions: [provisioned] } });
  expect(await scaleUp(berth, "solve", "in-progress")).toMatchObject({ source: "provisioning-request" });
  expect(await list(REQUESTS)).toMatchObject([{ metadata: { uid: request.metadata.uid } }]);

  await site.addNodes(2);
  await site.running("solve", 3);
  await waitFor("the request to go", async () => (await list(REQUESTS)).length === 0);
  expect(await list(TEMPLATES)).toEqual([]);
});

/** A driver of 1 core, whose PodGroup needs 100. */
async function createDriver(name: string) {
  const spec = { minMember: 1, minResources: { cpu: "100" } };
  await site.create({
    apiVersion: "scheduling.volcano.sh/v1beta1",
    kind: "PodGroup",
    metadata: { name },
    spec,
  });
  const containers = [{ name: "main", image: "driver", resources: { requests: { cpu: "1" } } }];
  await site.create(
    pod(name, { annotations: { "scheduling.k8s.io/group-name": name }, spec: { containers } }),
  );
}

function dormantJob(name: string) {
  const metadata = { name, annotations: { "berth.dev/autostart": "true" } };
  const shape = { gpus: 8, spec: { nodeSelector: { pool: "gpu" } } };
  return { ...job(name, 3, shape, { suspend: true }), metadata };
}

/** The pod sets of the request that this object owns. */
async function askedFor(kind: string, name: string) {
  const { spec } = await waitFor(`a request of ${name}`, async () =>
    (await list(REQUESTS)).find(
      ({
        metadata: {
          ownerReferences: [owner],
        },
      }) => owner.kind === kind && owner.name === name,
    ),
  );
  const read = async ({ count, podTemplateRef }) => {
    const { template } = await site.client.get(`${TEMPLATES}/${podTemplateRef.name}`);
    return { count, requests: template.spec.containers[0].resources.requests, spec: template.spec };
  };
  return Promise.all(spec.podSets.map(read));
}

test("a request covers the pods that do not exist yet", async () => {
  await site.addNodes(1);
  await site.startBerth({ config: { autoscaling: { provisioningRequests: {} } } });
  await createDriver("spark");
  await site.create(dormantJob("dormant"));

  expect(await askedFor("Pod", "spark")).toMatchObject([
    { count: 1, requests: { cpu: "1" } },
    { count: 99, requests: { cpu: "1" } },
  ]);
  const workers = await askedFor("Job", "dormant");
  expect(workers).toMatchObject([{ count: 3, requests: { [GPU]: "8" } }]);
  expect(workers[0].spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution).toEqual({
    nodeSelectorTerms: [{ matchExpressions: [{ key: "pool", operator: "In", values: ["gpu"] }] }],
  });
  expect([await site.nodesOf("spark"), await site.pods("dormant")]).toEqual([[], []]);

  await site.addNodes(3, { prefix: "new", labels: { pool: "gpu" } });
  await site.running("spark", 1);
  await site.running("dormant", 3);
  await waitFor("the requests to go", async () => (await list(REQUESTS)).length === 0);
});

test("an autoscaler that sees only pods is shown them", async () => {
  await site.addNodes(1);
  await site.startBerth({ config: { autoscaling: {} } });
  await createDriver("eager");
  await site.create(dormantJob("woken"));
  await site.running("eager", 1);
  await site.told("woken", "Unschedulable");
});
