import { expect, test } from "vitest";
import { finished, NOON } from "../../test/store/records.ts";
import { engineApi, gpuNode } from "../../test/support/engine-api.ts";
import { GPU } from "../../test/support/manifests.ts";
import { memoryApi, view } from "../../test/support/memory-api.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { HOUR } from "../core/base/duration.ts";
import { Problem } from "../http/problem.ts";
import { systemClock } from "../service/system-clock.ts";
import { JobRun, roleOf } from "../sim/job.ts";

async function serve(options?: Parameters<typeof engineApi>[1]) {
  const api = await engineApi([gpuNode("n")], options);
  const post = (path: string, body?: object) =>
    api.app.inject({ method: "POST", url: `/v1/groups/default/${path}`, body });
  const get = async (name: string) => (await api.app.inject(`/v1/groups/default/${name}`)).json();
  return { ...api, post, get };
}

test("a workload's name finds its group, which is extended and then cancelled in the caller's name", async () => {
  const { post, get, cluster, scheduler } = await serve({ access: { check: async () => "ada" } });
  const job = { name: "worker", group: "train", namespace: "default", pods: [roleOf({ [GPU]: 1 })] };
  const run = new JobRun(
    { ...job, runMs: Infinity, limitMs: HOUR, stopMs: HOUR },
    "uid",
    cluster,
    systemClock,
  ).start();
  await waitFor("it to run", () => scheduler.groups()[0]?.state === "running");
  const before = await get("worker");
  expect(before).toMatchObject({
    name: "train",
    nodes: ["n"],
    workloads: [{ kind: "Job", name: "worker", whole: true }],
  });

  const endsAt = new Date(Date.parse(before.endsAt) + HOUR / 2).toISOString();
  expect((await post("worker/extend", { by: "30m" })).json()).toEqual({ timeLimit: "1h30m", endsAt });
  expect((await post("worker/cancel")).statusCode).toBe(204);
  await waitFor("the Job to be deleted", () => run.deleted);
  expect(await get(before.id)).toMatchObject({ outcome: "Cancelled" });
});

test("a refused extension says how much is possible", async () => {
  const tenants = [{ name: "lab", namespaces: ["default"], longestTimeLimit: "2h" }];
  const { post, submit } = await serve({ config: { tenants } });
  await submit("train", [1], { limitMs: HOUR });
  expect((await post("train/extend", { by: "90m" })).json()).toMatchObject({
    status: 409,
    detail: expect.stringContaining("It can be extended by 1h at most."),
    possible: "1h",
  });
  for (const body of [{}, { by: "0s" }, { by: 60 }, { by: "-1h" }, { by: "1h", more: 1 }])
    expect((await post("train/extend", body)).statusCode).toBe(400);
  expect((await post("gone/extend", { by: "1h" })).statusCode).toBe(404);
});

test("a name that two live runs share is refused with their ids, until one of them is cancelled", async () => {
  const { post, cluster, scheduler } = await serve();
  const job = {
    group: "train",
    namespace: "default",
    pods: [roleOf({ [GPU]: 1 })],
    size: 1,
    runMs: Infinity,
  };
  for (const name of ["a", "b"])
    new JobRun({ ...job, name, limitMs: HOUR, stopMs: HOUR }, name, cluster, systemClock).start();
  await waitFor(
    "both to run",
    () => scheduler.groups().filter(({ state }) => state === "running").length === 2,
  );

  for (const reply of [await post("train/cancel"), await post("train/extend", { by: "1h" })])
    expect(reply.json()).toMatchObject({
      status: 409,
      ids: ["run:2", "run:1"],
      detail: expect.stringContaining("run:1 (running)"),
    });
  expect(scheduler.groups().map(({ outcome }) => outcome)).toEqual([undefined, undefined]);

  expect((await post("run:2/cancel")).statusCode).toBe(204);
  expect((await post("train/extend", { by: "1h" })).statusCode).toBe(200);
  expect(scheduler.groups()[0]).toMatchObject({ id: 1, timeLimitMs: 2 * HOUR });
});

test("each needs its own verb, and the right to a workload's name is none to its gang", async () => {
  const asked = [];
  const { app, queue } = memoryApi({
    async check(_, permission) {
      if (permission) asked.push(`${permission.verb} ${permission.resource} ${permission.name}`);
      if (permission && permission.name !== "worker") throw new Problem(403, "no");
      return "ada";
    },
  });
  queue.line = [view(1, { workloads: { "Job/worker": { uid: "w", owns: true } } })];
  for (const [verb, body] of [["cancel"], ["extend", { by: "1h" }]]) {
    const reply = await app.inject({ method: "POST", url: `/v1/groups/vision/worker/${verb}`, body });
    expect(reply.statusCode).toBe(403);
    expect(asked.splice(0)).toEqual([`${verb} groups worker`, `${verb} groups train-1`]);
  }
});

test("the pods of a plain Job are siblings, without those of an earlier Job of its name", async () => {
  const { app, queue, archive } = memoryApi();
  const of = (uid: string) => ({ lone: true, workloads: { "Job/plain": { uid } } });
  queue.line = [view(3, of("new")), view(4, of("new"))];
  archive.groups = [finished(2, NOON, of("new")), finished(1, NOON, of("old"))];
  const { id, siblings } = (await app.inject("/v1/groups/vision/plain")).json();
  expect([id, ...siblings.map(({ id }) => id)]).toEqual(["run:4", "run:3", "run:2"]);
  expect((await app.inject("/v1/groups/vision/train-3")).json().siblings).toEqual([]);
  const extension = await app.inject({
    method: "POST",
    url: "/v1/groups/vision/plain/extend",
    body: { by: "1h" },
  });
  expect(extension.json()).toMatchObject({ status: 409, ids: ["run:4", "run:3"] });
});

test("a name means the newest run, whichever ends first, and a workload's UID tells them apart", async () => {
  const { app, queue, archive } = memoryApi();
  const of = (uid: string) => ({
    name: "train",
    createdAt: NOON - HOUR,
    workloads: { [`Job/${uid}`]: { uid } },
  });
  const idsFound = () =>
    Promise.all(
      ["", "?workload=old", "?workload=other"].map(
        async (query) => (await app.inject(`/v1/groups/vision/train${query}`)).json().id,
      ),
    );
  queue.line = [view(1, of("old"))];
  archive.groups = [finished(2, NOON, of("new"))];
  expect(await idsFound()).toEqual(["run:2", "run:1", undefined]);
  queue.line = [];
  archive.groups.unshift(finished(1, NOON + HOUR, of("old")));
  expect(await idsFound()).toEqual(["run:2", "run:1", undefined]);
});

test("only a group that has never started is withdrawn, and it then does not start", async () => {
  const { post, get, submit } = await serve({ access: { check: async () => "agent" } });
  await submit("first", [8]);
  await submit("second", [8]);
  await submit("third", [8]);
  expect((await post("first/withdraw")).json()).toMatchObject({ status: 409, detail: "It has started." });
  for (const _ of ["asked", "asked again"]) expect((await post("second/withdraw")).statusCode).toBe(204);
  await post("first/cancel");
  await waitFor("the one behind it to start", async () => (await get("third")).startedAt);
  expect(await get("second")).toMatchObject({ state: "queued", suspendedBy: "agent" });
});
