import { describe, expect, test } from "vitest";
import { claimFor, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { nodeOf } from "../../sim/job.ts";
import { GPU, gpus, ms, Stage, shape, times } from "./stage.fixture.ts";

/** One-GPU nodes `a0`, `a1`, …, from the number in each rack. Racks `a` to `c` are in one zone. */
function racks(sizes) {
  return Object.entries<number>(sizes).flatMap(([rack, size]) =>
    Array.from({ length: size }, (_, i) =>
      nodeOf(`${rack}${i}`, { [GPU]: 1 }, { rack, zone: rack < "d" ? "east" : "west" }),
    ),
  );
}

const of = (size, rest = {}) => ({ slices: [{ key: "rack", size, ...rest }] });
const pods = (count) => times(count, gpus(1));
const live = (stage, name) =>
  [...stage.cluster.pods.values()]
    .map(({ pod }) => pod)
    .filter((pod) => pod.marks?.group === name && pod.goneBy === undefined && pod.phase === "live")
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
/** In order of index. */
const nodesOf = (stage, name) => live(stage, name).flatMap(({ node }) => node ?? []);
const racksOf = (stage, name) =>
  nodesOf(stage, name)
    .map(([rack]) => rack)
    .join("");
const busy = (stage, node, runs?) =>
  stage.pod(`on-${node}`, gpus(1), { node, runs, timeLimitMs: runs && ms(runs) });
const slicedShape = (count, size) => {
  const plain = shape("sliced", pods(count));
  return { ...plain, roles: [{ ...plain.roles[0], rank: { sequence: "shape", ...of(size) } }] };
};

describe("a gang with slices", () => {
  test("starts with each run of indexes in one rack, and a short last run where that fits", async () => {
    const stage = new Stage(racks({ a: 1, b: 4, c: 2, d: 3 }));
    await stage.job("gang", pods(8), of(3));
    expect(racksOf(stage, "gang")).toBe("bbbdddcc");
  });

  test("keeps its slices inside a required zone", async () => {
    const stage = new Stage(racks({ a: 3, b: 1, d: 2, e: 3 }));
    await stage.job("gang", pods(4), { ...of(2), topology: { required: "zone" } });
    expect(racksOf(stage, "gang")).toBe("ddee");
  });

  test("never fits only if the racks are too small with nothing running", async () => {
    const stage = new Stage(racks({ a: 3, b: 3, c: 2 }));
    await busy(stage, "a0", "10m");
    await stage.job("never", pods(8), of(2));
    await stage.job("later", pods(6), of(3));
    expect(stage.group("never").wait).toMatchObject({
      reason: "NeverFits",
      message: expect.stringContaining(
        "needs 4 slices of 2 pods, each in one rack, and there is room for 3 with nothing",
      ),
    });
    expect(stage.group("later").wait.reason).toBe("Resources");
  });

  test("reserves the racks that are whole first, however many pods end before, and backfill keeps out", async () => {
    const scraps = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`x${i}-`, 1]));
    const stage = new Stage(racks({ a: 2, b: 2, c: 2, ...scraps }));
    for (const [i, rack] of Object.keys(scraps).entries()) await busy(stage, `${rack}0`, `${i + 1}m`);
    await busy(stage, "b0", "45m");
    await busy(stage, "c0", "90m");
    const start = stage.clock.now();
    await stage.job("gang", pods(4), of(2));
    expect(stage.group("gang").estimate).toMatchObject({ at: start + ms("45m"), reserved: true });
    await stage.job("long", pods(1));
    await stage.job("short", pods(3), { limit: "30s", runs: "20s" });
    expect([racksOf(stage, "long"), racksOf(stage, "short")]).toEqual(["c", "aab"]);
    await stage.restart();
    expect(stage.group("gang").estimate).toMatchObject({ at: start + ms("45m"), reserved: true });
    await stage.pass("45m");
    expect(racksOf(stage, "gang")).toBe("aabb");
  });

  test("loses a reservation whose node has moved to another rack", async () => {
    const stage = new Stage(racks({ a: 2, b: 2 }));
    await busy(stage, "a0", "10m");
    await busy(stage, "b0", "20m");
    const start = stage.clock.now();
    await stage.job("gang", pods(2), of(2));
    stage.cluster.setNode(nodeOf("a1", { [GPU]: 1 }, { rack: "c" }));
    await stage.pass("1s");
    expect(stage.group("gang").estimate.at).toBe(start + ms("20m"));
  });

  test("preempts only those who are in the way of a slice", async () => {
    const stage = new Stage(racks({ a: 1, b: 2, c: 2 }));
    await busy(stage, "c0");
    for (const name of ["in-a", "in-b", "also-in-b", "in-c"])
      await stage.job(name, [
        gpus(1, {
          nodeRules: { required: [[{ labels: [{ key: "rack", operator: "In", values: [name.at(-1)] }] }]] },
        }),
      ]);
    await stage.job("gang", pods(2), { ...of(2), priority: 1 });
    await stage.pass("1m");
    expect(stage.jobsThat("evicted").sort()).toEqual(["also-in-b", "in-b"]);
    expect(racksOf(stage, "gang")).toBe("bb");
  });

  test("starts with its first slices, and each further one joins whole or not at all", async () => {
    const stage = new Stage(racks({ a: 3, b: 2, c: 2 }));
    await busy(stage, "c0", "10m");
    await stage.job("gang", pods(6), { ...of(2), size: 2 });
    expect(racksOf(stage, "gang")).toBe("bbaa");
    await stage.pass("10m");
    expect(racksOf(stage, "gang")).toBe("bbaacc");
  });

  test("leaves room in a rack for the rest of a slice that its size cuts through", async () => {
    const stage = new Stage(racks({ a: 1, b: 3, c: 3 }));
    await stage.job("gang", pods(6), { ...of(3), size: 4 });
    expect(racksOf(stage, "gang")).toBe("bbbccc");
  });

  test("starts with soft slices apart only if it must", async () => {
    const stage = new Stage(racks({ a: 1, b: 1, c: 2 }));
    await stage.job("first", pods(2), of(2, { soft: true }));
    await stage.job("second", pods(2), of(2, { soft: true }));
    expect([racksOf(stage, "first"), racksOf(stage, "second")]).toEqual(["cc", "ab"]);
  });

  test("takes only the racks whose devices suit its claims", async () => {
    const NIC = "nic.example.com/devices";
    const cluster = racks({ a: 2, b: 2, c: 3 }).map((node) =>
      withInventory(node, {
        devices: devicesIn(node.name, NIC, 2, (i) => ({
          attributes: { "example.com/bus": node.name === "b1" ? i : 0 },
        })),
      }),
    );
    const claim = {
      ...claimFor("nics", [{ name: "pair", class: NIC, count: 2 }]),
      constraints: [{ attribute: "example.com/bus", requests: [] }],
    };
    const stage = new Stage(cluster);
    await stage.job("gang", times(4, withClaims(gpus(1), claim)), of(2));
    await stage.job("never", times(6, withClaims(gpus(1), claim)), of(2));
    expect([racksOf(stage, "gang"), stage.group("never").wait.reason]).toEqual(["aacc", "NeverFits"]);
  });

  test("is held if its pods disagree on them", async () => {
    const stage = new Stage(racks({ a: 4 }));
    const marks = { group: "gang", size: { pods: 2, source: "its size" } };
    for (const size of [1, 2])
      await stage.pod(`p${size}`, gpus(1), { marks, rank: { sequence: "", ...of(size) } });
    expect(stage.group("gang").wait).toMatchObject({
      reason: "InvalidGroup",
      message: 'Its pods disagree on its slices: p1 says "1 in one rack" and p2 says "2 in one rack".',
    });
  });
});

describe("a lost pod's replacement", () => {
  test("takes the place that its index had", async () => {
    const stage = new Stage(racks({ a: 2, b: 2 }));
    await stage.job("gang", pods(4), of(2));
    const [first, , , last] = live(stage, "gang");
    for (const { uid } of [last, first]) stage.cluster.finish(uid, "failed");
    await stage.pass("5s");
    expect(nodesOf(stage, "gang")).toEqual(["a0", "a1", "b0", "b1"]);
  });

  test.each([false, true])(
    "rejoins its slice's rack if its node has gone, with a restart: %s",
    async (restarts) => {
      const stage = new Stage(racks({ a: 1, b: 3, c: 3 }));
      await stage.job("gang", pods(4), of(2));
      if (restarts) stage.crash();
      stage.cluster.removeNode("c0");
      stage.cluster.finish(live(stage, "gang")[2].uid, "failed");
      if (restarts) await stage.restart();
      await stage.pass("5s");
      expect(nodesOf(stage, "gang")).toEqual(["b0", "b1", "c2", "c1"]);
      expect(stage.group("gang").attempt).toBe(1);
    },
  );

  test("starts in no other rack, so the gang is placed anew if its own is full", async () => {
    const stage = new Stage(racks({ a: 2, b: 2, c: 3 }));
    await stage.job("gang", pods(4), of(2));
    stage.cluster.removeNode("b0");
    stage.cluster.finish(live(stage, "gang")[2].uid, "failed");
    await stage.pass("5s");
    expect(racksOf(stage, "gang")).toBe("aab");
    expect(stage.group("gang").wait.message).toContain("the rest of its slice is on rack=b");
    await stage.pass("2m");
    expect(racksOf(stage, "gang")).toBe("aacc");
  });

  test("goes to the rack that lacks a pod, if pods have no index", async () => {
    const stage = new Stage(racks({ a: 3, b: 3 }));
    const terms = {
      marks: { group: "gang", size: { pods: 4, source: "its size" } },
      rank: { sequence: "", ...of(2) },
    };
    for (const name of ["p", "q", "r", "s"]) await stage.pod(name, gpus(1), terms);
    expect(stage.where("gang")).toEqual(["a0", "a1", "b0", "b1"]);
    const lost = live(stage, "gang").find(({ node }) => node === "b0");
    stage.cluster.removeNode("b0");
    stage.cluster.finish(lost.uid, "failed");
    await stage.pod("t", gpus(1), terms);
    expect(stage.where("gang")).toEqual(["a0", "a1", "b1", "b2"]);
  });
});

describe("room for pods that do not exist yet", () => {
  test.each([false, true])(
    "is kept in slices, and filled index by index, with a restart: %s",
    async (restarts) => {
      const stage = new Stage(racks({ a: 2, b: 3, c: 3 }));
      await stage.job("gang", pods(5), {
        ...of(3),
        late: { first: 1, after: "ready", oneByOne: true, lagMs: 700 },
      });
      await stage.pass("1s");
      if (restarts) await stage.restart();
      await stage.job("other", pods(3));
      await stage.pass("1m");
      expect(nodesOf(stage, "gang")).toEqual(["b0", "b1", "b2", "a0", "a1"]);
    },
  );

  test("is held in slices, in which the gang then starts", async () => {
    const stage = new Stage(racks({ a: 1, b: 3, c: 2 }));
    await stage.pass();
    expect(await stage.hold("h", [slicedShape(4, 2)])).toMatchObject({ nodes: ["b0", "b1", "c0", "c1"] });
    await stage.restart();
    await stage.job("other", pods(2));
    await stage.job("gang", pods(4), { ...of(2), hold: "h" });
    expect(racksOf(stage, "gang")).toBe("bbcc");
  });

  test("is held in another rack, a whole slice at a time, once a node has gone", async () => {
    const stage = new Stage(racks({ a: 1, b: 2, c: 3 }));
    await stage.pass();
    await stage.hold("h", [slicedShape(2, 2)]);
    await stage.restart();
    stage.cluster.removeNode("b0");
    await stage.pass("1s");
    expect(await stage.holds()).toMatchObject([{ nodes: ["c0", "c1"] }]);
  });

  test("is asked about in slices", async () => {
    const stage = new Stage(racks({ a: 3, b: 3, c: 1 }));
    await busy(stage, "b0", "10m");
    const ask = async (count) => (await stage.query([slicedShape(count, 3)], { most: true }))[0];
    expect(await ask(3)).toMatchObject({ fits: "now", most: 5 });
    expect(await ask(6)).toMatchObject({ fits: "later", estimatedStart: stage.clock.now() + ms("10m") });
    expect(await stage.query([slicedShape(4, 4)])).toMatchObject([{ fits: "never" }]);
  });
});

describe("neighbouring indexes", () => {
  const mixed = ["x", "y", "x", "z", "y", "z"].map((rack, i) =>
    nodeOf(`n${i}`, { [GPU]: 2 }, { rack, zone: "east" }),
  );

  test("run through one rack after another, and one node after another", async () => {
    const stage = new Stage(mixed, { levels: ["zone", "rack"], nodePolicy: "spread" });
    await stage.job("gang", pods(12), { topology: { required: "zone" } });
    expect(
      nodesOf(stage, "gang")
        .map(([, n]) => n)
        .join(""),
    ).toBe("002211443355");
  });

  test("begin beside a leader that fits on only one node", async () => {
    const stage = new Stage([...mixed, nodeOf("n6", { [GPU]: 3 }, { rack: "y", zone: "east" })]);
    await stage.job("gang", [gpus(3), ...times(6, gpus(2))], { topology: { preferred: "rack" } });
    expect(
      nodesOf(stage, "gang")
        .map(([, n]) => n)
        .join(""),
    ).toBe("6140235");
  });
});
