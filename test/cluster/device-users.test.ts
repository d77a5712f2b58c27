import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { checkAll, setupOf } from "../../src/cli/commands/doctor-run.ts";
import { parseConfig } from "../../src/config/config.ts";
import { needsOf } from "../../src/doctor/permissions.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { accountsOn, RBAC } from "../support/accounts.ts";
import { Berth } from "../support/berth.ts";
import {
  claimTemplate,
  DEVICE_API,
  deviceClass,
  fromTemplates,
  gpus,
  RESOURCE_CLAIMS,
  request,
  resourceSlice,
} from "../support/devices.ts";
import { GPU, job, pod } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// What operators and users see of devices, on a real control plane.

const site = useSite(undefined, [], { allDeviceFeatures: true });
const { account, grant } = accountsOn(() => site.plane);
const CLASS = "gpu.deviceclass.resource.k8s.io/devices";
const claims = async () => (await site.client.get(RESOURCE_CLAIMS)).items;

async function addGpuNode(count: number, classSpec?: object) {
  await site.addNodes(1, { gpus: 0 });
  const pair = claimTemplate("pair", { requests: [request({ count: 2 })] });
  for (const object of [deviceClass("gpu", classSpec), resourceSlice("node-1", gpus(count)), pair])
    await site.createForTest(object);
}

async function startWithOnlyItsRights(): Promise<Berth> {
  const token = await account("berth");
  await grant("berth", "ClusterRole", { verbs: ["get"] });
  const rules = needsOf(setupOf(parseConfig(""))).map(({ verb, group, resource }) => ({
    verbs: [verb],
    apiGroups: [group],
    resources: [resource],
  }));
  await site.client.patch(`${RBAC}/clusterroles/berth`, { rules });
  const admin = parse(await readFile(site.plane.kubeconfig, "utf8"));
  const kubeconfig = scratchFolder().write(
    "kubeconfig",
    stringify({ ...admin, users: [{ name: "admin", user: { token } }] }),
  );
  const berth = await Berth.start({ kubeconfig });
  onTestFinished(() => berth.stop());
  return berth;
}

test("with the rights that the chart gives it, Berth answers for a Job's claims, holds them and allocates them", async () => {
  await addGpuNode(5, { extendedResourceName: GPU });
  const berth = await startWithOnlyItsRights();
  const train = (annotations?) => job("train", 2, { spec: fromTemplates("pair"), annotations });
  const flags = ["-n", "default", "-f", scratchFolder().write("job.yaml", stringify(train())), "--json"];
  const ask = async (command) => JSON.parse((await berth.ask(command, ...flags)).output);
  expect((await ask("capacity")).shapes).toEqual([{ name: "train", fits: "now", most: 2 }]);
  const hold = await ask("hold");
  expect(hold.remaining).toMatchObject({ [GPU]: "4" });

  await site.create(
    pod("plain", { gpus: 1 }),
    pod("late", { gpus: 2 }),
    train({ "berth.dev/hold": hold.id }),
  );
  await Promise.all([site.running("train", 2), site.running("plain", 1), site.told("late", "Unschedulable")]);
  const { output } = await berth.ask("describe", "train", "-n", "default");
  expect(output.match(/node-1 +gpu.example.com\/node-1: gpu-\d, gpu-\d\n/g)).toHaveLength(2);
  expect(berth.process.output).not.toMatch(/"level":[45]0/);
});

test("a limit on a class holds, also once the class has got an extended name", async () => {
  await addGpuNode(8);
  await site.create(pod("a", { spec: fromTemplates("pair") }));
  const config = { tenants: [{ name: "t", namespaces: ["default"], limit: { [CLASS]: 3 } }] };
  const berth = await site.startBerth({ config });
  await site.running("a", 1);
  await site.create(pod("b", { spec: fromTemplates("pair") }));
  await site.told("b", "OverQuota", /gpu.deviceclass/);
  await site.client.patch(`${DEVICE_API}/deviceclasses/gpu`, { spec: { extendedResourceName: GPU } });
  await site.told("b", "OverQuota", /nvidia.com\/gpu/);
  expect((await berth.get("/v1/tenants")).tenants).toMatchObject([
    { limit: { [GPU]: "3" }, inUse: { [GPU]: "2" } },
  ]);
  expect(berth.process.output).not.toContain("which no node or pool has");
});

test("a shadow plans claims and writes none, and follows what kube-scheduler allocates", async () => {
  await addGpuNode(4);
  const [shadow, kubeScheduler] = await Promise.all([
    site.startBerth({ shadow: true }),
    site.plane.startKubeScheduler(),
  ]);
  onTestFinished(() => kubeScheduler.stop());
  await site.create(pod("ours", { spec: fromTemplates("pair") }));
  await shadow.group("ours", { state: "running" });
  await site.create(
    pod("theirs", { spec: { ...fromTemplates("pair"), schedulerName: "default-scheduler" } }),
  );
  await site.running("theirs", 1);
  const allocated = (await claims()).filter(
    ({ metadata, status }) => /^(ours|theirs)/.test(metadata.name) && status.allocation,
  );
  expect(allocated.map(({ status }) => status.reservedFor[0].name)).toEqual(["theirs"]);
  const real = allocated[0].status.allocation.devices.results.map(
    ({ device }) => `gpu.example.com/node-1/${device}`,
  );
  await waitFor(
    "the shadow to show the real devices",
    () => shadow.group("theirs", { state: "running", attempt: 1 }),
    {
      until: ({ members }) => `${members[0].devices?.map(({ id }) => id)}` === `${real}`,
    },
  );
  await shadow.group("ours", { state: "running", attempt: 1 });
});

test("berth doctor counts devices, and says which cannot be allocated", async () => {
  await addGpuNode(4);
  const pool = { name: "half", generation: 1, resourceSliceCount: 2 };
  await site.createForTest(resourceSlice("half", gpus(2), { pool }));
  const limit = { [CLASS]: 1, "fpga.deviceclass.resource.k8s.io/devices": 1 };
  const config = scratchFolder().write(
    "config.yaml",
    stringify({ tenants: [{ name: "t", namespaces: ["t"], limit }] }),
  );
  const berth = await site.startBerth();
  const checks = await checkAll({ kubeconfig: site.plane.kubeconfig, config, server: berth.url });
  expect(
    checks
      .filter(({ check, result }) => check === "devices" || result === "warning")
      .map(({ message }) => message),
  ).toEqual([
    "the limit of tenant t names fpga.deviceclass.resource.k8s.io/devices, which no node or pool has",
    "4 of 6 devices are in a DeviceClass and can be allocated",
    expect.stringMatching(/^in gpu.example.com\/half, devices cannot be allocated, as .* incomplete$/),
  ]);
});
