import type { V1PodTemplate } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import type { GroupDetail, ScaleUp } from "../../src/api/schemas.ts";
import type { ProvisioningRequest } from "../../src/kube/scale-up/request-objects.ts";
import type { Berth } from "../support/berth.ts";
import { install } from "../support/crd.ts";
import { GPU, gang, pod } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// No autoscaler runs here. The tests write what one would.
const site = useSite();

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
  const REQUESTS = "/apis/autoscaling.x-k8s.io/v1/namespaces/default/provisioningrequests";
  const TEMPLATES = "/api/v1/namespaces/default/podtemplates";
  const list = async <T>(path: string) => (await site.client.get<{ items: T[] }>(path)).items;
  await install(site, "autoscaling.x-k8s.io/v1", "ProvisioningRequest");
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
