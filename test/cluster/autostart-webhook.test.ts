import type { V1Job } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { SUBMITTED_BY } from "../../src/kube/marks/submitter.ts";
import { install } from "../support/crd.ts";
import { GPU, job } from "../support/manifests.ts";
import { JOBS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { localWebhook } from "../support/webhook.ts";

const MARK = "berth.dev/autostart";
const site = useSite();

const dryRun = (manifest: object, path = JOBS) => site.client.post(`${path}?dryRun=All`, manifest);

async function startBerth() {
  const webhook = { ...(await localWebhook()), autostartNamespaces: ["default"] };
  const berth = await site.startBerth({ config: { webhook } });
  await waitFor("the webhook to be consulted", async () => (await dryRun(job("trial", 1))).spec.suspend);
  return berth;
}

test("a new Job waits in line with no pods, starts in its room, and stays suspended by a person", async () => {
  await site.addNodes(2);
  const berth = await startBerth();
  await site.create(job("first", 2, { gpus: 8, limit: "1h" }));
  await site.running("first", 2);

  const made = await site.create(job("second", 2, { gpus: 8, limit: "1h" }));
  expect(made).toMatchObject({ metadata: { annotations: { [MARK]: "true" } }, spec: { suspend: true } });
  expect(
    await berth.group("second", { state: "queued", reason: "Resources", estimateReserved: true }),
  ).toMatchObject({
    position: 1,
    size: 2,
    pods: 0,
    requests: { [GPU]: "16" },
    estimatedStart: expect.any(String),
  });
  expect(await site.pods("second")).toEqual([]);
  expect((await berth.ask("queue")).output).toMatch(
    /^1 +default +second +queued +0\/2 +1h +in .*Resources: /m,
  );
  expect((await berth.ask("describe", "second")).output).toMatch(/Pods: +0\/2 \(none is made/);

  await site.finish("first");
  await site.running("second", 2);

  await site.kubectl("patch", "job", "second", "--patch", '{"spec": {"suspend": true}}');
  await site.running("second", 0);
  // It arrives after the suspended one, and needs the same room.
  await site.create(job("third", 2, { gpus: 8 }));
  await site.running("third", 2);
  await site.finish("third");
  await berth.group("third", { state: "finished" });
  expect((await site.client.get<V1Job>(`${JOBS}/second`)).spec.suspend).toBe(true);
  expect(await berth.groups("state=queued")).toEqual([]);
});

test("an operator's kind is suspended too, and other namespaces are left alone", async () => {
  const create = await install(site, "kubeflow.org/v2beta1", "MPIJob");
  await startBerth();
  const { template } = job("a", 1).spec;
  const made = await create({ name: "mpi" }, { mpiReplicaSpecs: { Worker: { replicas: 2, template } } });
  expect(made.spec.runPolicy).toEqual({ suspend: true });
  await site.kubectl("delete", "mpijob", "mpi");

  const elsewhere = await dryRun(job("a", 1), JOBS.replace("default", "kube-public"));
  expect(elsewhere.spec.suspend).toBe(false);
});

test("a workload's submitter is the user who creates it, whoever it names", async () => {
  await startBerth();
  const review = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  const { username } = (await site.client.post(review, {})).status.userInfo;
  const submitterOf = async (manifest) => (await dryRun(manifest)).metadata.annotations?.[SUBMITTED_BY];
  const claiming = { name: "a", annotations: { [SUBMITTED_BY]: "someone else" } };
  expect(await submitterOf(job("a", 1))).toBe(username);
  expect(await submitterOf({ ...job("a", 1, {}, { suspend: true }), metadata: claiming })).toBe(username);
  expect(await submitterOf(job("a", 1, { spec: { schedulerName: "other" } }))).toBeUndefined();
});

test("while Berth is down a Job is made as it was written, and waits with its pods", async () => {
  await site.addNodes(1);
  const berth = await startBerth();
  await berth.kill();
  const made = await site.create(job("meanwhile", 2, { gpus: 1 }));
  expect(made.spec.suspend).toBe(false);
  await waitFor("its pods", async () => (await site.pods("meanwhile")).length === 2);
  await startBerth();
  await site.running("meanwhile", 2);
});
