import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import type { ClusterEvent } from "../../src/engine/ports/cluster.ts";
import { KubeCluster } from "../../src/kube/cluster.ts";
import type { TranslatedClaim } from "../../src/kube/devices/claim.ts";
import { ClaimReleaser } from "../../src/kube/devices/release.ts";
import type { KubePod } from "../../src/kube/objects/wire.ts";
import { accountsOn } from "../support/accounts.ts";
import { Berth } from "../support/berth.ts";
import { BindingWebhook } from "../support/binding-webhook.ts";
import { useDeviceSite } from "../support/device-site.ts";
import {
  claimTemplate,
  DRIVER,
  deviceClass,
  fromTemplates,
  gpus,
  resourceClaim,
  sharing,
} from "../support/devices.ts";
import { GPU, gang, job, pod } from "../support/manifests.ts";
import { PODS } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const { site, claims, devicesOf, addNodes, allocateAsRival } = useDeviceSite();

const OWN = { spec: fromTemplates("gpu") };
const ALLOCATIONS = {
  apiGroups: ["resource.k8s.io"],
  apiVersions: ["v1"],
  operations: ["UPDATE"],
  resources: ["resourceclaims/status"],
};

/** The webhook sees bindings and allocations, each by its object's name. */
async function start(...nodes: number[]) {
  const [berth, webhook] = await Promise.all([site.startBerth(), BindingWebhook.install(site, ALLOCATIONS)]);
  await site.create(deviceClass("gpu", { extendedResourceName: GPU }), claimTemplate("gpu"));
  await addNodes(...nodes.map((count) => gpus(count)));
  return { berth, webhook };
}

const allocated = (count: number, name?: string) =>
  waitFor(`${count} devices to be allocated`, () => devicesOf(name), {
    until: ({ length }) => length === count,
  });

describe("a gang that cannot start after all", () => {
  test("binds no pod while one claim cannot be written, and gives the other devices back", async () => {
    const { berth, webhook } = await start(1, 1);
    webhook.holds = (name) => name.startsWith("pair-1-gpu");
    await site.create(...gang("pair", 2, OWN));
    await Promise.all([webhook.holding(1), allocated(1)]);

    webhook.denies = (name) => name.startsWith("pair-1-gpu");
    webhook.refuse();
    await berth.recalls("pair", /denied the request/);
    await allocated(0);
    expect(await site.nodesOf("pair")).toEqual([]);

    webhook.denies = () => false;
    await site.running("pair", 2, 60_000);
    expect(await devicesOf()).toEqual(["node-1/gpu-0", "node-2/gpu-0"]);
  });

  test("is taken off a shared claim, and loses the claims that were made for its plain resources", async () => {
    const { webhook } = await start(4);
    webhook.holds = (name) => /^trio-\d$/.test(name);
    await site.create(resourceClaim("common"), ...gang("trio", 3, { gpus: 1, spec: sharing("common") }));
    await webhook.holding(3);
    expect(await devicesOf()).toHaveLength(4);

    await site.client.patch("/api/v1/nodes/node-1", { spec: { unschedulable: true } });
    webhook.refuse();
    const named = async () =>
      (await site.pods("trio")).filter(({ status }) => status!.extendedResourceClaimStatus);
    await waitFor("the pods to name no claim", named, { until: ({ length }) => length === 0 });
    expect((await claims()).map(({ metadata, status }) => [metadata!.name, status])).toEqual([
      ["common", {}],
    ]);

    await site.client.patch("/api/v1/nodes/node-1", { spec: { unschedulable: false } });
    await site.running("trio", 3, 60_000);
    expect(new Set(await devicesOf()).size).toBe(4);
  });
});

test("a fence stops an allocation that is on its way, and one that is sent again", async () => {
  const webhook = await BindingWebhook.install(site, ALLOCATIONS);
  await site.create(deviceClass(), resourceClaim("common"), pod("one", { spec: sharing("common") }));
  await addNodes(gpus(1));
  const events: ClusterEvent[] = [];
  const watching = new AbortController();
  onTestFinished(() => watching.abort());
  const cluster = new KubeCluster(site.client, ["berth"], pino({ level: "silent" }));
  await cluster.watch((event) => events.push(event), watching.signal);
  const { pod: one, version } = events.find((event) => event.type === "pod")!;
  const { claim } = events.find((event) => event.type === "resourceClaim")!;
  const devices = [{ id: `${DRIVER}/node-1/gpu-0`, request: "gpu", class: "", part: 1 }];
  const write = { claim: claim as TranslatedClaim, allocation: { claim: "common", devices }, pods: [one] };
  const allocate = () => cluster.allocate(one, version, "node-1", [write]);

  webhook.holds = (name) => name === "common";
  const late = allocate();
  await webhook.holding(1);
  expect(await cluster.fence(one)).toEqual({ result: "done" });
  webhook.release();
  const conflict = { result: "unknown", cause: expect.stringContaining("has been modified") };
  expect([await late, await allocate(), await devicesOf()]).toEqual([conflict, conflict, []]);
  expect(await cluster.fence(one, [], version)).toEqual({ result: "outdated" });
  expect(await cluster.fence({ ...one, name: "gone" }, [], version)).toEqual({ result: "outdated" });
});

test("a fence that wakes after its pod has been bound leaves the pod its devices", async () => {
  await site.create(deviceClass(), claimTemplate("gpu"), pod("one", OWN));
  await addNodes(gpus(1));
  const read = () => site.client.get<KubePod>(`${PODS}/one`);
  const fenced = await waitFor("its claim", read, { until: ({ status }) => !!status?.resourceClaimStatuses });
  await site.startBerth();
  await waitFor("its binding", read, { until: ({ spec }) => !!spec.nodeName });

  await expect(new ClaimReleaser(site.client).release(fenced, [])).rejects.toThrow("has been bound");
  expect(await devicesOf()).toEqual(["node-1/gpu-0"]);
});

describe("after kill -9 while a gang's claims are half written", () => {
  async function crash() {
    const { berth, webhook } = await start(1, 1);
    webhook.holds = (name) => name.startsWith("pair-1-gpu");
    await site.create(...gang("pair", 2, OWN));
    await Promise.all([webhook.holding(1), allocated(1)]);
    await berth.kill("SIGKILL");
    webhook.refuse();
    return berth;
  }

  test("a restart completes the gang with the devices that it had", async () => {
    const berth = await crash();
    const had = await devicesOf("pair-0");
    await berth.restart();
    await site.running("pair", 2);
    expect([await devicesOf("pair-0"), await devicesOf()]).toEqual([had, ["node-1/gpu-0", "node-2/gpu-0"]]);
  });

  test("a Berth that has lost its database too frees the devices of a pod that waits", async () => {
    await crash();
    await site.client.delete(`${PODS}/pair-1`);
    await site.startBerth();
    await allocated(0);
    await site.told("pair", "WaitingForPods");
  });
});

describe("when another scheduler allocates the same device", () => {
  test("before the binding, the gang yields and takes another", async () => {
    const { webhook } = await start(2);
    await site.create(resourceClaim("rival"));
    webhook.holds = (name) => name.startsWith("one-gpu");
    await site.create(pod("one", OWN));
    await webhook.holding(1);
    await allocateAsRival("rival", "node-1", "gpu-0");
    webhook.release();

    await site.running("one", 1, 60_000);
    expect(await devicesOf("one")).toEqual(["node-1/gpu-1"]);
    expect(JSON.stringify(await site.events("one"))).not.toContain("DeviceClash");
  });

  test("after the binding, Berth moves its own pod", async () => {
    const { berth } = await start(2, 1);
    await site.create(resourceClaim("rival"), job("pair", 2, OWN, { backoffLimit: 2 }));
    await site.running("pair", 2);
    const [contested] = await devicesOf("pair");
    await allocateAsRival("rival", ...(contested!.split("/") as [string, string]));
    await berth.recalls("pair", /must move, as another claim has device/);

    const read = async () => [...new Set(await devicesOf())];
    await waitFor("each claim to have a device of its own", read, {
      until: ({ length }) => length === 3,
      timeoutMs: 60_000,
    });
    await site.running("pair", 2);
    expect(await devicesOf("pair")).not.toContain(contested);
  });
});

test("a Berth that may not read claims gives out no device, says why, and starts other pods", async () => {
  const { account, grant } = accountsOn(() => site.plane);
  const token = await account("blind");
  const apiGroups = [
    "",
    "apps",
    "batch",
    "policy",
    "storage.k8s.io",
    "scheduling.k8s.io",
    "node.k8s.io",
    "events.k8s.io",
    "scheduling.volcano.sh",
    "scheduling.x-k8s.io",
  ];
  await grant("blind", "ClusterRole", { apiGroups, resources: ["*"], verbs: ["*"] });
  const subject = { kind: "ServiceAccount", name: "blind", namespace: "default" };
  const onDevices = (name: string, ...resources: string[]) =>
    grant(name, "ClusterRole", { apiGroups: ["resource.k8s.io"], resources, verbs: ["*"] }, subject);
  await onDevices("slices", "resourceslices", "deviceclasses");
  const kubeconfig = join(site.plane.dir, "blind.kubeconfig");
  const admin = await readFile(site.plane.kubeconfig, "utf8");
  await writeFile(kubeconfig, admin.replace(/(token"?: "?)[^"\s]+/, `$1${token}`));
  const berth = await Berth.start({ kubeconfig });
  onTestFinished(() => berth.stop());

  await site.create(deviceClass("gpu", { extendedResourceName: GPU }), claimTemplate("gpu"));
  await addNodes(gpus(2));
  await site.create(pod("claiming", OWN), pod("plain", { gpus: 1 }), pod("other"));
  await site.running("other", 1);
  await site.told("claiming", "Unsupported", /Berth has no right to read resourceclaims/);
  await site.told("plain", "Unschedulable");

  await onDevices("claims", "resourceclaims", "resourceclaims/status");
  await Promise.all([site.running("claiming", 1), site.running("plain", 1)]);
});
