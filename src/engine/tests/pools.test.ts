import { describe, expect, test } from "vitest";
import { MemoryProvider } from "../../sim/memory-outside.ts";
import { cpus, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const pool = (name, source, rest = {}) => ({
  name,
  type: name,
  attributes: {},
  rank: 0,
  headroom: 0,
  source,
  ...rest,
});
const fixed = (name, capacity, rest?) => pool(name, { kind: "fixed", capacity }, rest);
const pushed = (name, rest?) => pool(name, { kind: "pushed", ttlMs: ms("5m"), checkoutMs: ms("2m") }, rest);
const provided = (name, rest?) => pool(name, { kind: "provider", pollMs: ms("10s") }, rest);
const once = (units, require = {}) => ({ pools: { once: units, each: {}, require } });
const each = (units) => ({ pools: { once: {}, each: units, require: {} } });
const exactly = (duration) => ({ runs: duration, limit: duration });
const POD = [cpus(1)];

/** With a provider for each pool that has one, of the given totals. */
function stageWith(pools, totals = {}, cluster = nodes(4, { gpu: 1 }), options = {}) {
  const stage = new Stage(cluster, { pools, ...options });
  const providers = Object.fromEntries(
    Object.entries(totals).map(([name, total]) => [name, new MemoryProvider(total)]),
  );
  for (const [name, provider] of Object.entries(providers)) stage.outside.providers.set(name, provider);
  return { stage, ...providers };
}

const grantsOf = (stage, name) =>
  [...stage.cluster.pods.values()].find(({ pod }) => pod.marks.group === name).grants;

describe("a fixed pool", () => {
  test("serves a pod that requests a licence which no node has", async () => {
    const { stage } = stageWith([fixed("matlab", 2, { attributes: { server: "lic1" } })]);
    await stage.job("job", times(2, cpus(1)), each({ matlab: 1 }));
    expect(grantsOf(stage, "job")).toEqual([
      { pool: "matlab", type: "matlab", count: 2, attributes: { server: "lic1" } },
    ]);
    expect(stage.group("job").requests["berth.dev/matlab"]).toBe(2);
  });

  test("makes only the gang that is short of nodes unschedulable", async () => {
    const { stage } = stageWith([fixed("matlab", 1)]);
    await stage.job("holder", [gpus(1)], once({ matlab: 1 }));
    await stage.job("wants-licence", POD, once({ matlab: 1 }));
    await stage.job("wants-nodes", times(4, gpus(1)));
    expect(stage.group("wants-nodes").wait.moreNodesHelp).toBe(true);
    const { reason, message, moreNodesHelp } = stage.group("wants-licence").wait;
    expect([reason, moreNodesHelp]).toEqual(["WaitingForPool", false]);
    expect(message).toBe("Waiting for a pool: needs 1 of matlab (1 pool with too few free).");
  });

  test("is granted with the nodes or not at all", async () => {
    const { stage } = stageWith([fixed("matlab", 1)]);
    await stage.job("too-wide", times(5, gpus(1)), once({ matlab: 1 }));
    await stage.job("narrow", POD, once({ matlab: 1 }));
    expect(stage.jobsThat("bound")).toEqual(["narrow"]);
  });

  test("is reserved and backfilled like nodes, whatever the gang's topology", async () => {
    const { stage } = stageWith(
      [fixed("matlab", 3)],
      {},
      nodes(4, { gpu: 1 }, (i) => ({ rack: `r${i % 2}` })),
    );
    await stage.job("running", POD, { ...once({ matlab: 2 }), ...exactly("10m") });
    await stage.job("wide", times(2, gpus(1)), { ...once({ matlab: 3 }), topology: { required: "rack" } });
    await stage.job("long", POD, { ...once({ matlab: 1 }), ...exactly("1h") });
    await stage.job("short", POD, { ...once({ matlab: 1 }), ...exactly("5m") });
    expect(stage.group("wide").estimate).toMatchObject({ at: ms("10m"), reserved: true, assumed: false });
    await stage.pass("10m");
    expect(stage.jobsThat("bound")).toEqual(["running", "short", "wide"]);
  });

  test("stays taken until the pods that have it are gone, across a restart too", async () => {
    const { stage } = stageWith([fixed("matlab", 1)]);
    const first = await stage.job("first", POD, { ...once({ matlab: 1 }), stops: "5m" });
    await stage.job("second", POD, once({ matlab: 1 }));
    await stage.restart();
    first.delete();
    await stage.pass("1m");
    await stage.restart();
    await stage.pass("1h");
    expect(stage.startOf("second")).toBe(ms("5m"));
  });

  test("can be preempted for", async () => {
    const { stage } = stageWith([fixed("matlab", 1)]);
    await stage.job("bystander", POD);
    await stage.job("low", POD, { ...once({ matlab: 1 }), stops: "10s" });
    await stage.job("high", POD, { ...once({ matlab: 1 }), priority: 1 });
    await stage.pass("1m");
    expect([stage.jobsThat("evicted"), stage.startOf("high")]).toEqual([["low"], ms("10s")]);
  });

  test("gives a further pod more units, and a replacement those of the pod that it replaces", async () => {
    const { stage } = stageWith([fixed("matlab", 3)]);
    const run = await stage.job("elastic", times(4, cpus(1)), { ...each({ matlab: 1 }), size: 2 });
    expect(stage.where("elastic")).toHaveLength(3);
    stage.cluster.finish(run.pods.get(0), "failed");
    await stage.pass();
    expect([stage.where("elastic").length, stage.scheduler.pools()[0].booked]).toEqual([3, 3]);
  });
});

describe("among pools of one type", () => {
  const POOLS = [
    fixed("dear", 1, { type: "qpu", rank: 1, attributes: { vendor: "ibm" } }),
    fixed("cheap", 1, { type: "qpu", rank: 0, attributes: { vendor: "braket" } }),
    fixed("matlab", 1),
  ];

  test.each([
    ["the best rank wins", {}, "cheap"],
    ["an attribute filters, for the types that have it", { vendor: "ibm" }, "dear"],
    ["backend is the pool's name", { backend: "dear" }, "dear"],
  ])("%s", async (_, require, expected) => {
    const { stage } = stageWith(POOLS);
    await stage.job("job", POD, once({ qpu: 1, matlab: 1 }, require));
    expect(
      grantsOf(stage, "job")
        .map((grant) => grant.pool)
        .sort(),
    ).toEqual([expected, "matlab"]);
  });

  test.each([
    [{ abaqus: 1 }, {}, "No pool has the type abaqus."],
    [{ qpu: 1 }, { vendor: "ionq" }, "No pool of type qpu has vendor=ionq."],
    [{ qpu: 1 }, { colour: "red" }, "No pool of type qpu has colour=red."],
    [{ qpu: 2 }, {}, "It needs 2 of qpu from one pool, and the largest has 1."],
  ])("a request for %j with %j says: %s", async (units, require, message) => {
    const { stage } = stageWith(POOLS);
    await stage.job("job", POD, once(units, require));
    expect(stage.group("job").wait).toMatchObject({ reason: "NoSuchPool", message });
  });
});

describe("a pushed pool", () => {
  async function pushedStage(rest?) {
    const { stage } = stageWith([pushed("ansys", rest)]);
    await stage.pass();
    let last = 0;
    const push = async (inUse, sequence = ++last) => {
      const taken = stage.scheduler.push("ansys", { sequence, total: 10, inUse });
      await stage.pass();
      return taken;
    };
    return { stage, push, free: () => stage.scheduler.pools()[0].free };
  }

  test("is unavailable before its first report and once that is stale, and holds no reservation then", async () => {
    const { stage, push } = await pushedStage();
    await stage.job("first", POD, once({ ansys: 1 }));
    expect(stage.group("first").wait.message).toContain("1 pool with no recent figures");
    expect(stage.group("first").estimate).toBeUndefined();
    await push(0);
    await stage.pass("5m");
    await stage.job("second", POD, once({ ansys: 1 }));
    expect(stage.jobsThat("bound")).toEqual(["first"]);
  });

  test("ignores a report that is not newer", async () => {
    const { push, free } = await pushedStage();
    expect([await push(4, 7), await push(0, 6), await push(0, 7), free()]).toEqual([true, false, false, 6]);
  });

  test("keeps headroom free for outside users", async () => {
    const { push, free } = await pushedStage({ headroom: 3 });
    await push(2);
    expect(free()).toBe(5);
  });

  test("counts a job once, before and after it checks out", async () => {
    const { stage, push, free } = await pushedStage();
    await push(3);
    await stage.job("job", POD, once({ ansys: 4 }));
    const seen = [];
    for (const inUse of [3, 5, 7, 8, 4]) seen.push((await push(inUse)) && free());
    expect(seen).toEqual([3, 3, 3, 2, 6]);
  });

  test("stops counting twice a checkout that a check-in hid", async () => {
    const { stage, push, free } = await pushedStage();
    await push(4);
    await stage.job("job", POD, once({ ansys: 4 }));
    await stage.pass("2m");
    await push(4);
    expect(free()).toBe(6);
  });
});

describe("a provider", () => {
  test("is asked only while its pool is wanted, and leases only once the nodes have fitted", async () => {
    const { stage, spot } = stageWith([provided("spot")], { spot: 4 });
    await stage.job("filler", times(4, gpus(1)), exactly("1h"));
    await stage.pass("30m");
    expect(spot.polls).toBe(0);
    spot.attributes = { instances: "i-1,i-2" };
    await stage.job("job", [gpus(1)], { ...once({ spot: 2 }), runs: "10m" });
    await stage.pass("29m");
    expect([spot.polls, spot.leases.size]).toEqual([175, 0]);
    await stage.pass("1m");
    expect([spot.inUse, grantsOf(stage, "job")[0].attributes]).toEqual([2, { instances: "i-1,i-2" }]);
    await stage.pass("10m");
    const { polls } = spot;
    await stage.pass("1h");
    expect([spot.inUse, spot.polls, stage.store.leases.size]).toEqual([0, polls, 0]);
  });

  test("has Berth's own leases counted once", async () => {
    const { stage, matlab } = stageWith([provided("matlab")], { matlab: 4 });
    matlab.outside = 1;
    await stage.job("first", POD, once({ matlab: 2 }));
    await stage.pass("1m");
    await stage.restart();
    expect(stage.scheduler.pools()[0]).toMatchObject({ total: 4, booked: 2, outside: 1, free: 1 });
  });

  test("that never answers holds up nobody else", async () => {
    const { stage } = stageWith([provided("slow")], { slow: 999 }, nodes(2, { cpu: 64 }));
    stage.outside.lease = () => new Promise(() => {});
    for (let i = 0; i < 100; i++) stage.plan(`stuck${i}`, POD, once({ slow: 1 })).start();
    await stage.pass();
    await stage.job("plain", POD);
    expect(stage.jobsThat("bound")).toEqual(["plain"]);
  });

  test("that is down makes its pool unknown, and says why", async () => {
    const { stage, matlab } = stageWith([provided("matlab")], { matlab: 4 });
    matlab.down = "connection refused";
    await stage.job("job", POD, once({ matlab: 1 }));
    expect(stage.scheduler.pools()[0]).toMatchObject({ free: undefined, problem: "connection refused" });
    matlab.down = undefined;
    await stage.pass("10s");
    expect(stage.where("job")).toHaveLength(1);
  });

  test("that refuses has the earlier leases undone, and the gang backs off holding nothing", async () => {
    const { stage, a, b } = stageWith([provided("a"), provided("b")], { a: 1, b: 1 });
    const tries = [];
    b.lease = () => tries.push(stage.clock.now() / 1000) && { failure: "no capacity" };
    await stage.job("job", times(4, gpus(1)), once({ a: 1, b: 1 }));
    await stage.pass("4m");
    expect(tries).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
    expect(stage.group("job")).toMatchObject({
      state: "queued",
      sequence: 1,
      attempt: 10,
      estimate: undefined,
    });
    expect(stage.group("job").wait.message).toContain("pool b gave no lease: no capacity");
    await stage.job("other", times(4, gpus(1)));
    expect([a.inUse, stage.jobsThat("bound")]).toEqual([0, ["other"]]);
  });

  test("that refuses gives the next pool of its type a turn", async () => {
    const pools = ["east", "west", "south"].map((name, rank) => provided(name, { type: "spot", rank }));
    const { stage, east, west } = stageWith(pools, { east: 1, west: 1, south: 1 });
    for (const provider of [east, west]) provider.lease = () => ({ failure: "no capacity" });
    await stage.job("job", POD, once({ spot: 1 }));
    await stage.pass("3s");
    expect(grantsOf(stage, "job")[0].pool).toBe("south");
  });

  test("whose reply is lost leaks nothing", async () => {
    const { stage, spot } = stageWith([provided("spot")], { spot: 1 });
    stage.outside.lease = async (_, id, count) => spot.lease(id, count) && { failure: "timed out" };
    await stage.job("job", POD, once({ spot: 1 }));
    expect([stage.group("job").attempt, spot.inUse]).toEqual([2, 0]);
  });

  test("is asked for the same lease again after a crash", async () => {
    const { stage, spot } = stageWith([provided("spot")], { spot: 2 });
    const lease = stage.outside.lease.bind(stage.outside);
    stage.outside.lease = (...request) => {
      stage.crash();
      stage.outside.lease = lease;
      return lease(...request);
    };
    await stage.job("job", POD, once({ spot: 1 }));
    await stage.restart();
    expect([stage.where("job").length, spot.inUse]).toEqual([1, 1]);
  });

  test("gets its lease back in the end, though it was down when the job ended and Berth has restarted", async () => {
    const { stage, spot } = stageWith([provided("spot")], { spot: 1 });
    await stage.job("job", POD, { ...once({ spot: 1 }), runs: "1m" });
    spot.down = "connection refused";
    await stage.pass("1h");
    await stage.restart();
    spot.down = undefined;
    await stage.pass("1m");
    expect([spot.inUse, stage.store.leases.size]).toEqual([0, 0]);
  });

  test("that loses a lease sends the running gang back, to start again with a new one", async () => {
    const { stage, spot } = stageWith([provided("spot")], { spot: 1 });
    await stage.job("job", times(2, cpus(1)), once({ spot: 1 }));
    const [first] = spot.leases.keys();
    spot.lose(first);
    await stage.pass("15s");
    expect(stage.group("job")).toMatchObject({ state: "running", attempt: 2 });
    expect([spot.leases.size, spot.leases.has(first)]).toEqual([1, false]);
  });
});

test("a group with no pod running gives its pool to the one that its further pods wait behind", async () => {
  const seat = {
    name: "seat",
    type: "seat",
    attributes: {},
    rank: 0,
    headroom: 0,
    source: { kind: "fixed", capacity: 1 },
  };
  const stage = new Stage(nodes(1, { cpu: 1 }), { pools: [seat] });
  const terms = { runs: "1m", pools: { once: { seat: 1 }, each: {}, require: {} } };
  await stage.job("tasks", times(2, cpus(1)), { ...terms, size: 1 });
  await stage.job("urgent", [cpus(1)], { ...terms, priority: 1, preempts: false });
  await stage.pass("3m");
  expect(stage.startOf("urgent")).toBe(ms("1m"));
  expect(stage.group("tasks").outcome).toBe("Succeeded");
});
