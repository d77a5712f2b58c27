import { describe, expect, test } from "vitest";
import { MemoryProvider } from "../../sim/memory-outside.ts";
import { Hybrid, task, whole } from "./hybrid.fixture.ts";
import { ms, shape, times } from "./stage.fixture.ts";

const pool = (name, source) => ({ name, type: name, attributes: {}, rank: 0, headroom: 0, source });
const QPU = pool("qpu", { kind: "fixed", capacity: 1 });
const wants = (each) => ({ pools: { each, once: {}, require: {} } });
const booked = (stage) => stage.scheduler.pools().map((some) => some.booked);

/** A producer's Job, and a Job of two consumers. */
async function twoJobs(stage, { shared = {}, ...both } = {}, ofProducer = {}, ofConsumers = {}) {
  const options = (role) => ({ group: "vqe", runs: "10m", shared: { role, ...shared }, ...both });
  const producer = await stage.job("p", [whole], { ...options("producer"), ...ofProducer });
  const consumers = await stage.job("c", times(2, whole), { ...options("consumer"), ...ofConsumers });
  return { producer, consumers };
}

describe("released consumers that cannot fit", () => {
  async function stranded(nodesLost, shared = {}) {
    const stage = new Hybrid(3, { pools: [QPU] });
    const run = await stage.gang("vqe", 2, shared, wants({ qpu: 1 }));
    const lost = [...stage.cluster.nodes.values()].slice(-nodesLost);
    for (const node of lost) stage.cluster.setNode({ ...node, cordoned: true });
    await stage.tell(run, [task(1)]);
    return { stage, run, mend: () => lost.map((node) => stage.cluster.setNode(node)) };
  }

  test.each([
    ["on any nodes", 2],
    ["beside their producer", 1],
  ])("%s give up the producer's node and pool, and keep their place", async (_, nodesLost) => {
    const { stage, run, mend } = await stranded(nodesLost);
    await stage.pass("4m");
    await stage.restart();
    expect(stage.where("vqe")).toHaveLength(1);
    await stage.pass("2m");
    expect(stage.group("vqe")).toMatchObject({ state: "queued", sequence: 1, wait: { reason: "NeverFits" } });
    expect([stage.where("vqe"), booked(stage)]).toEqual([[], [0]]);
    mend();
    await stage.pass();
    expect(stage.live(run, 0).briefing.earlier).toMatchObject([{ id: "t1" }]);
  });

  test("start after all if the nodes are soon back", async () => {
    const { stage, mend } = await stranded(2);
    await stage.pass("3m");
    mend();
    await stage.pass("5m");
    expect(stage.group("vqe")).toMatchObject({ state: "running", attempt: 1 });
  });

  test("are ended at the longest wait", async () => {
    const { stage } = await stranded(2, { longestWaitMs: ms("90s") });
    await stage.pass("90s");
    expect(stage.group("vqe").outcome).toBe("NotReleased");
  });

  test("are not those that only wait for their turn", async () => {
    const stage = new Hybrid(3);
    const run = await stage.gang("vqe", 2, { longestWaitMs: ms("1m") });
    await stage.job("busy", times(2, whole), { runs: "20m" });
    await stage.tell(run, [task(1)]);
    await stage.pass("20m");
    expect(stage.group("vqe")).toMatchObject({ state: "running", attempt: 1 });
  });
});

describe.each([{}, { size: 3 }])("consumers whose producer's own Job, with %j,", (size) => {
  test("has failed are ended at once", async () => {
    const stage = new Hybrid(3);
    const { producer, consumers } = await twoJobs(stage, size, { backoffLimit: 0 });
    await stage.finish(producer, "failed");
    expect(stage.group("vqe").outcome).toBe("NotReleased");
    expect(consumers.over).toBe(true);
  });

  test("is deleted wait 15 minutes for another", async () => {
    const stage = new Hybrid(3);
    const { producer } = await twoJobs(stage, size);
    producer.delete();
    await stage.pass("14m");
    expect(stage.group("vqe").outcome).toBeUndefined();
    await stage.pass("1m");
    expect(stage.group("vqe").outcome).toBe("NotReleased");
  });
});

describe("a consumers' start that fails leaves the producer alone", () => {
  test("for a refused lease, and holds no other lease of theirs meanwhile", async () => {
    const provided = (name) => pool(name, { kind: "provider", pollMs: ms("10s") });
    const stage = new Hybrid(3, { pools: [QPU, provided("a"), provided("b")] });
    const [a, b] = [new MemoryProvider(2), new MemoryProvider(2)];
    stage.outside.providers.set("a", a).set("b", b);
    const tries = [];
    b.lease = () =>
      tries.push(stage.clock.now() / 1000) < 9 ? { failure: "no capacity" } : { attributes: {} };
    const { producer } = await twoJobs(stage, { limit: "1m" }, wants({ qpu: 1 }), wants({ a: 1, b: 1 }));
    await stage.tell(producer, [task(1)]);
    await stage.pass("100s");
    await stage.restart();
    expect(stage.group("vqe")).toMatchObject({
      state: "standby",
      attempt: 1,
      wait: { reason: "BackingOff" },
    });
    expect([booked(stage), a.inUse]).toEqual([[1, 0, 0], 0]);
    await stage.pass("90s");
    expect(tries).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
    expect(stage.where("vqe")).toHaveLength(3);
    expect(stage.jobsThat("evicted")).toEqual([]);
  });

  test("for a binding that is refused again and again", async () => {
    const stage = new Hybrid(2);
    const run = await stage.gang("vqe", 1);
    const { bind } = stage.cluster;
    stage.cluster.bind = async () => ({ result: "refused", cause: "a webhook says no" });
    await stage.tell(run, [task(1)]);
    await stage.pass("3m");
    stage.cluster.bind = bind;
    await stage.pass("2m");
    expect(stage.group("vqe")).toMatchObject({ state: "running", attempt: 1 });
  });
});

describe("a shared gang with a hold", () => {
  async function holding(ttl) {
    const stage = new Hybrid(5);
    await stage.pass();
    await stage.hold("h", [shape("all", times(3, whole))], { ttl, limit: "15m" });
    const run = await stage.gang("vqe", 2, {}, { hold: "h" });
    await stage.tell(run, [task(9)], { estimateSeconds: 300 });
    await stage.job("other", times(2, whole), { limit: "1h" });
    return { stage, run };
  }

  test("books no room beside it, and starts its consumers in it", async () => {
    const { stage, run } = await holding("10m");
    expect(stage.where("other")).toHaveLength(2);
    expect(stage.group("vqe").estimate).toMatchObject({ at: ms("5m"), reserved: true });
    await stage.tell(run, [task(1)]);
    expect([stage.where("vqe").length, await stage.holds()]).toEqual([3, []]);
  });

  test("books its room as usual once the hold has run out", async () => {
    const { stage } = await holding("1m");
    await stage.job("late", times(2, whole), { limit: "1h" });
    await stage.pass("90s");
    expect([stage.where("other").length, stage.where("late")]).toEqual([2, []]);
  });
});
