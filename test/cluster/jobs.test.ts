import { describe, expect, test } from "vitest";
import { gang, job, pod } from "../support/manifests.ts";
import { JOBS, PODS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite({});

describe("Indexed Jobs", () => {
  test("start whole, let a short one backfill, and finish", async () => {
    await site.addNodes(3);
    await site.create(job("first", 2, { gpus: 8, limit: "10m" }));
    await site.running("first", 2);
    await site.create(job("wide", 3, { gpus: 8, limit: "10m" }));
    await site.berth.group("wide", { reason: "Resources", estimateReserved: true });
    await site.create(job("long", 2, { gpus: 4, limit: "1h" }));
    await site.berth.group("long", { reason: "Reserved" });

    await site.create(job("short", 2, { gpus: 4, limit: "1m", runFor: "0s" }));
    await site.job("short", "Complete");
    expect([await site.nodesOf("wide"), await site.nodesOf("long")]).toEqual([[], []]);

    await site.finish("first");
    await site.running("wide", 3);
    expect(await site.nodesOf("wide")).toEqual(["node-1", "node-2", "node-3"]);
    expect(await site.nodesOf("long")).toEqual([]);

    await site.finish("wide");
    await site.running("long", 2);
    const { history } = await site.berth.group("wide", { state: "finished", reason: "Succeeded" });
    expect(history.map(({ event }) => event)).toEqual(["Queued", "Started", "Finished"]);
  });

  test.for<[string, string, number | undefined]>([
    ["the size is the Job's", "waves", undefined],
    ["the pods state the size", "stated", 3],
  ])("run a last wave that is smaller than their parallelism, when %s", async ([, name, size]) => {
    await site.addNodes(3);
    await site.create(job(name, 3, { gpus: 8, size, runFor: "0s" }, { completions: 7 }));
    expect((await site.job(name, "Complete")).status).toMatchObject({
      succeeded: 7,
      completedIndexes: "0-6",
    });
  });

  test("do not wait for indexes that have failed for good", async () => {
    await site.addNodes(2);
    const failing = { gpus: 8, runFor: "0s", annotations: { "sandbox.berth.dev/exit-code": "1" } };
    await site.create(
      job("flaky", 2, failing, { completions: 3, backoffLimit: undefined, backoffLimitPerIndex: 0 }),
    );
    expect((await site.job("flaky", "Failed")).status?.failedIndexes).toBe("0-2");
  });

  test("take their marks from the Job, where its pods have none", async () => {
    await site.addNodes(1);
    const metadata = { name: "marked", labels: { "berth.dev/group": "from-job" } };
    await site.create({ ...job("marked", 2, { gpus: 8, group: undefined }), metadata });
    await site.berth.group("from-job", { size: 2, pods: 2, reason: "NeverFits" });
    expect(await site.nodesOf("marked")).toEqual([]);
  });

  test("form a new group when they are deleted and made again, while the old pods are still stopping", async () => {
    await site.addNodes(2);
    await site.create(job("again", 2, { gpus: 8, annotations: { "sandbox.berth.dev/stop-takes": "1h" } }));
    await site.running("again", 2);

    await site.client.delete(`${JOBS}/again`, { propagationPolicy: "Background" });
    await site.create(job("again", 4, { gpus: 4 }));
    await site.berth.group("again", { size: 4, reason: "Resources" });

    await site.annotate("again", { "sandbox.berth.dev/stop-takes": "0s" });
    await site.running("again", 4);
    const groups = (await site.berth.groups("all=true")).filter(({ name }) => name === "again");
    expect(groups).toMatchObject([{ size: 4 }, { size: 2, state: "cancelled" }]);
  });
});

describe("a time limit", () => {
  test("ends the whole gang, and its room goes to the next", async () => {
    await site.addNodes(2);
    await site.create(job("overrun", 2, { gpus: 8, limit: "2s" }));
    await site.berth.recalls("overrun", /^Placed/);
    await site.create(...gang("next", 2, { gpus: 8 }));

    await site.running("next", 2);
    const { startedAt, endedAt } = await site.berth.group("overrun", {
      state: "finished",
      reason: "TimeLimit",
    });
    expect(Date.parse(endedAt!) - Date.parse(startedAt!)).toBeGreaterThanOrEqual(2000);
    await site.job("overrun", "Failed");
    await waitFor("an event", async () =>
      (await site.events("overrun")).some((it) => it.reason === "TimeLimit"),
    );
  });

  test("is also read from activeDeadlineSeconds", async () => {
    await site.create(pod("deadline", { spec: { activeDeadlineSeconds: 90 } }));
    expect((await site.berth.group("deadline")).timeLimit).toBe("1m30s");
  });
});

describe("a gang is held", () => {
  test("by a bad mark, alone, until the mark is mended", async () => {
    await site.addNodes(1);
    await site.create(
      ...gang("bad-size", 2, { size: "abc" }),
      ...gang("bad-limit", 2, { limit: "soon" }),
      pod("dispute-0", { group: "dispute", size: 2 }),
      pod("dispute-1", { group: "dispute", size: 3 }),
      ...gang("good", 2),
    );
    await site.running("good", 2);
    await site.told("bad-size", "InvalidGroup", /berth.dev\/group-size is "abc"/);
    await site.told("bad-limit", "InvalidGroup", /berth.dev\/time-limit is "soon"/);
    await site.told("dispute", "InvalidGroup", /group-size.*dispute-0 says "2" and dispute-1 says "3"/);

    await site.annotate("bad-size", { "berth.dev/group-size": "2" });
    await site.annotate("bad-limit", { "berth.dev/time-limit": "5m" });
    await site.annotate("dispute", { "berth.dev/group-size": "2" });
    for (const name of ["bad-size", "bad-limit", "dispute"]) await site.running(name, 2);
  });

  test("by a bad mark on its Job, until the Job is mended", async () => {
    await site.addNodes(1);
    const limit = (value: string) => ({ annotations: { "berth.dev/time-limit": value } });
    await site.create({ ...job("bad-job", 2), metadata: { name: "bad-job", ...limit("90") } });
    await site.told("bad-job", "InvalidGroup", /berth.dev\/time-limit is "90"/);

    await site.client.patch(`${JOBS}/bad-job`, { metadata: limit("90s") });
    await site.berth.group("bad-job", { state: "running", timeLimit: "1m30s" });
  });

  test("by one pod's scheduling gate, until that is lifted", async () => {
    await site.addNodes(1);
    const gated = { schedulingGates: [{ name: "example.com/quota" }] };
    await site.create(
      pod("gated-0", { group: "gated", size: 2 }),
      pod("gated-1", { group: "gated", size: 2, spec: gated }),
    );
    await site.told("gated-0", "SchedulingGated", /gated-1.*example.com\/quota/);

    await site.client.patch(`${PODS}/gated-1`, { spec: { schedulingGates: [] } });
    await site.running("gated", 2);
  });

  test("by one pod's ResourceClaim that does not exist, and says so", async () => {
    await site.addNodes(1);
    const claiming = { resourceClaims: [{ name: "gpu", resourceClaimName: "a100" }] };
    await site.create(
      pod("dra-0", { group: "dra", size: 2 }),
      pod("dra-1", { group: "dra", size: 2, spec: claiming }),
    );
    await site.told("dra", "DevicesNotReady", /dra-1.*ResourceClaim a100 does not exist/);
    expect(await site.nodesOf("dra")).toEqual([]);
  });
});

test("examples/8-nvlink.yaml has each pair of ranks in one clique, which a lost pod's replacement rejoins", async () => {
  const clique = (prefix: string, count: number) =>
    site.addNodes(count, { prefix, labels: { "nvidia.com/gpu.clique": prefix } });
  const byRank = async () =>
    (await site.running("nvlink", 4))
      .sort((a, b) => a.metadata!.name!.localeCompare(b.metadata!.name!))
      .map(({ spec }) => spec!.nodeName);
  await clique("a", 1);
  await clique("b", 3);
  await site.kubectl("create", "-f", "examples/8-nvlink.yaml");
  await site.told(
    "nvlink",
    "Unschedulable",
    /2 slices of 2 pods, each in one nvidia.com\/gpu.clique, and there is room for 1/,
  );

  await clique("c", 3);
  expect(await byRank()).toEqual(["b-1", "b-2", "c-1", "c-2"]);

  await site.kubectl("cordon", "c-1");
  const [lost] = await site.pods("nvlink-2");
  await site.kubectl("delete", "pod", lost!.metadata!.name!);
  expect(await byRank()).toEqual(["b-1", "b-2", "c-3", "c-2"]);
});

test("examples/topology.yaml waits for a whole rack, though two racks have room between them", async () => {
  for (const rack of ["a", "b"])
    await site.addNodes(2, { prefix: rack, labels: { "example.com/rack": rack } });
  await site.create(
    pod("in-a", { gpus: 1, spec: { nodeName: "a-1" } }),
    pod("in-b", { gpus: 1, spec: { nodeName: "b-1" } }),
  );
  await site.kubectl("create", "-f", "examples/topology.yaml");
  await site.told("one-rack", "Unschedulable", /no one example.com\/rack has room/);

  await site.finish("in-b");
  await site.running("one-rack", 2);
  expect(await site.nodesOf("one-rack")).toEqual(["b-1", "b-2"]);
});
