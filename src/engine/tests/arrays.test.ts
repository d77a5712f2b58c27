import { expect, test } from "vitest";
import { taskCountsOf } from "../ports/view.ts";
import { gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const tasks = (count) => times(count, gpus(1));
const steer = (stage, name, action) =>
  stage.answer(stage.scheduler.steering.steer(stage.group(name).id, action, "ops"));

test("a sweep that is wider than the cluster is one group, whose tasks start one by one", async () => {
  const stage = new Stage(nodes(4, { gpu: 8 }));
  await stage.job("sweep", tasks(200), { array: true, runs: "10m", limit: "15m" });
  await stage.pass("25m");
  expect(stage.scheduler.groups()).toHaveLength(1);
  expect(stage.history[0].message).toBe("Joined the line with 200 tasks.");
  expect(taskCountsOf(stage.group("sweep"))).toEqual({ done: 64, failed: 0, running: 32, waiting: 104 });
  await stage.restart();
  await stage.pass("2h");
  expect(stage.group("sweep")).toMatchObject({ outcome: "Succeeded", endedAt: ms("70m") });
});

test("only the next few of its waiting pods are stored, and those behind it get none of its room", async () => {
  const stage = new Stage(nodes(100, { gpu: 8 }));
  const blocker = await stage.job("blocker", times(100, gpus(8)));
  await stage.job("sweep", tasks(5000), { array: true });
  await stage.job("behind", tasks(1));
  expect(stage.store.members.size).toBe(100 + 256 + 1);
  expect(stage.group("sweep").pods).toBe(5000);
  blocker.delete();
  await stage.pass();
  expect([stage.where("sweep").length, stage.where("behind").length]).toEqual([800, 0]);
  await steer(stage, "sweep", "cancel");
  expect(stage.group("sweep")).toMatchObject({ state: "cancelled", outcome: "Cancelled" });
  expect([stage.cluster.pods.size, stage.store.members.size]).toEqual([1, 1]);
});

test("each task has the whole limit, and passes it alone", async () => {
  const stage = new Stage(nodes(1, { gpu: 2 }));
  const task = (index, retry) => (index === 2 && retry === 0 ? { runMs: Infinity } : {});
  await stage.job("sweep", tasks(4), { array: true, runs: "50m", limit: "1h", task });
  await stage.pass("5h");
  expect(stage.log.filter(({ what }) => what === "expired")).toMatchObject([
    { pod: "sweep-2", at: ms("110m") },
  ]);
  expect(stage.group("sweep").outcome).toBe("Succeeded");
});

test("a preemptor takes only the tasks that it needs", async () => {
  const stage = new Stage(nodes(1, { gpu: 4 }));
  await stage.job("sweep", tasks(8), { array: true, backoffLimit: 0 });
  await stage.job("urgent", tasks(1), { priority: 9 });
  expect([stage.where("sweep").length, stage.where("urgent").length]).toEqual([3, 1]);
});

test("its waiting tasks can be held back while the others run on", async () => {
  const stage = new Stage(nodes(1, { gpu: 2 }));
  await stage.job("sweep", tasks(4), { array: true, runs: "10m" });
  await steer(stage, "sweep", "suspend");
  await stage.pass("1h");
  expect(taskCountsOf(stage.group("sweep"))).toMatchObject({ done: 2, running: 0 });
  await steer(stage, "sweep", "resume");
  expect(stage.where("sweep")).toHaveLength(2);
});

test("each task has a lease of its own, which goes back as it ends", async () => {
  const seat = {
    name: "seat",
    type: "seat",
    attributes: {},
    rank: 0,
    headroom: 0,
    source: { kind: "fixed", capacity: 3 },
  };
  const stage = new Stage(nodes(1, { gpu: 8 }), { pools: [seat] });
  const pools = { once: { seat: 1 }, each: {}, require: {} };
  await stage.job("sweep", tasks(4), {
    array: true,
    pools,
    task: (index) => ({ runMs: ms(index === 0 ? "9h" : "10m") }),
  });
  expect(stage.where("sweep")).toHaveLength(3);
  await stage.restart();
  await stage.pass("1h");
  expect(stage.scheduler.pools()[0].booked).toBe(1);
  expect(stage.group("sweep").consumed["berth.dev/seat"]).toBe(3 * 600);
});

test("only its next few tasks are promised a start, however deep the strategy", async () => {
  const stage = new Stage(nodes(1, { gpu: 2 }), { strategy: "conservative" });
  await stage.job("sweep", tasks(200), { array: true, limit: "1h" });
  await stage.job("behind", tasks(1), { limit: "1h" });
  expect(stage.store.reservations.size).toBe(16 + 1);
});

test("it has its place in line from its first pod", async () => {
  const stage = new Stage(nodes(1, { gpu: 0 }));
  await stage.pass();
  const sweep = stage.plan("sweep", tasks(2), { array: true });
  sweep.makePod(0);
  stage.plan("next", tasks(1)).start();
  sweep.makePod(1);
  await stage.pass();
  expect(stage.scheduler.groups().map(({ name }) => name)).toEqual(["sweep", "next"]);
});
