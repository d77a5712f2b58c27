import type { V1Job } from "@kubernetes/client-node";
import { afterAll, beforeEach, expect, test } from "vitest";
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
  hub = await HubProcess.start(`--database-url=${await postgres().createDatabase()}`);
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
