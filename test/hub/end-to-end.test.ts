import type { V1Job } from "@kubernetes/client-node";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import type { ClusterDetail, ClusterList } from "../../src/hub/schemas.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import {
  cel,
  claimTemplate,
  DEVICE_API,
  deviceClass,
  fromTemplates,
  gpus,
  request,
  resourceSlice,
} from "../support/devices.ts";
import { GPU, job, type Shape } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { JOBS, useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { ADMIN, HubProcess } from "./hub-process.ts";
import { JoinedSite } from "./joined-site.ts";

const CHEAPEST = { algorithm: "constraint", minimize: "state.price" };

const postgres = usePostgres();
const [smallSite, largeSite] = [0, 1].map(() => useLastingSite(undefined, ["ttl-after-finished-controller"]));
const [small, large] = [new JoinedSite(smallSite!), new JoinedSite(largeSite!)];
let hub: HubProcess;

beforeEach(async () => {
  if (hub) return;
  hub = await HubProcess.start(`--database-url=${await postgres().createDatabase()}`, "--move-after=1s");
  await Promise.all([smallSite!.addNodes(1), largeSite!.addNodes(3)]);
  await Promise.all([
    small.join(hub, "small", await postgres().createDatabase(), { price: 1 }),
    large.join(hub, "large", await postgres().createDatabase(), { price: 2 }),
  ]);
  await waitFor("both to report", () => hub.must<ClusterList>(ADMIN, "GET clusters"), {
    until: ({ clusters }) => clusters.every(({ capacity }) => capacity?.[GPU]),
  }).catch((error) => Promise.reject(new Error(`${error.message}\n${small.agent.output}`)));
});
afterAll(() => Promise.all([small.stop(), large.stop(), hub?.kill()]));

/** It is cleaned up as soon as it ends, which leaves the least trace of its having run. */
function submit(name: string, pods: number, shape: Shape = { runFor: "0s" }, selection: object = CHEAPEST) {
  return hub.submit({
    manifest: job(name, pods, { gpus: 8, ...shape }, { ttlSecondsAfterFinished: 0 }),
    selection,
  });
}

function podsEver(name: string): { small: number; large: number } {
  const count = ({ pods }: JoinedSite) => [...pods.values()].filter((owner) => owner === name).length;
  return { small: count(small), large: count(large) };
}

function allCleanedUp() {
  const lists = () =>
    Promise.all([smallSite, largeSite].map((it) => it!.client.get<{ items: V1Job[] }>(JOBS)));
  return waitFor("every Job to be gone", lists, {
    until: (all) => all.every(({ items }) => items.length === 0),
  });
}

test("jobs go by fit, price and plan, and status and cancellation flow through", async () => {
  const [wide, long] = [await submit("wide", 2), await submit("long", 1, { limit: "1h" })];
  await hub.job(wide, { state: "succeeded", cluster: "large" });
  await hub.job(long, { state: "running", cluster: "small" });
  await waitFor("a report that shows it", () => hub.must<ClusterDetail>(ADMIN, "GET clusters/small"), {
    until: ({ unreported, capacity }) => unreported === 0 && capacity![GPU]!.free === 0,
  });

  const hurried = await submit(
    "hurried",
    1,
    { runFor: "0s", annotations: { "sandbox.berth.dev/exit-code": "1" } },
    { algorithm: "earliest" },
  );
  await hub.must(ADMIN, `DELETE jobs/${long.id}`);
  const [decision] = (await hub.job(hurried, { state: "failed" })).decisions;
  expect(decision!.verdicts).toMatchObject([
    { cluster: "large" },
    { cluster: "small", value: expect.closeTo(3600, -3) },
  ]);
  await hub.job(long, { state: "cancelled" });
  await allCleanedUp();
});

test("a name that is taken sends a job elsewhere, and an invalid one fails", async () => {
  await smallSite!.create(job("taken", 1, {}, { suspend: true }));
  const [taken, invalid] = [
    await submit("taken", 1),
    await hub.submit({ manifest: job("invalid", 1, {}, { backoffLimit: -1 }) }),
  ];
  const { decisions } = await hub.job(taken, { state: "succeeded", cluster: "large" });
  expect(decisions[1]!.verdicts[1]!.message).toBe(
    "it declined the job: batch/v1/Job default/taken already exists",
  );
  expect((await hub.job(invalid, { state: "failed" })).message).toMatch(/backoffLimit/);
  await smallSite!.client.delete(`${JOBS}/taken`, { propagationPolicy: "Background" });
});

test("each job runs exactly once, though the hub and an agent are killed at the worst moments", async () => {
  // The acceptance is committed, and both sides die before the agent hears so.
  const bothKilled = small.ambush("accepted", true, () => Promise.all([hub.kill(), small.agent.kill()]));
  const beside = await submit("beside", 3);
  const accepted = await submit("accepted", 1);
  await bothKilled;
  await hub.restart();

  // The Job is created, runs, and is cleaned up, while the hub still takes it to be only accepted.
  const agentKilled = small.ambush("queued", false, () => small.agent.kill());
  small.startAgent();
  await agentKilled;
  await waitFor("the Job to end", () => smallSite!.client.get<V1Job>(`${JOBS}/accepted`), {
    until: ({ metadata }) => metadata!.deletionTimestamp,
  });
  expect(await hub.job(accepted)).toMatchObject({ state: "accepted" });
  const offered = await submit("offered", 1);
  small.startAgent();

  for (const one of [beside, accepted, offered]) await hub.job(one, { state: "succeeded" });
  await allCleanedUp();
  expect(["beside", "accepted", "offered"].map(podsEver)).toEqual([
    { small: 0, large: 3 },
    { small: 1, large: 0 },
    { small: 1, large: 0 },
  ]);
});

test("a Job that is forced out while its agent is away fails, and is not run again", async () => {
  const forced = await submit("forced", 1, {});
  await hub.job(forced, { state: "running" });
  expect(await small.agent.kill("SIGTERM")).toMatchObject({ code: 0 });
  await smallSite!.client.patch(`${JOBS}/forced`, { metadata: { finalizers: [] } });
  await smallSite!.client.delete(`${JOBS}/forced`, { propagationPolicy: "Background" });
  small.startAgent();
  await hub.job(forced, { state: "failed", message: "It vanished from its cluster." });
  expect(podsEver("forced")).toEqual({ small: 1, large: 0 });
});

describe("a request that reaches the API server late", () => {
  const CREATE = /^POST \S+\/jobs$/;
  const remove = (name: string) =>
    smallSite!.client.delete(`${JOBS}/${name}`, { propagationPolicy: "Background" });

  /** With no agent to remove it, the Job's controller has every chance to run it. */
  async function landUnseen(name: string, deliver: () => Promise<number>) {
    await allCleanedUp();
    await small.agent.kill();
    expect(await deliver()).toBe(201);
    await waitFor("its controller to act", () => smallSite!.client.get<V1Job>(`${JOBS}/${name}`), {
      until: ({ status }) => status?.conditions?.length || status?.startTime,
    });
    small.startAgent();
    await allCleanedUp();
  }

  test("does not run a job that has run in another cluster since", async () => {
    const late = small.proxy.holdBack(CREATE, () =>
      smallSite!.create(job("moved", 1, {}, { suspend: true })),
    );
    await hub.job(await submit("moved", 1), { state: "succeeded", cluster: "large" });
    await remove("moved");
    await landUnseen("moved", await late);
    expect(podsEver("moved")).toEqual({ small: 0, large: 1 });
  });

  test("does not run a job again that a second try has run", async () => {
    const late = small.proxy.holdBack(CREATE);
    await hub.job(await submit("retried", 1), { state: "succeeded", cluster: "small" });
    await landUnseen("retried", await late);
    expect(podsEver("retried")).toEqual({ small: 1, large: 0 });
  });

  test("cannot wake a workload that the agent has given up on", async () => {
    const late = small.proxy.holdBack(/^PATCH \S+\/jobs\/unwoken$/, () => small.agent.kill());
    const sent = await submit("unwoken", 1);
    const deliver = await late;
    await hub.must(ADMIN, `DELETE jobs/${sent.id}`);
    small.startAgent();
    await hub.job(sent, { state: "cancelled" });
    expect(await deliver()).toBe(404);
    expect(podsEver("unwoken")).toEqual({ small: 0, large: 0 });
  });

  test("is the only try for a workload that cannot be created suspended", async () => {
    const late = small.proxy.holdBack(CREATE, () => small.agent.kill());
    const metadata = { name: "once", labels: { "kueue.x-k8s.io/queue-name": "main" } };
    const sent = await hub.submit({ manifest: { ...job("once", 1), metadata }, selection: CHEAPEST });
    const deliver = await late;
    small.startAgent();
    expect((await hub.job(sent, { state: "failed" })).message).toMatch(/could run it twice/);
    expect(await deliver()).toBe(201);
    await allCleanedUp();
    expect(podsEver("once").large).toBe(0);
  });
});

test("a job with autostart waits without pods, and then runs", async () => {
  const metadata = { name: "auto", annotations: { "berth.dev/autostart": "true" } };
  const manifest = {
    ...job("auto", 1, { runFor: "0s" }, { suspend: true, ttlSecondsAfterFinished: 0 }),
    metadata,
  };
  await hub.job(await hub.submit({ manifest }), { state: "succeeded" });
  await allCleanedUp();
});

describe("a job that waits while another cluster has room", () => {
  const started = (name: string) =>
    [small, large].map(({ bound }) => [...bound.values()].filter((it) => it === name).length);

  /** Fills both clusters with Jobs of their own, and has a job wait in the small one, which will be free sooner. */
  async function queueBehindOthers(name: string, shape?: Shape) {
    for (const [site, pods, limit] of [
      [smallSite!, 1, "1h"],
      [largeSite!, 3, "2h"],
    ] as const)
      await site.create(job(`before-${name}`, pods, { gpus: 8, limit }, { ttlSecondsAfterFinished: 0 }));
    await waitFor("both to be full", () => hub.must<ClusterList>(ADMIN, "GET clusters"), {
      until: ({ clusters }) => clusters.every(({ capacity }) => capacity![GPU]!.free === 0),
    });
    return hub.job(await submit(name, 1, shape, { algorithm: "earliest" }), {
      state: "queued",
      cluster: "small",
    });
  }

  test("is withdrawn and runs there, though its agent is killed before the hub hears", async () => {
    const sent = await queueBehindOthers("mover");
    const killed = small.ambush("withdrawn", false, () => small.agent.kill());
    await largeSite!.finish("before-mover");
    await killed;
    await smallSite!.finish("before-mover");
    small.startAgent();
    const { decisions } = await hub.job(sent, { state: "succeeded", cluster: "large" });
    expect(decisions.map(({ cluster, cause }) => [cluster, cause])).toEqual([
      ["small", undefined],
      ["large", expect.stringMatching(/^It was withdrawn from small, where it had waited/)],
    ]);
    await allCleanedUp();
    expect(started("mover")).toEqual([0, 1]);
  });

  test("stays if it starts just then, though its Job does not show that yet", async () => {
    const sent = await queueBehindOthers("stayer", {
      annotations: { "sandbox.berth.dev/start": "stalls" },
    });
    small.agent.freeze();
    await largeSite!.finish("before-stayer");
    await hub.job(sent, {
      message: "Its cluster has been asked to give it up, since large could start it now.",
    });
    await smallSite!.finish("before-stayer");
    await waitFor("it to be bound", () => started("stayer")[0]);
    small.agent.signal("SIGCONT");
    await small.agent.said(/kept: It has started/);
    await hub.must(ADMIN, `DELETE jobs/${sent.id}`);
    await hub.job(sent, { state: "cancelled", cluster: "small" });
    await allCleanedUp();
    expect(started("stayer")).toEqual([1, 0]);
  });
});

test("a job with claims goes to the cluster that has their class, and its templates come and go with it", async () => {
  const templatesIn = async (site) =>
    (await site.client.get(`${DEVICE_API}/namespaces/default/resourceclaimtemplates`)).items.map(
      ({ metadata }) => metadata.name,
    );
  await largeSite.create(deviceClass(), resourceSlice("node-1", gpus(3)));
  // Where the user is, and no job will run.
  await smallSite.create(claimTemplate("one"));
  await waitFor("a report of the devices", () => hub.must(ADMIN, "GET clusters/large"), {
    until: ({ capacity }) => capacity["gpu.deviceclass.resource.k8s.io/devices"]?.total === 3,
  });

  const pair = claimTemplate("pair", { requests: [request({ count: 2 })] });
  const objects = [
    pair,
    job("claiming", 1, { spec: fromTemplates("pair", "one") }, { ttlSecondsAfterFinished: 0 }),
  ];
  const file = scratchFolder().write("job.yaml", objects.map((some) => stringify(some)).join("---\n"));
  const { output } = await hub.ask(
    "submit",
    "-f",
    file,
    `--kubeconfig=${smallSite.plane.kubeconfig}`,
    "--json",
  );
  const sent = JSON.parse(output);
  const [decision] = (await hub.job(sent, { state: "running", cluster: "large" })).decisions;
  expect(decision.verdicts[1]).toMatchObject({ cluster: "small", outcome: "unfit" });
  expect(await templatesIn(largeSite)).toEqual([`one-${sent.id}`, `pair-${sent.id}`]);

  const broken = claimTemplate("broken", { requests: [request({ selectors: cel("device.") })] });
  const manifest = job("broken", 1, { spec: fromTemplates("pair", "broken") });
  const failed = await hub.job(await hub.submit({ manifest, claims: [pair, broken] }), { state: "failed" });
  expect(failed.message).toContain("compilation failed");

  await largeSite.finish("claiming");
  await hub.job(sent, { state: "succeeded" });
  await allCleanedUp();
  expect(await templatesIn(largeSite)).toEqual([]);
});
