import { readFile } from "node:fs/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { checkAll } from "../../src/cli/commands/doctor-run.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { accountsOn } from "../support/accounts.ts";
import { Berth } from "../support/berth.ts";
import { ANY_FIELDS, install } from "../support/crd.ts";
import { job, pod } from "../support/manifests.ts";
import { PODS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite(undefined, ["statefulset-controller"]);

const SWEEP = {
  apiVersion: "example.com/v1",
  kind: "Sweep",
  plural: "sweeps",
  podSets: [{ template: "spec.trial", count: "spec.width" }],
  suspend: "spec.paused",
  phase: "status.stage",
  succeeded: ["Done"],
};

const templateOf = (shape) => job("", 1, { gpus: 8, group: undefined, ...shape }).spec.template;

/** Makes pods as the owner's controller would. */
async function makePods({ apiVersion, kind, metadata: { name, uid } }, count, shape = {}) {
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  for (let i = 0; i < count; i++) {
    const made = pod(`${name}-${i}`, { gpus: 8, ...shape });
    await site.create({ ...made, metadata: { ...made.metadata, ownerReferences } });
  }
}

describe("a StatefulSet that makes one pod after another starts only with room for all", () => {
  async function create(name, shape) {
    const template = templateOf({
      ...shape,
      labels: { app: name },
      spec: { restartPolicy: "Always", ...shape.spec },
    });
    await site.createForTest({
      apiVersion: "apps/v1",
      kind: "StatefulSet",
      metadata: { name },
      spec: { replicas: 3, selector: { matchLabels: { app: name } }, template },
    });
    await waitFor("its first pod", async () => (await site.pods(name)).length > 0);
  }

  /** Kueue gates each pod, and names its group only once the pod exists. */
  async function admit(name) {
    const metadata = {
      labels: { "kueue.x-k8s.io/pod-group-name": `statefulset-${name}` },
      annotations: { "kueue.x-k8s.io/pod-group-total-count": "3" },
    };
    for (const gated of (await site.pods(name)).filter(({ spec }) => spec.schedulingGates))
      for (const patch of [{ metadata }, { spec: { schedulingGates: null } }])
        await site.client.patch(`${PODS}/${gated.metadata.name}`, patch);
  }

  test.for([
    ["alone", "alone", { annotations: { "berth.dev/gang": "true" } }],
    ["kueued", "statefulset-kueued", { spec: { schedulingGates: [{ name: "kueue.x-k8s.io/admission" }] } }],
  ])("%s", async ([name, group, shape]) => {
    await site.addNodes(3);
    const berth = await site.startBerth();
    await site.create(job("first", 1, { gpus: 8 }));
    await site.running("first", 1);

    await create(name, shape);
    await admit(name);
    await berth.group(group, { state: "queued", reason: "Resources", size: 3, pods: 1 });
    expect(await site.nodesOf(name)).toEqual([]);

    await site.finish("first");
    await waitFor("all its pods", () => admit(name).then(() => site.nodesOf(name)), {
      until: (nodes) => nodes.length === 3,
    });
    await berth.group(group, { state: "running", attempt: 1, pods: 3 });
    await site.kubectl("scale", `statefulset/${name}`, "--replicas=0");
  });
});

test("a site's own kind waits without pods, is resumed in its room, and ends with its own verdict", async () => {
  const path = "/apis/example.com/v1/namespaces/default/sweeps/scan";
  const create = await install(site, SWEEP.apiVersion, SWEEP.kind);
  await site.addNodes(2);
  const berth = await site.startBerth({ config: { workloadKinds: [SWEEP] } });
  await site.create(job("first", 1, { gpus: 8 }));
  await site.running("first", 1);

  const metadata = { name: "scan", annotations: { "berth.dev/autostart": "true" } };
  const sweep = await create(metadata, { paused: true, width: 2, trial: templateOf({}) });
  await berth.group("scan", { state: "queued", reason: "Resources", size: 2, pods: 0 });
  await site.finish("first");
  await waitFor("it to be resumed", async () => !(await site.client.get(path)).spec.paused);
  await makePods(sweep, 2);
  await site.running("scan", 2);

  await site.client.patch(path, { status: { stage: "Done" } });
  await site.client.delete(`${PODS}?fieldSelector=status.phase%3DRunning`);
  await berth.group("scan", { state: "finished", reason: "Succeeded", attempt: 1 });
});

test("without the right to read a kind, Berth says so and goes by its pods' marks", async () => {
  const create = await install(site, "ray.io/v1", "RayCluster");
  const { account, grant } = accountsOn(() => site.plane);
  const token = await account("no-ray");
  const apiGroups = ["", "apps", "batch", "policy", "node.k8s.io", "storage.k8s.io"].concat([
    "scheduling.k8s.io",
    "scheduling.x-k8s.io",
    "scheduling.volcano.sh",
  ]);
  await grant("no-ray", "ClusterRole", { apiGroups, resources: ["*"], verbs: ["*"] });
  const admin = parse(await readFile(site.plane.kubeconfig, "utf8"));
  const limited = stringify({ ...admin, users: [{ name: "admin", user: { token } }] });
  const berth = await Berth.start({ kubeconfig: scratchFolder().write("kubeconfig", limited) });
  onTestFinished(() => berth.stop());
  await site.addNodes(2);

  const spec = { headGroupSpec: { template: templateOf({}) } };
  await makePods(await create({ name: "ray" }, spec), 2, { group: "marked", size: 2 });
  await berth.group("marked", { state: "running", size: 2 });
  expect(berth.process.output.match(/no right to read \/apis\/ray.io\/v1\/rayclusters/g)).toHaveLength(1);
});

test("berth doctor holds each of a site's kinds to what the cluster serves", async () => {
  const fields = (properties) => ({ type: "object", properties });
  const pools = { type: "array", items: fields({ trial: ANY_FIELDS, width: { type: "integer" } }) };
  const spec = fields({ pools, paused: { type: "boolean" } });
  for (const kind of ["Good", "Misspelt", "Renamed"])
    await install(site, "example.org/v1", kind, fields({ spec, status: ANY_FIELDS }));
  const podSets = [{ template: "spec.pools.0.trial", count: "spec.pools.0.width" }];
  const entry = (kind, more = {}) => ({
    ...{ ...SWEEP, apiVersion: "example.org/v1", kind, plural: `${kind.toLowerCase()}s`, podSets },
    ...more,
  });
  const workloadKinds = [
    entry("Good"),
    entry("Misspelt", { podSets: [{ ...podSets[0], count: "spec.pools.width" }], suspend: "spec.pause" }),
    entry("Renamed", { plural: "others" }),
    entry("Absent"),
  ];
  const config = scratchFolder().write("config.yaml", stringify({ workloadKinds }));
  const berth = await site.startBerth();

  const checks = await checkAll({ kubeconfig: site.plane.kubeconfig, server: berth.url, config });
  expect(
    checks.flatMap(({ check, result, message }) => (check === "kinds" ? `${result}: ${message}` : [])),
  ).toEqual([
    "ok: example.org/v1 Good can have the fields that workloadKinds names",
    "failed: example.org/v1 Misspelt has no field spec.pools.width or spec.pause",
    "failed: the cluster has Renamed as renameds, and not Renamed as others",
    "warning: the cluster does not serve example.org/v1 Absent",
  ]);
});
