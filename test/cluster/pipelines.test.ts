import type { V1Job } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { install } from "../support/crd.ts";
import { job, type Shape } from "../support/manifests.ts";
import { JOBS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite({});
const FAILS = { "sandbox.berth.dev/exit-code": "1" };

const after = (list: string): Shape => ({ annotations: { "berth.dev/after": list } });

function dormant(manifest: V1Job): V1Job {
  const metadata = { ...manifest.metadata, annotations: { "berth.dev/autostart": "true" } };
  return { ...manifest, metadata, spec: { ...manifest.spec, suspend: true } };
}

test("a sweep that is larger than the cluster is one group, whose tasks take turns and can fail alone", async () => {
  await site.addNodes(1);
  await site.create(job("first", 1, { gpus: 8 }));
  await site.running("first", 1);
  const perIndex = { backoffLimit: undefined, backoffLimitPerIndex: 0 };
  await site.create(job("sweep", 6, { group: undefined, gpus: 4, limit: "1h" }, perIndex));
  await site.berth.group("sweep", { state: "queued", reason: "Resources", pods: 6 });
  await site.told("sweep", "Unschedulable");
  await waitFor("the Job to be told why it waits", async () =>
    (await site.events("sweep")).some(({ involvedObject }) => involvedObject.kind === "Job"),
  );

  await site.finish("first");
  const [task] = await site.running("sweep", 2);
  await site.annotate(task.metadata.name, { ...FAILS, "sandbox.berth.dev/run-for": "0s" });
  await site.berth.group("sweep", { state: "running", pods: 5 });
  await site.running("sweep", 2);
  await site.finish("sweep");
  expect((await site.job("sweep", "Failed")).status.succeeded).toBe(5);
  await site.berth.group("sweep", { state: "finished", reason: "Failed" });
  expect((await site.berth.groups("all=true")).filter(({ name }) => name.startsWith("sweep"))).toHaveLength(
    1,
  );
});

test("a chain keeps its order through the deletion of an earlier Job, and a restart", async () => {
  await site.addNodes(1);
  await site.create(job("prep", 1), job("fetch", 1));
  await site.running("prep", 1);
  await site.create(job("train", 2, after("prep,any:fetch")), dormant(job("report", 1, after("train"))));
  await site.told("train", "WaitingForDependency");
  await site.finish("prep");
  await site.berth.group("prep", { reason: "Succeeded" });
  await site.kubectl("delete", "job", "prep");
  await site.berth.restart();
  expect((await site.berth.group("train", { reason: "WaitingForDependency" })).message).toContain("fetch");
  expect(await site.nodesOf("train")).toEqual([]);

  await site.finish("fetch");
  await site.running("train", 2);
  expect(await site.pods("report")).toEqual([]);
  await site.finish("train");
  await site.running("report", 1);
});

test("a dependency that fails ends those that wait for it, with or without pods", async () => {
  await site.addNodes(1);
  const create = await install(site, "kubeflow.org/v2beta1", "MPIJob");
  await site.create(job("doomed", 1, { annotations: FAILS }));
  await site.running("doomed", 1);
  await site.create(job("eager", 2, after("doomed")), dormant(job("patient", 2, after("doomed"))));
  await site.create(job("rescue", 1, after("failed:doomed")));
  const { template } = job("mpi", 1, after("doomed")).spec;
  await create(
    { name: "mpi", annotations: { "berth.dev/autostart": "true" } },
    { runPolicy: { suspend: true }, mpiReplicaSpecs: { Worker: { replicas: 2, template } } },
  );
  for (const name of ["eager", "patient", "mpi"])
    await site.berth.group(name, { reason: "WaitingForDependency" });

  await site.finish("doomed");
  for (const name of ["eager", "patient"]) {
    const { status } = await site.job(name, "Failed");
    expect(status.conditions).toContainEqual(
      expect.objectContaining({ type: "Failed", reason: "DependencyFailed" }),
    );
    await site.berth.group(name, { state: "finished", reason: "DependencyFailed" });
  }
  await site.running("rescue", 1);
  await site.berth.group("mpi", { state: "finished", reason: "DependencyFailed" });
  expect(await site.kubectl("get", "mpijob", "mpi", "-o", "yaml")).toContain("berth.dev/ended");
  await site.berth.restart();
  expect((await site.berth.groups("all=true")).filter(({ name }) => name === "mpi")).toHaveLength(1);
  await site.kubectl("delete", "mpijob", "mpi");
});

test("a Job starts no sooner than its time", async () => {
  await site.addNodes(1);
  const timed = job("timed", 1);
  await site.create({
    ...timed,
    metadata: { name: "timed", annotations: { "berth.dev/not-before": "2099-01-01T00:00:00+01:00" } },
  });
  await site.told("timed", "NotBefore");
  await site.kubectl("annotate", "--overwrite", "job", "timed", "berth.dev/not-before=2020-01-01T00:00:00Z");
  await site.running("timed", 1);
});

test("cancelling deletes a Job with its pods, whether it runs or waits without them", async () => {
  await site.addNodes(1);
  await site.create(job("tasks", 3, { group: undefined, gpus: 4 }));
  await site.running("tasks", 2);
  await site.create(dormant(job("next", 1, { gpus: 8 })));
  await site.berth.group("next", { state: "queued" });
  for (const name of ["next", "tasks"]) {
    const response = await fetch(`${site.berth.url}/v1/groups/default/${name}/cancel`, { method: "POST" });
    expect(response.status).toBeLessThan(300);
    await site.berth.group(name, { state: "cancelled", reason: "Cancelled" });
  }
  expect(await site.client.get(JOBS)).toMatchObject({ items: [] });
  await waitFor("the pods to be gone", async () => (await site.pods()).length === 0);
});
