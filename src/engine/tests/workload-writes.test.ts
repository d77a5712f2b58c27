import { describe, expect, test, vi } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const DEFAULT_JOB = { backoffLimit: 6, backsOff: true };
const EIGHT = times(8, gpus(1));
const URGENT = { priority: 1, runs: "1m" };
const REFUSED = { result: "refused", cause: "forbidden" };
const hang = () => new Promise(() => {});

describe("a Job that is preempted", () => {
  test("is back as soon as its room is free, however often that happens", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const run = await stage.job("victim", EIGHT, { ...DEFAULT_JOB, backoffLimit: 0 });
    for (let round = 0; round < 3; round++) {
      await stage.job(`urgent${round}`, [gpus(8)], URGENT);
      await stage.pass("1m");
      expect(stage.where("victim")).toHaveLength(8);
    }
    expect([run.status.failed, stage.group("victim").sequence]).toEqual([0, 1]);
  });

  test.each(["suspend", "resume"])("is back after a crash that came before the %s", async (call) => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const run = await stage.job("victim", EIGHT, DEFAULT_JOB);
    vi.spyOn(stage.cluster, call).mockImplementationOnce(hang);
    await stage.job("urgent", [gpus(8)], URGENT);
    await stage.restart();
    await stage.pass("1m");
    expect([stage.where("victim").length, run.status.failed]).toEqual([8, 0]);
  });

  test("is evicted if its controller does not act on the suspension", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    await stage.job("victim", EIGHT, DEFAULT_JOB);
    vi.spyOn(stage.cluster, "suspend").mockResolvedValue({ result: "done" });
    await stage.job("urgent", [gpus(8)], URGENT);
    await stage.pass("10s");
    expect(stage.startOf("urgent")).toBe(ms("10s"));
  });

  test.each(["0s", "1m"])(
    "is not evicted again once a late controller has taken pods that need %s to stop",
    async (stops) => {
      const stage = new Stage(nodes(1, { gpu: 8 }));
      const run = await stage.job("victim", EIGHT, { ...DEFAULT_JOB, stops });
      vi.spyOn(stage.cluster, "suspend").mockResolvedValueOnce({ result: "done" });
      const evict = vi
        .spyOn(stage.cluster, "evict")
        .mockResolvedValue({ result: "unknown", cause: "timeout" });
      await stage.job("urgent", [gpus(8)], URGENT);
      await stage.pass("12s");
      expect(evict).toHaveBeenCalled();
      evict.mockClear();
      run.interrupt();
      await stage.pass("5m");
      expect([evict.mock.calls, stage.where("victim").length]).toEqual([[], 8]);
    },
  );

  test("is evicted at once, and spared, where Kueue owns its suspension", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    await stage.job("victim", EIGHT, { ...DEFAULT_JOB, kueue: true });
    await stage.job("urgent", [gpus(8)], URGENT);
    await stage.pass("1m");
    expect([stage.startOf("urgent"), stage.where("victim").length]).toEqual([0, 8]);
  });

  test("is not suspended if a disruption budget covers it", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const labels = { app: "guarded" };
    stage.cluster.setBudget({ namespace: "default", name: "b", selector: selectorFor(labels), allowed: 8 });
    const suspend = vi.spyOn(stage.cluster, "suspend");
    await stage.job("victim", EIGHT, { ...DEFAULT_JOB, labels });
    await stage.job("urgent", [gpus(8)], URGENT);
    expect([stage.startOf("urgent"), suspend.mock.calls]).toEqual([0, []]);
  });
});

test("a pod that the kubelet rejects costs its Job no retry", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  const spare = vi.spyOn(stage.cluster, "spare");
  stage.cluster.kubelet = ({ node }) =>
    node === "n1" ? { kind: "rejected", cause: "was rejected" } : undefined;
  const run = await stage.job("gang", times(2, gpus(1)), { ...DEFAULT_JOB, backoffLimit: 1 });
  await stage.restart("10s");
  expect(new Set(spare.mock.calls.map(([{ node }]) => node))).toEqual(new Set(["n1"]));
  stage.cluster.finish(run.pods.get(0), "failed");
  await stage.pass("1m");
  expect([run.status.failed, stage.where("gang").length]).toEqual([2, 2]);
});

describe("a Job that passes its time limit", () => {
  const bindings = (stage) => stage.log.filter(({ what }) => what === "bound").length;

  test("fails with every other Job of its gang, and never runs again", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const terms = { ...DEFAULT_JOB, group: "gang", size: 3, limit: "10m" };
    const runs = [await stage.job("a", [gpus(1)], terms), await stage.job("b", times(2, gpus(1)), terms)];
    await stage.pass("2h");
    expect(runs.map(({ status }) => status.outcome)).toEqual(["Failed", "Failed"]);
    expect([bindings(stage), stage.ended.map(({ outcome }) => outcome)]).toEqual([3, ["TimeLimit"]]);
  });

  test("runs no new pod while it cannot be ended, and is ended after a crash", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    const run = await stage.job("gang", times(2, gpus(1)), { ...DEFAULT_JOB, limit: "10m" });
    vi.spyOn(stage.cluster, "end").mockImplementationOnce(hang);
    await stage.pass("10m45s");
    expect([stage.where("gang"), run.status.outcome]).toEqual([[], undefined]);
    await stage.restart();
    expect([run.ended, bindings(stage), stage.group("gang").outcome]).toEqual([true, 2, "TimeLimit"]);
  });

  test("still loses its pods if Berth may not end it", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    vi.spyOn(stage.cluster, "end").mockResolvedValue(REFUSED);
    await stage.job("gang", times(2, gpus(1)), { ...DEFAULT_JOB, limit: "10m" });
    await stage.pass("10m");
    expect(stage.ended).toMatchObject([{ outcome: "TimeLimit", endedAt: ms("10m") }]);
  });

  test("has its retries if the limit was only its pod's own deadline", async () => {
    const stage = new Stage(nodes(1, { gpu: 8 }));
    await stage.job("hangs", [gpus(1)], { ...DEFAULT_JOB, backoffLimit: 1, limit: "1m", ownLimit: true });
    await stage.pass("1h");
    expect(bindings(stage)).toBe(2);
  });
});
