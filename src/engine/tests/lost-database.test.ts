import { describe, expect, test } from "vitest";
import { MemoryProvider } from "../../sim/memory-outside.ts";
import { MemoryStore } from "../../sim/memory-store.ts";
import { Random } from "../../sim/random.ts";
import { cpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const pool = (name, source, type = name) => ({ name, type, attributes: {}, rank: 0, headroom: 0, source });
const PROVIDED = { kind: "provider", pollMs: ms("10s") };
const once = (units) => ({ pools: { once: units, each: {}, require: {} } });
const each = (units) => ({ pools: { once: {}, each: units, require: {} } });
const PAIR = times(2, cpus(1));

function site(pools = [pool("spot", PROVIDED)], total = 4) {
  const stage = new Stage(nodes(4, {}), { pools });
  const spot = new MemoryProvider(total);
  for (const { name, source } of pools) if (source === PROVIDED) stage.outside.providers.set(name, spot);
  return { stage, spot };
}

async function backUp(stage) {
  stage.crash();
  await stage.pass();
  const [{ stored }, copy] = [await stage.store.lead(), new MemoryStore()];
  await (await copy.lead()).commit({ ...stored, deleted: { members: [], leases: [], reservations: [] } });
  copy.watchedUntil = stored.watchedUntil;
  await stage.restart();
  return copy;
}

/** Berth comes back on another database, by default an empty one. */
async function lose(stage, meanwhile = () => {}, store = new MemoryStore()) {
  stage.crash();
  meanwhile();
  await stage.pass();
  stage.store = store;
  await stage.restart();
}

const livePods = (stage) => Array.from(stage.cluster.pods.values(), ({ pod }) => pod);
const podsOf = (stage, name) => livePods(stage).filter(({ marks }) => marks.group === name);
const holders = (spot) => spot.list().map(({ group }) => group.replace("default/", ""));
const booked = (stage) => stage.scheduler.pools().map(({ booked }) => booked);
const finish = (stage, name) => {
  for (const { uid } of podsOf(stage, name)) stage.cluster.finish(uid, "succeeded");
};

/** Makes a gang's lease and pods as 0.1.0 left them: the id unsigned, and named by no pod. */
function asOfTheRelease(stage, spot, name) {
  const { id, count, group } = spot.list().find(({ id }) => id.startsWith(`${name}.`));
  spot.release(id);
  spot.lease(id.replace(/-memory$/, ""), count, group);
  for (const { uid, granted } of podsOf(stage, name))
    stage.cluster.update(uid, { granted: { ...granted, leases: [] } });
}

describe("after a lost database", () => {
  test("a running gang keeps its lease, an ended one's goes back, and others' are left alone", async () => {
    const { stage, spot } = site();
    spot.lease("pod-t-0-elsewhere", 1, "default/ended");
    await stage.job("runs", PAIR, each({ spot: 1 }));
    await stage.job("ended", PAIR, once({ spot: 1 }));
    await lose(stage, () => finish(stage, "ended"));
    expect(holders(spot)).toEqual(["ended", "runs"]);
    expect(stage.scheduler.pools()).toMatchObject([{ booked: 2, outside: 1, free: 1 }]);
    finish(stage, "runs");
    await stage.pass();
    expect([...spot.leases.keys()]).toEqual(["pod-t-0-elsewhere"]);
    expect(stage.store.leases.size).toBe(0);
  });

  test("a running gang's lease goes back at its end, though the provider lists nothing", async () => {
    const { stage, spot } = site();
    spot.lists = false;
    await stage.job("runs", PAIR, { ...once({ spot: 1 }), runs: "1h" });
    await lose(stage);
    expect([holders(spot), booked(stage)]).toEqual([["runs"], [1]]);
    await stage.pass("1h");
    expect(holders(spot)).toEqual([]);
  });

  test("a replacement runs under the same lease, and is told its attributes", async () => {
    const { stage, spot } = site();
    spot.attributes = { host: "bench-3" };
    await stage.job("runs", PAIR, once({ spot: 1 }));
    const [id] = spot.leases.keys();
    await lose(stage, () => stage.cluster.stop(podsOf(stage, "runs")[0].uid, "deleted"));
    await stage.pass("1m");
    const grants = Array.from(stage.cluster.pods.values(), ({ grants }) => grants);
    expect(grants).toMatchObject(times(2, [{ lease: id, attributes: { host: "bench-3" } }]));
    expect([...spot.leases.keys()]).toEqual([id]);
  });

  test("pods that are stopping keep their lease until they have gone, across a restart too", async () => {
    const { stage, spot } = site();
    const job = await stage.job("stops", PAIR, { ...once({ spot: 1 }), stops: "30s" });
    await lose(stage, () => job.suspend());
    await stage.restart("10s");
    expect(holders(spot)).toEqual(["stops"]);
    await stage.pass("20s");
    expect(holders(spot)).toEqual([]);
  });

  test("the release's leases are known by their pods, even if the provider answers only after a restart", async () => {
    const { stage, spot } = site();
    spot.lease("unknown-t-0", 1, "default/runs");
    await stage.job("runs", PAIR, once({ spot: 1 }));
    await stage.job("ended", PAIR, once({ spot: 1 }));
    await lose(stage, () => {
      for (const name of ["runs", "ended"]) asOfTheRelease(stage, spot, name);
      finish(stage, "ended");
      spot.down = "connection refused";
    });
    await stage.restart("1m");
    spot.down = undefined;
    await stage.pass("1m");
    expect([holders(spot), booked(stage)]).toEqual([["runs", "runs"], [1]]);
    finish(stage, "runs");
    await stage.pass();
    expect([...spot.leases.keys()]).toEqual(["unknown-t-0"]);
  });

  test("a pool does not give back the lease of another pool with the same provider", async () => {
    const { stage, spot } = site([pool("first", PROVIDED), pool("second", PROVIDED)]);
    await stage.job("runs", PAIR, once({ second: 1 }));
    await lose(stage, () => asOfTheRelease(stage, spot, "runs"));
    expect([holders(spot), booked(stage)]).toEqual([["runs"], [0, 1]]);
  });

  test("a fixed pool's units are counted again, in the pool that gave them", async () => {
    const fixed = (name, capacity) => pool(name, { kind: "fixed", capacity }, "seat");
    const { stage } = site([fixed("small", 1), fixed("large", 2)]);
    await stage.job("runs", PAIR, { ...each({ seat: 1 }), runs: "1h" });
    await lose(stage);
    await stage.job("next", PAIR, each({ seat: 1 }));
    expect([booked(stage), stage.where("next")]).toEqual([[0, 2], []]);
    await stage.pass("1h");
    expect(stage.where("next")).toHaveLength(2);
  });

  test("a pushed pool's units are counted once", async () => {
    const { stage } = site([pool("seat", { kind: "pushed", ttlMs: ms("1h"), checkoutMs: ms("2m") })]);
    await stage.pass();
    stage.scheduler.push("seat", { sequence: 1, total: 5, inUse: 1 });
    await stage.job("runs", PAIR, each({ seat: 1 }));
    await stage.pass("10m");
    await lose(stage);
    stage.scheduler.push("seat", { sequence: 2, total: 5, inUse: 3 });
    await stage.pass();
    expect(stage.scheduler.pools()).toMatchObject([{ booked: 2, outside: 1, free: 2 }]);
  });

  test("a pod gains nothing by naming another installation's lease, or more units than it asks for", async () => {
    const { stage, spot } = site();
    spot.lease("pod-t-0-elsewhere", 1, "default/runs");
    await stage.job("runs", [cpus(1)], once({ spot: 1 }));
    const [{ uid, granted }] = podsOf(stage, "runs");
    const leases = [
      { ...granted.leases[0], count: 1000 },
      { pool: "spot", id: "pod-t-0-elsewhere", count: 1 },
    ];
    await lose(stage, () => stage.cluster.update(uid, { granted: { ...granted, leases } }));
    expect(booked(stage)).toEqual([1]);
    finish(stage, "runs");
    await stage.pass();
    expect([...spot.leases.keys()]).toEqual(["pod-t-0-elsewhere"]);
  });
});

test("after a restore, a gang that has started again since has its new lease, and not the backup's", async () => {
  const { stage, spot } = site();
  await stage.job("runs", PAIR, once({ spot: 1 }));
  const backup = await backUp(stage);
  spot.lose([...spot.leases.keys()][0]);
  await stage.pass("5m");
  const second = [...spot.leases.keys()];
  expect(second).not.toEqual([...backup.leases.keys()]);
  await lose(stage, undefined, backup);
  expect([[...spot.leases.keys()], [...stage.store.leases.keys()]]).toEqual([second, second]);
  expect(stage.where("runs")).toHaveLength(2);
});

test.each(Array.from({ length: 40 }, (_, seed) => seed))(
  "losses and restores at random overbook nothing, take no lease from a pod, and leak none (seed %i)",
  async (seed) => {
    const random = Random.keyed(seed, "lost database");
    const { stage, spot } = site([pool("spot", PROVIDED), pool("seat", { kind: "fixed", capacity: 4 })], 5);
    spot.lease("pod-t-0-elsewhere", 1, "default/job0");
    let [jobs, backup] = [0, undefined];
    const somePod = () => livePods(stage).length > 0 && random.pick(livePods(stage)).uid;
    const submit = () =>
      stage.job(`job${jobs++}`, times(random.int(1, 3), cpus(1)), {
        ...each({ spot: random.int(0, 1), seat: 1 }),
        runs: `${random.int(10, 300)}s`,
      });
    const steps = [
      submit,
      submit,
      () => stage.cluster.stop(somePod(), "deleted"),
      () => stage.restart(`${random.int(0, 100)}s`),
      () => lose(stage, () => stage.cluster.finish(somePod(), "succeeded")),
      async () => {
        const older = backup;
        if (older) await lose(stage, undefined, older);
        backup = older ? undefined : await backUp(stage);
      },
    ];
    for (let i = 0; i < 30; i++) {
      await random.pick(steps)();
      await stage.pass(`${random.int(0, 40)}s`);
      const running = livePods(stage).filter(({ node }) => node !== undefined);
      expect(running.length).toBeLessThanOrEqual(4);
      expect(running.filter(({ marks }) => marks.pools.each.spot).length).toBeLessThan(spot.inUse);
      for (const { id } of running.flatMap(({ granted }) => granted.leases))
        expect([...spot.leases.keys()]).toContain(id);
    }
    await stage.pass("2h");
    expect([livePods(stage), [...spot.leases.keys()], booked(stage)]).toEqual([
      [],
      ["pod-t-0-elsewhere"],
      [0, 0],
    ]);
  },
);
