import { describe, expect, test } from "vitest";
import { waitFor } from "../../core/model/reasons.ts";
import { Random } from "../../sim/random.ts";
import { cpus, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

function permutations(items) {
  if (items.length <= 1) return [items];
  return items.flatMap((item, i) => permutations(items.toSpliced(i, 1)).map((rest) => [item, ...rest]));
}

const sized = (group, pods) => ({ marks: { group, size: { pods, source: "berth.dev/group-size" } } });

describe("a gang starts whole or not at all", () => {
  test("60 gangs whose pods arrive interleaved all finish, and none ever holds part of its room", async () => {
    const stage = new Stage(nodes(2, { gpu: 8 }));
    const random = new Random(1);
    const runs = Array.from({ length: 60 }, (_, i) =>
      stage.plan(`g${i}`, times(1 + (i % 8), gpus(1)), { runs: "1m" }),
    );
    const pods = runs.flatMap((run) => run.job.pods.map((_, index) => ({ run, index, key: random.next() })));
    for (const { run, index } of pods.sort((a, b) => a.key - b.key)) {
      run.makePod(index);
      await stage.pass("1s");
      for (const { job } of runs) expect([0, job.pods.length]).toContain(stage.where(job.name).length);
    }
    await stage.pass("1h");
    expect(stage.jobsThat("succeeded")).toHaveLength(60);
  });

  test("five leaders made before any worker do not take four nodes", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const runs = [0, 1, 2, 3, 4].map((i) => stage.plan(`g${i}`, times(2, gpus(1))));
    for (const index of [0, 1]) {
      for (const run of runs) run.makePod(index);
      await stage.pass();
    }
    expect(runs.map(({ job }) => stage.where(job.name).length)).toEqual([2, 2, 0, 0, 0]);
  });

  test.each(["pack", "spread"])(
    "a mixed gang finds its packing in any order of pods, under %s",
    async (nodePolicy) => {
      for (const sizes of permutations([2, 3, 5, 6])) {
        const stage = new Stage(nodes(2, { gpu: 8 }), { nodePolicy });
        await stage.job(
          "mixed",
          sizes.map((size) => gpus(size)),
        );
        expect(stage.where("mixed")).toEqual(["n0", "n0", "n1", "n1"]);
      }
    },
  );

  test("a packing that largest-first misses is found by search", async () => {
    const stage = new Stage(nodes(2, { gpu: 10 }));
    await stage.job(
      "mixed",
      [5, 4, 4, 3, 2, 2].map((size) => gpus(size)),
    );
    expect(stage.where("mixed")).toHaveLength(6);
  });

  test("a gang that lacks a pod says how many exist", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    await stage.job("mpi", times(2, gpus(1)), { size: 3 });
    expect(stage.group("mpi")).toMatchObject({
      state: "provisional",
      wait: { message: "2 of 3 pods exist." },
    });
    expect(stage.where("mpi")).toEqual([]);
  });

  test("one gated pod holds its gang, which keeps its place", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    await stage.job("first", [gpus(2)], { runs: "1m" });
    await stage.pod("a", gpus(1), sized("gated", 2));
    await stage.pod("b", gpus(1), { ...sized("gated", 2), gate: waitFor("SchedulingGated", "Held.") });
    await stage.job("later", [gpus(2)]);
    expect(stage.group("gated").wait).toMatchObject({ reason: "SchedulingGated", message: "Pod b: Held." });
    stage.cluster.update("b", { gate: undefined });
    await stage.pass("1m");
    expect(stage.where("gated")).toHaveLength(2);
  });

  test("members that disagree on the size hold their own group alone, until they agree", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    await stage.pod("a", gpus(1), sized("odd", 2));
    await stage.pod("b", gpus(1), sized("odd", 3));
    await stage.job("other", [gpus(1)]);
    expect(stage.group("odd").wait).toMatchObject({
      reason: "InvalidGroup",
      message: 'Its pods disagree on its size (berth.dev/group-size): a says "2" and b says "3".',
    });
    expect(stage.where("other")).toEqual(["n0"]);
    stage.cluster.update("b", { marks: stage.cluster.pods.get("a").pod.marks });
    await stage.pass();
    expect(stage.where("odd")).toHaveLength(2);
  });
});

describe("a running gang", () => {
  test("gets a pod that is made again bound alone, ahead of later groups", async () => {
    const stage = new Stage(nodes(6, { gpu: 1 }));
    const gang = await stage.job("gang", times(6, gpus(1)), { stops: "10s" });
    await stage.job("later", [gpus(1)]);
    stage.cluster.stop(gang.pods.get(3), "deleted");
    await stage.pass("10s");
    expect(stage.where("gang")).toHaveLength(6);
    expect(stage.where("later")).toEqual([]);
    expect(stage.jobsThat("evicted")).toEqual([]);
  });

  test("keeps a lost member's room for a minute, and no longer", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    for (const name of ["a", "b"]) await stage.pod(name, gpus(1), sized("gang", 2));
    await stage.job("later", [gpus(1)]);
    stage.cluster.finish("a", "failed");
    await stage.pass("5m");
    expect(stage.startOf("later")).toBe(ms("1m"));
    expect(stage.where("gang")).toHaveLength(1);
  });

  test("frees the room of a member that succeeds at once", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    const gang = await stage.job("gang", times(2, gpus(1)));
    await stage.job("later", [gpus(1)]);
    stage.cluster.finish(gang.pods.get(0), "succeeded");
    await stage.pass();
    expect(stage.where("later")).toHaveLength(1);
    expect(stage.group("gang").state).toBe("running");
  });

  test("takes further pods one by one, into the room that nobody in line can use", async () => {
    const stage = new Stage(nodes(3, { gpu: 1 }));
    await stage.job("blocker", times(3, gpus(1)), { runs: "1m" });
    await stage.job("elastic", times(4, gpus(1)), { size: 2 });
    await stage.job("later", [gpus(1)], { runs: "1m" });
    await stage.pass("1m");
    expect(stage.where("later")).toHaveLength(1);
    await stage.pass("1m");
    expect(stage.where("elastic")).toHaveLength(3);
    expect(stage.group("elastic")).toMatchObject({ state: "running", wait: { reason: "Resources" } });
  });

  test("does not deadlock with another when both lose a member", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    const runs = [await stage.job("a", times(2, gpus(1))), await stage.job("b", times(2, gpus(1)))];
    for (const run of runs) {
      const { pod } = stage.cluster.pods.get(run.pods.get(0));
      stage.cluster.removeNode(pod.node);
      stage.cluster.finish(pod.uid, "failed");
    }
    await stage.pass("59s");
    expect(stage.jobsThat("evicted")).toEqual([]);
    await stage.pass("1s");
    expect([stage.where("a").length, stage.where("b").length]).toEqual([2, 0]);
    expect(stage.group("a").attempt).toBe(2);
  });

  test("is ended at its time limit, counted from its start", async () => {
    const stage = new Stage(nodes(1, { cpu: 2 }));
    await stage.job("first", [cpus(2)], { runs: "1h" });
    await stage.job("overrun", times(2, cpus(1)), { limit: "10m" });
    await stage.pass("2h");
    expect(stage.log.filter(({ what }) => what === "expired").map(({ at }) => at)).toEqual(
      times(2, ms("1h10m")),
    );
    expect(stage.group("overrun")).toMatchObject({ state: "finished", outcome: "TimeLimit" });
  });
});

describe("a group's name", () => {
  test("goes to a new group when its Job is made again, even while the old pods linger", async () => {
    const stage = new Stage(nodes(1, { gpu: 3 }));
    await stage.job("train", times(2, gpus(1)));
    const first = stage.group("train");
    await stage.job("train", times(2, gpus(1)));
    expect(stage.group("train")).toMatchObject({ id: first.id + 1, state: "queued", pods: 2 });
    expect(stage.where("train")).toHaveLength(2);
  });

  test("is free as soon as its pods are deleted", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    for (const name of ["a", "b"]) await stage.pod(name, gpus(1), { ...sized("gang", 2), stops: "30s" });
    for (const name of ["a", "b"]) stage.cluster.stop(name, "deleted");
    await stage.pod("c", gpus(1), sized("gang", 2));
    expect(stage.group("gang").wait.message).toBe("1 of 2 pods exist.");
  });
});
