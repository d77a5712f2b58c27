import { describe, expect, test } from "vitest";
import { nodeOf } from "../../sim/job.ts";
import { GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const PAIR = times(2, gpus(1));
const REJECTED = { kind: "rejected", cause: "was rejected by the kubelet" };
const BAD_NODE = { kind: "bad-node", cause: "exited with 76" };
const on = (name, outcome) => (pod) => (pod.node === name ? outcome : undefined);

function eventsOf(stage) {
  const events = [];
  stage.scheduler.subscribe(({ history }) =>
    events.push(...history.map(({ event, message }) => `${event}: ${message}`)),
  );
  return events;
}

test.each([
  ["the kubelet rejects a pod", REJECTED, () => {}, "0s"],
  ["a pod judges its node bad", BAD_NODE, () => {}, "0s"],
  ["a pod does not start in time", "stalls", () => {}, "30m"],
  ["a node is lost before its pod starts", "stalls", (stage) => stage.cluster.removeNode("n1"), "0s"],
  [
    "a node stops being ready before its pod starts",
    "stalls",
    (stage) => stage.cluster.setNode({ ...nodeOf("n1", { [GPU]: 1 }), down: true }),
    "30s",
  ],
])("when %s, only that pod is placed elsewhere", async (_, outcome, strike, takes) => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  const events = eventsOf(stage);
  stage.cluster.kubelet = on("n1", outcome);
  await stage.job("gang", PAIR);
  strike(stage);
  await stage.pass(takes);
  expect(stage.where("gang")).toEqual(["n0", "n2"]);
  expect(stage.group("gang")).toMatchObject({ state: "running", attempt: 1 });
  expect(events.filter((event) => event.startsWith("Repairing"))).toEqual([expect.stringContaining("n1")]);
});

test("a gang that cannot be repaired is undone, keeps its place, and stays off the bad node after a restart", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  const events = eventsOf(stage);
  await stage.pod("foreign", gpus(1), { node: "n2", runs: "10m" });
  stage.cluster.kubelet = on("n1", BAD_NODE);
  await stage.job("gang", PAIR);
  expect(stage.where("gang")).toEqual([]);
  expect(events.at(-1)).toBe("Requeued: Pod gang-1 on n1 exited with 76. It keeps its place in line.");
  await stage.restart();
  await stage.pass("10m");
  expect(stage.where("gang")).toEqual(["n0", "n2"]);
  expect(stage.group("gang")).toMatchObject({ sequence: 1, attempt: 2 });
});

test("a node that one gang has judged bad stays open to others", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  stage.cluster.kubelet = (pod) => (pod.marks.group === "picky" ? BAD_NODE : undefined);
  await stage.job("picky", [gpus(1)]);
  await stage.pass("1m");
  expect(stage.group("picky").wait.message).toContain("1 node found bad by its own pods");
  await stage.job("other", [gpus(1)]);
  expect(stage.where("other")).toEqual(["n0"]);
});

test("a failed checkout sends the whole gang back, with a backoff that doubles up to a minute", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  stage.cluster.kubelet = (pod) =>
    pod.name === "gang-0" ? { kind: "requeue", cause: "exited with 75" } : undefined;
  await stage.job("gang", PAIR);
  await stage.pass("4m");
  const starts = stage.log.filter(({ what, pod }) => what === "bound" && pod === "gang-0");
  expect(starts.map(({ at }) => at / 1000)).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
  expect(stage.group("gang")).toMatchObject({ sequence: 1, wait: { reason: "BackingOff" } });
  expect(stage.where("gang")).toEqual([]);
});

test("a pod that fails wherever it goes gets three repairs, and then the gang lets go of its nodes", async () => {
  const stage = new Stage(nodes(8, { gpu: 1 }));
  stage.cluster.kubelet = (pod) => (pod.name === "gang-1" ? "stalls" : undefined);
  await stage.job("gang", PAIR);
  await stage.pass("1h59m");
  expect(stage.group("gang").attempt).toBe(1);
  await stage.pass("1m");
  expect([stage.group("gang").attempt, stage.where("gang")]).toEqual([2, []]);
});

test("a pod beyond the gang's size that never starts does not undo the gang", async () => {
  const stage = new Stage(nodes(8, { gpu: 1 }));
  stage.cluster.kubelet = (pod) => (pod.name === "gang-2" ? "stalls" : undefined);
  await stage.job("gang", times(3, gpus(1)), { size: 2 });
  await stage.pass("5h");
  expect(stage.group("gang").attempt).toBe(1);
  expect(new Set(stage.log.filter(({ what }) => what === "evicted").map(({ pod }) => pod))).toEqual(
    new Set(["gang-2"]),
  );
});

test("a gang whose failed pod is not made again lets go of its nodes after a minute", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  stage.cluster.kubelet = on("n1", REJECTED);
  stage.plan("gang", PAIR).start().over = true;
  await stage.pass("1h");
  expect(stage.log.at(-1)).toMatchObject({ what: "evicted", pod: "gang-0", at: ms("1m") });
});

test("the event says so when an evicted pod has no owner to make it again", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const events = eventsOf(stage);
  stage.cluster.kubelet = on("n1", REJECTED);
  for (const name of ["a", "b"])
    await stage.pod(name, gpus(1), { marks: { group: "bare", size: { pods: 2 } } });
  expect(events.at(-1)).toContain("Nothing will make 2 of its pods again: they have no owner.");
});

test("a gang that was repaired and then succeeds has succeeded", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  stage.cluster.kubelet = on("n1", REJECTED);
  await stage.job("gang", PAIR, { runs: "1m" });
  await stage.pass("1m");
  expect(stage.group("gang").outcome).toBe("Succeeded");
});

test("a victim whose binding hangs does not hold up its preemptor", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  const bind = stage.cluster.bind.bind(stage.cluster);
  stage.cluster.bind = (pod, ...rest) => (pod.priority === 0 ? new Promise(() => {}) : bind(pod, ...rest));
  await stage.job("low", [gpus(1)]);
  await stage.job("high", [gpus(1)], { priority: 1 });
  expect(stage.where("high")).toEqual(["n0"]);
});

describe("the operator's prologue", () => {
  function withPrologue(count, check) {
    const stage = new Stage(nodes(count, { gpu: 1 }), { prologue: true });
    const asked = [];
    stage.outside.check = (proposal) => {
      asked.push(proposal.pods.map(({ node }) => node));
      return check(asked.at(-1));
    };
    return { stage, asked };
  }
  const against = (node) => (used) =>
    used.includes(node) ? { failure: "ECC errors", exclude: [{ node, forMs: ms("10m") }] } : undefined;

  test("has the pods on a node that it names moved, before any is bound", async () => {
    const { stage, asked } = withPrologue(3, against("n1"));
    await stage.job("gang", PAIR);
    expect(asked).toEqual([
      ["n0", "n1"],
      ["n0", "n2"],
    ]);
    expect(stage.log.map(({ what, node }) => `${what} ${node}`)).toEqual(["bound n0", "bound n2"]);
  });

  test("keeps every group off that node for as long as it says", async () => {
    let healthy = false;
    const { stage, asked } = withPrologue(1, (used) => (healthy ? undefined : against("n0")(used)));
    for (const name of ["first", "second"]) await stage.job(name, [gpus(1)]);
    expect(stage.group("second").wait.message).toContain("1 node left out by the prologue");
    healthy = true;
    await stage.pass("1h");
    expect([asked.length, stage.startOf("first")]).toEqual([2, ms("10m")]);
  });

  test("that objects without naming a node sends the gang back", async () => {
    const { stage } = withPrologue(2, () => ({ failure: "quota", exclude: [] }));
    await stage.job("gang", PAIR);
    expect(stage.group("gang").wait.message).toContain("the prologue objected: quota");
    expect(stage.log).toEqual([]);
  });
});

test("a gang whose starts keep failing does not evict others for each try", async () => {
  const stage = new Stage(nodes(1, { gpu: 1 }), { prologue: true });
  stage.outside.check = ({ group }) => (group === "doomed" ? { failure: "no", exclude: [] } : undefined);
  await stage.job("victim", [gpus(1)], { runs: "5m" });
  await stage.job("doomed", [gpus(1)], { priority: 9 });
  await stage.pass("10m");
  expect(stage.jobsThat("succeeded")).toEqual(["victim"]);
});
