import { afterEach, expect, test } from "vitest";
import type { CapacityReport, FitList, Hold, HoldList } from "../../src/api/capacity-schemas.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { runtime, SWEEP, SWEEP_KIND, TRAIN_JOB } from "../../src/kube/manifests/kinds.fixture.ts";
import { install } from "../support/crd.ts";
import { GPU, gang, job, pod, type Shape } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite({});

const holds = async () => (await site.berth.get<HoldList>("/v1/holds")).holds;
const claiming = ({ id }: Hold) => ({ "berth.dev/hold": id });

afterEach(async () => {
  for (const { id } of await holds()) await fetch(`${site.berth.url}/v1/holds/${id}`, { method: "DELETE" });
});

async function berth<T>(...args: string[]): Promise<T> {
  const { code, output } = await site.berth.ask(...args, "--json", "--namespace=default");
  expect(code, output).toBe(0);
  return JSON.parse(output);
}

/** Adds nodes of 8 GPUs, and waits until Berth has them and nothing else. */
async function addNodes(count: number): Promise<void> {
  await site.addNodes(count);
  await waitFor("the nodes to be free", () => site.berth.get<CapacityReport>("/v1/capacity"), {
    until: ({ resources }) => resources[GPU]?.free === `${8 * count}` && resources[GPU].used === "0",
  });
}

test("of three shapes for 16 GPUs, the first that fits is held, outlasts a restart, and starts past the line", async () => {
  await addNodes(4);
  // 5, 5, 5 and 3 GPUs stay free.
  for (const [i, gpus] of [3, 3, 3, 5].entries()) {
    await site.create(
      pod(`busy-${i}`, { gpus, spec: { nodeName: `node-${i + 1}`, activeDeadlineSeconds: 3600 } }),
    );
  }
  await waitFor("Berth to see them", () => site.berth.get<CapacityReport>("/v1/capacity"), {
    until: ({ resources }) => resources[GPU]!.free === "18",
  });

  const shapes = [`2x${GPU}=8,memory=160Gi`, `8x${GPU}=2,memory=40Gi`, `16x${GPU}=1,memory=20Gi`];
  expect((await berth<FitList>("capacity", ...shapes)).shapes).toMatchObject([
    { fits: "later", estimatedStart: expect.any(String), most: 0 },
    { fits: "later", message: expect.stringContaining("there is room for 7 now"), most: 7 },
    { fits: "now", most: 18 },
  ]);
  const hold = await berth<Hold>("hold", ...shapes);
  expect(hold).toMatchObject({ shape: shapes[2], remaining: { [GPU]: "16", memory: "320Gi" } });

  await site.create(...gang("rival", 4, { gpus: 1 }));
  await site.berth.group("rival", { state: "queued", reason: "Resources" });
  await site.berth.restart();
  expect(await holds()).toEqual([hold]);

  await site.create(job("train", 16, { gpus: 1, annotations: claiming(hold) }));
  await site.running("train", 16);
  await site.berth.recalls("train", /Claimed hold/);
  expect(await site.nodesOf("rival")).toEqual([]);
  expect(await holds()).toEqual([]);
  expect(await (await fetch(`${site.berth.url}/metrics`)).text()).toMatch(
    /^berth_binding_seconds_count\{result="done"\} 16$/m,
  );
});

test("an answer and a hold include what admission adds, and a namespace that does not exist gets neither", async () => {
  await addNodes(1);
  await site.createForTest({
    apiVersion: "v1",
    kind: "LimitRange",
    metadata: { name: "defaults" },
    spec: { limits: [{ type: "Container", defaultRequest: { cpu: "16" } }] },
  });
  const ask = (path: string, namespace: string, more = {}) => {
    const shapes = [{ name: "four", roles: [{ count: 4, requests: { [GPU]: 1 } }] }];
    const body = JSON.stringify({ namespace, shapes, ...more });
    return fetch(site.berth.url + path, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    });
  };
  const query = async (namespace: string) =>
    (await (await ask("/v1/capacity/query", namespace, { most: true })).json()).shapes[0];
  await waitFor("the default to count", () => query("default"), { until: ({ most }) => most === 4 });
  expect(await (await ask("/v1/holds", "default", { ttl: "1m" })).json()).toMatchObject({
    remaining: { cpu: "64" },
  });

  const message = "Namespace defualt does not exist.";
  expect(await query("defualt")).toEqual({ name: "four", fits: "never", message });
  expect(await (await ask("/v1/holds", "defualt", { ttl: "1m" })).json()).toMatchObject({
    status: 404,
    detail: message,
  });
});

test("of many racing callers, only as many win as there is room for", async () => {
  await addNodes(3);
  const shapes = [{ name: "node", roles: [{ count: 2, requests: { [GPU]: 4 } }] }];
  const call = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ namespace: "default", shapes, ttl: "5m" }),
  };
  const replies = await Promise.all(
    Array.from({ length: 12 }, () => fetch(`${site.berth.url}/v1/holds`, call)),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([...Array(3).fill(201), ...Array(9).fill(409)]);
});

test("a claim on a hold that is gone queues like any other, and says so", async () => {
  await addNodes(1);
  const hold = await berth<Hold>("hold", `1x${GPU}=8`);
  await site.create(pod("late", { gpus: 1, annotations: { "berth.dev/hold": "h-gone" } }));
  await site.told("late", "Unschedulable", /^Hold h-gone does not exist/);
  await site.berth.ask("release", hold.id);
  await site.running("late", 1);
});

test("a Spark driver starts only with room for its executors, so drivers cannot fill the cluster", async () => {
  await addNodes(1);
  const createPodGroup = await install(site, "scheduling.x-k8s.io/v1alpha1", "PodGroup");
  const member = (app: string): Shape => ({
    labels: { "scheduling.x-k8s.io/pod-group": app },
    spec: { containers: [{ name: "main", image: "spark", resources: { requests: { cpu: "16" } } }] },
  });
  for (const app of ["first", "second"]) {
    await createPodGroup({ name: app }, { minMember: 1, minResources: { cpu: 48 } });
    await site.create(pod(`${app}-driver`, member(app)));
    await site.berth.group(app, { state: app === "first" ? "running" : "queued" });
  }
  expect(await holds()).toMatchObject([{ automatic: true, remaining: { cpu: "32" } }]);

  await site.create(pod("first-executor-1", member("first")), pod("first-executor-2", member("first")));
  await site.running("first", 3);
  expect(await site.nodesOf("second")).toEqual([]);
  await site.finish("first");
  await site.running("second", 1);
});

test("a TrainJob's runtime is read from the cluster, if the file lacks it", async () => {
  await addNodes(1);
  const create = await install(site, "trainer.kubeflow.org/v1alpha1", "TrainingRuntime");
  await create({ name: "torch" }, runtime().spec);
  const { write } = scratchFolder();
  const flagsFor = (name: string) => {
    const spec = { ...TRAIN_JOB.spec, runtimeRef: { name, kind: "TrainingRuntime" } };
    return [
      "-f",
      write(name, JSON.stringify({ ...TRAIN_JOB, spec })),
      `--kubeconfig=${site.plane.kubeconfig}`,
    ];
  };
  expect(await berth<Hold>("hold", ...flagsFor("torch"))).toMatchObject({ remaining: { cpu: "12" } });
  expect((await site.berth.ask("capacity", ...flagsFor("jax"))).output).toMatch(
    /takes its pods from TrainingRuntime jax\. Add that to the file, since .*not found/,
  );
});

test("berth serve tells the command line of a site's own kinds", async () => {
  await addNodes(1);
  const own = await site.startBerth({ config: { schedulerNames: ["other"], workloadKinds: [SWEEP_KIND] } });
  const file = scratchFolder().write("sweep.json", JSON.stringify(SWEEP));
  expect((await own.ask("capacity", "-f", file, "--namespace=default")).output).toMatch(/^w +now +- +32 /m);
});
