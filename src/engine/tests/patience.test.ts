import { describe, expect, test } from "vitest";
import { CALM, Network } from "../../sim/faults/unreliable.ts";
import { Random } from "../../sim/random.ts";
import { InjectedFault } from "../../sim/world.ts";
import { gpus, ms, nodes, Stage, shape, times } from "./stage.fixture.ts";

const PAIR = times(2, gpus(1));

function setNode(stage, name, changes) {
  stage.cluster.setNode({ ...stage.cluster.nodes.get(name), ...changes });
}

/** One pod that is bound and has not started. */
async function stalled() {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  stage.cluster.kubelet = () => "stalls";
  const run = await stage.job("slow", [gpus(1)]);
  return { stage, set: (changes) => stage.cluster.update(run.pods.get(0), changes) };
}

const evictionsOf = (stage) => stage.log.filter(({ what }) => what === "evicted").map(({ at }) => at);

describe.each(["outage", "pause"])("after the %s", (kind) => {
  let failNextCommit = false;

  async function behindNetwork(count) {
    const stage = new Stage(nodes(count, { gpu: 1 }));
    const network = new Network(stage.clock, new Random(1), CALM, 1);
    stage.crash();
    await stage.pass();
    const lead = async () => {
      const { stored, commit } = await stage.store.lead();
      const fail = () => {
        failNextCommit = false;
        throw new InjectedFault();
      };
      return { stored, commit: async (changes) => (failNextCommit ? fail() : commit(changes)) };
    };
    stage.start(network.toCluster(stage.cluster), { lead }, stage.outside, network.clock);
    await stage.pass();
    return { stage, cutOff: (duration) => expect(network.cutOff(kind, ms(duration))).toBe(true) };
  }

  test("a gang that lacks a pod still has its minute, and its room", async () => {
    const { stage, cutOff } = await behindNetwork(2);
    const run = await stage.job("gang", PAIR, { backsOff: true });
    await stage.job("next", [gpus(1)]);
    await stage.pass("1s");
    stage.cluster.stop(run.pods.get(0), "deleted");
    await stage.pass("1s");
    cutOff("70s");
    await stage.pass("75s");
    expect([stage.where("gang").length, stage.group("gang").attempt, evictionsOf(stage)]).toEqual([2, 1, []]);
    expect(stage.where("next")).toEqual([]);
  });

  test("a commit that fails as Berth catches up does not make it forget that it was blind", async () => {
    const { stage, cutOff } = await behindNetwork(1);
    stage.cluster.kubelet = () => "stalls";
    await stage.job("slow", [gpus(1)]);
    await stage.pass("10m");
    cutOff("1h");
    failNextCommit = true;
    await stage.pass("79m");
    expect([failNextCommit, evictionsOf(stage)]).toEqual([false, []]);
  });

  test("a gang that succeeded meanwhile has succeeded, though its limit has passed", async () => {
    const { stage, cutOff } = await behindNetwork(2);
    await stage.job("gang", PAIR, { runs: "30s", limit: "1m" });
    await stage.pass("10s");
    cutOff("2m");
    await stage.pass("3m");
    expect(stage.ended).toMatchObject([{ outcome: "Succeeded" }]);
  });

  test("a victim whose kubelet could not report is not stuck, and nobody else is evicted", async () => {
    const { stage, cutOff } = await behindNetwork(2);
    await stage.job("bystander", [gpus(1)]);
    await stage.pass("1h");
    await stage.job("victim", [gpus(1)], { stops: "30s" });
    await stage.pass("1s");
    const [node] = stage.where("victim");
    stage.cluster.deadNodes.add(node);
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    await stage.pass("5s");
    cutOff("70s");
    await stage.pass("80s");
    setNode(stage, node, {});
    await stage.pass("1s");
    expect([stage.jobsThat("evicted"), stage.where("urgent")]).toEqual([["victim"], [node]]);
  });

  test.each([
    ["has the time that it had left", "2h", ["n0"]],
    ["is over if another needs its room", "62m30s", []],
  ])("a hold that ran out meanwhile %s", async (_, nextAt, claimed) => {
    const { stage, cutOff } = await behindNetwork(1);
    const room = [shape("s", [gpus(1)])];
    await stage.hold("mine", room, { ttl: "2m", limit: "1h" });
    await stage.hold("next", room, { startAt: ms(nextAt), limit: "1h" });
    await stage.job("other", [gpus(1)], { limit: "10m" });
    await stage.pass("1m");
    cutOff("5m");
    await stage.pass("5m30s");
    await stage.job("claimant", [gpus(1)], { hold: "mine", limit: "1h" });
    await stage.pass("1s");
    expect([stage.where("claimant"), stage.where("other").length]).toEqual([claimed, 1 - claimed.length]);
  });

  test("a pod that has not started gets the rest of its time", async () => {
    const { stage, cutOff } = await behindNetwork(1);
    stage.cluster.kubelet = () => "stalls";
    await stage.job("slow", [gpus(1)]);
    await stage.pass("10m");
    cutOff("1h");
    await stage.pass("79m");
    expect(evictionsOf(stage)).toEqual([]);
    await stage.pass("2m");
    expect(evictionsOf(stage)).toHaveLength(1);
  });
});

describe("a pod that has not started", () => {
  test("outlasts a node that is not ready for a second, again and again", async () => {
    const { stage } = await stalled();
    for (let blip = 0; blip < 5; blip++) {
      setNode(stage, "n0", { down: true });
      await stage.pass("1s");
      setNode(stage, "n0", { down: false });
      await stage.pass("20s");
    }
    expect(evictionsOf(stage)).toEqual([]);
  });

  test("is left to pull a large image, also once the event of that has expired, and after a restart", async () => {
    const { stage, set } = await stalled();
    set({ startup: "pulling" });
    await stage.pass("1h");
    set({ startup: undefined });
    await stage.restart();
    await stage.pass("2h");
    expect(evictionsOf(stage)).toEqual([]);
  });

  test("has the whole timeout for a pull that fails after a long init container", async () => {
    const { stage, set } = await stalled();
    set({ started: true });
    await stage.pass("2h");
    set({ started: false, startup: "failing" });
    await stage.pass("31m");
    expect(evictionsOf(stage)).toEqual([ms("2h30m")]);
  });

  test("gets twice as long at each attempt, also after a restart", async () => {
    const { stage } = await stalled();
    await stage.pass("45m");
    await stage.restart();
    await stage.pass("3h");
    expect(evictionsOf(stage).map((at) => Math.floor(at / ms("1m")))).toEqual([30, 90, 210]);
  });
});

test.each([
  ["a gang's", false],
  ["a pod's own", true],
])("%s limit does not run while its volume is made", async (_, ownLimit) => {
  const stage = new Stage(nodes(1, { gpu: 1 }));
  const claim = stage.cluster.claim.bind(stage.cluster);
  stage.cluster.claim = (pod) =>
    new Promise((resolve) => stage.clock.at(ms("40s"), () => resolve(claim(pod))));
  const run = stage.plan("job", [gpus(1)], { limit: "1m", ownLimit }).start();
  const open = [{ key: "default/data", volumes: [], provision: [], shareable: false }];
  stage.cluster.update(run.pods.get(0), { volumes: { attachments: [], exclusive: [], open } });
  await stage.pass("50s");
  await stage.restart();
  await stage.pass("1m");
  expect(stage.log.slice(0, 2)).toMatchObject([
    { what: "bound", at: ms("40s") },
    { what: "expired", at: ms("100s") },
  ]);
});

describe("a pod that is being deleted on a node that is not ready", () => {
  async function stuck(unique) {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const uid = (await stage.job("job", [gpus(1)])).pods.get(0);
    setNode(stage, "n0", { down: true });
    stage.cluster.update(uid, { goneBy: ms("1m"), unique });
    return { stage, isThere: () => stage.cluster.pods.has(uid) };
  }

  test("is removed by force once its grace has passed", async () => {
    const { stage, isThere } = await stuck(false);
    await stage.pass("59s");
    expect(isThere()).toBe(true);
    await stage.pass("1s");
    expect(isThere()).toBe(false);
  });

  test.each([
    ["deleted", (stage) => stage.cluster.removeNode("n0")],
    [
      "out of service",
      (stage) =>
        setNode(stage, "n0", { taints: [{ key: "node.kubernetes.io/out-of-service", effect: "NoExecute" }] }),
    ],
  ])("stays, if it must be unique, until the node is %s", async (_, switchOff) => {
    const { stage, isThere } = await stuck(true);
    await stage.pass("1d");
    expect(isThere()).toBe(true);
    expect(stage.history.filter(({ event }) => event === "PodStranded")).toMatchObject([
      { at: ms("1m"), message: expect.stringContaining("may still run on n0") },
    ]);
    switchOff(stage);
    await stage.pass();
    expect(isThere()).toBe(false);
  });
});

test.each([
  ["a minute after its back-off", {}, "1m10s"],
  ["after 15 minutes, if its back-off cannot be told", { failurePolicy: true }, "15m"],
])("a gang whose controller has stalled gives its room up %s", async (_, terms, patience) => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const run = await stage.job("train", PAIR, terms);
  await stage.job("next", PAIR);
  run.status.retryAt = Infinity;
  stage.cluster.stop(run.pods.get(0), "deleted");
  await stage.pass(`${ms(patience) / 1000 - 1}s`);
  expect(stage.where("train")).toHaveLength(1);
  await stage.restart();
  await stage.pass("1s");
  expect(stage.where("next")).toEqual(["n0", "n1"]);
  expect(stage.history.find(({ event }) => event === "Requeued").message).toMatch(
    `Job/train has not replaced a lost pod within ${patience}.`,
  );
});

test.each([
  ["take-overs do not excuse", "10s", []],
  ["long gaps between leaders excuse", "40s", ["n1"]],
])("%s a controller that has stalled", async (_, gap, left) => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const run = await stage.job("train", PAIR);
  run.status.retryAt = Infinity;
  stage.cluster.stop(run.pods.get(0), "deleted");
  for (let leader = 0; leader < 6; leader++) {
    await stage.pass("3s");
    await stage.restart(gap);
  }
  expect(stage.where("train")).toEqual(left);
});
