import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { nodeOf } from "../../sim/job.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

/** One-GPU nodes named `zone-rack-index`, from the number in each rack of each zone. */
function racks(zones) {
  return Object.entries(zones).flatMap(([zone, sizes]) =>
    sizes.flatMap((size, rack) =>
      Array.from({ length: size }, (_, i) =>
        nodeOf(`${zone}-${rack}-${i}`, { [GPU]: 1, cpu: 4000 }, { zone, rack: `${zone}-${rack}` }),
      ),
    ),
  );
}

const LEVELS = { levels: ["zone", "rack"] };
const racksOf = (stage, name) => [...new Set(stage.where(name).map((node) => node.slice(0, 3)))];
const HOST = "kubernetes.io/hostname";
const term = (app, topologyKey) => ({ namespaces: ["default"], selector: selectorFor({ app }), topologyKey });
const rules = (some) => ({ podRules: { attract: [], repel: [], spread: [], locks: [], ...some } });
const app = (name) => ({ labels: { app: name } });

describe("a required level", () => {
  const RACK = { topology: { required: "rack" } };

  test.each([[LEVELS], [{}]])("takes the tightest domain that holds the gang, with %j", async (options) => {
    const stage = new Stage(racks({ a: [8, 2, 4] }), options);
    await stage.job("gang", times(3, gpus(1)), RACK);
    expect(racksOf(stage, "gang")).toEqual(["a-2"]);
  });

  test("uses few racks within a required zone", async () => {
    const stage = new Stage(racks({ a: [1, 1, 3, 2] }), LEVELS);
    await stage.job("gang", times(4, gpus(1)), { topology: { required: "zone" } });
    expect(racksOf(stage, "gang")).toEqual(["a-0", "a-2"]);
  });

  test("reserves the domain that is free first, and backfill keeps out of it", async () => {
    const stage = new Stage(racks({ a: [2, 2] }));
    await stage.pod("late", gpus(1), { node: "a-0-0", timeLimitMs: ms("20m"), runs: "20m" });
    await stage.pod("soon", gpus(1), { node: "a-1-0", timeLimitMs: ms("10m"), runs: "10m" });
    await stage.job("gang", times(2, gpus(1)), RACK);
    expect(stage.group("gang").wait.message).toContain("no one rack has room for the whole gang now");
    await stage.job("long", [gpus(1)]);
    await stage.pass("10m");
    expect([racksOf(stage, "gang"), racksOf(stage, "long")]).toEqual([["a-1"], ["a-0"]]);
  });

  test("is never met by nodes without the label", async () => {
    const stage = new Stage([...racks({ a: [1] }), nodeOf("bare", { [GPU]: 8 })]);
    await stage.job("gang", times(2, gpus(1)), RACK);
    expect(stage.group("gang").wait.reason).toBe("NeverFits");
  });

  test("binds further pods to the gang's own domain", async () => {
    const stage = new Stage(racks({ a: [3, 8] }));
    await stage.job("gang", times(5, gpus(1)), { ...RACK, size: 2 });
    expect(stage.where("gang")).toEqual(["a-0-0", "a-0-1", "a-0-2"]);
  });

  test("decides whom to preempt", async () => {
    const stage = new Stage(racks({ a: [2, 2] }));
    await stage.pod("fixed", gpus(1), { node: "a-0-0" });
    await stage.job("elsewhere", [gpus(1)], RACK);
    await stage.job("in-the-way", [gpus(1)], RACK);
    await stage.job("gang", times(2, gpus(1)), { ...RACK, priority: 1 });
    expect(stage.jobsThat("evicted")).toEqual(["in-the-way"]);
  });
});

test.each([
  ["one rack if any holds it", { a: [2, 2, 2], b: [7] }, 6, ["b-0"]],
  ["the largest racks, and the tightest for the rest", { a: [2, 5, 3, 4] }, 8, ["a-1", "a-2"]],
  ["racks of one zone, where that takes no more of them", { a: [5, 1], b: [4, 4] }, 8, ["b-0", "b-1"]],
  ["fewer racks before one zone", { a: [4], b: [4], c: [3, 3, 3] }, 8, ["a-0", "b-0"]],
])("a preferred level takes %s", async (_, zones, pods, expected) => {
  const stage = new Stage(racks(zones), LEVELS);
  await stage.job("gang", times(pods, gpus(1)), { topology: { preferred: "rack" } });
  expect(racksOf(stage, "gang")).toEqual(expected);
});

describe("pod rules hold between the members of a gang", () => {
  const apart = (name, key, weight = "required") => rules({ repel: [{ ...term(name, key), weight }] });

  test("anti-affinity", async () => {
    const stage = new Stage(racks({ a: [2, 2] }));
    await stage.job("two", times(2, cpus(1, apart("two", "rack"))), app("two"));
    await stage.job("three", times(3, cpus(1, apart("three", "rack"))), app("three"));
    expect(racksOf(stage, "two")).toEqual(["a-0", "a-1"]);
    expect(stage.where("three")).toEqual([]);
    expect(stage.group("three").wait.message).toContain("4 nodes breaking pod anti-affinity");
  });

  test("preferred anti-affinity, which yields when it must", async () => {
    const stage = new Stage(racks({ a: [2] }));
    await stage.job("soft", times(4, cpus(1, apart("soft", HOST, 1))), app("soft"));
    expect(stage.where("soft")).toEqual(["a-0-0", "a-0-0", "a-0-1", "a-0-1"]);
  });

  test("affinity to itself, where the first domain is too small", async () => {
    const stage = new Stage(racks({ a: [2], b: [80] }));
    await stage.job("close", times(70, gpus(1, rules({ attract: [term("close", "zone")] }))), app("close"));
    expect(racksOf(stage, "close")).toEqual(["b-0"]);
  });

  test("affinity of each to the other", async () => {
    const stage = new Stage(racks({ a: [3] }));
    const marks = { group: "pair", size: { pods: 2 } };
    await stage.pod("left", cpus(1, rules({ attract: [term("right", HOST)] })), { ...app("left"), marks });
    await stage.pod("right", cpus(1, rules({ attract: [term("left", HOST)] })), { ...app("right"), marks });
    expect(stage.where("pair")).toEqual(["a-0-0", "a-0-0"]);
  });

  test("affinity to itself, where a pod that will end has begun in too small a domain", async () => {
    const stage = new Stage(racks({ a: [1], b: [3] }));
    await stage.job("earlier", [cpus(1)], { ...app("close"), limit: "10m" });
    await stage.job("close", times(3, gpus(1, rules({ attract: [term("close", "zone")] }))), app("close"));
    expect(stage.group("close").estimate).toMatchObject({ at: ms("10m"), reserved: true });
  });

  test("a ReadWriteOnce volume, which draws other groups to its node only if it is attached", async () => {
    const stage = new Stage(racks({ a: [4] }), { nodePolicy: "spread" });
    const mounts = (key, attached) => ({
      attachments: [],
      exclusive: [],
      open: [],
      oneNode: [{ key, attached }],
    });
    const marks = { group: "pair", size: { pods: 2 } };
    const volumes = [mounts("default/files", false), mounts("default/disk", true)];
    for (const name of ["left", "right"]) await stage.pod(name, cpus(1), { marks, volumes: volumes[0] });
    await stage.pod("reader", cpus(1), { marks: {}, volumes: volumes[0] });
    for (const name of ["first", "second"])
      await stage.pod(name, cpus(1), { marks: {}, volumes: volumes[1] });
    expect(["pair", "reader", "first", "second"].map((name) => stage.where(name))).toEqual([
      ["a-0-0", "a-0-0"],
      ["a-0-1"],
      ["a-0-2"],
      ["a-0-2"],
    ]);
  });

  test("the free storage from which their volumes are made", async () => {
    const stage = new Stage(racks({ a: [2] }));
    const stores = ["a-0-0", "a-0-1"].map((name) => ({
      name,
      bytes: 150,
      reach: [[{ labels: selectorFor({ [HOST]: name }) }]],
    }));
    for (const key of ["left", "right"]) {
      const open = [{ key, volumes: [], provision: [], draws: { bytes: 100, stores }, shareable: false }];
      const volumes = { attachments: [], exclusive: [], open };
      await stage.pod(key, cpus(1), { marks: { group: "pair", size: { pods: 2 } }, volumes });
    }
    expect(stage.where("pair")).toEqual(["a-0-0", "a-0-1"]);
  });

  test("topology spread", async () => {
    const stage = new Stage(racks({ a: [4], b: [4], c: [4] }));
    const spread = [{ ...term("even", "zone"), required: true, maxSkew: 1, minDomains: 1 }];
    await stage.job("even", times(6, cpus(1, rules({ spread }))), app("even"));
    expect(
      stage
        .where("even")
        .map((node) => node[0])
        .join(""),
    ).toBe("aabbcc");
  });

  test("host ports", async () => {
    const stage = new Stage(racks({ a: [2] }));
    await stage.job("ports", times(2, cpus(1, rules({ locks: [{ name: "TCP/80" }] }))));
    expect(stage.where("ports")).toEqual(["a-0-0", "a-0-1"]);
  });
});

describe("pod rules hold over time", () => {
  const shy = rules({ repel: [{ ...term("noisy", HOST), weight: "required" }] });

  test("a plain pod does not backfill onto a node reserved for one that shuns it", async () => {
    const stage = new Stage(racks({ a: [1] }));
    await stage.job("running", [gpus(1)], { limit: "10m" });
    await stage.job("shy", [gpus(1, shy)]);
    await stage.job("noisy", [cpus(1)], { ...app("noisy"), limit: "1h" });
    await stage.job("same-shape", [cpus(1)], { limit: "1h" });
    expect(stage.jobsThat("bound")).toEqual(["running", "same-shape"]);
  });

  test("a pod that a rule keeps out is promised the time when the other ends", async () => {
    const stage = new Stage(racks({ a: [1] }));
    await stage.job("noisy", [cpus(1)], { ...app("noisy"), limit: "10m" });
    await stage.job("shy", [cpus(1, shy)]);
    expect(stage.group("shy")).toMatchObject({
      wait: { reason: "PlacementRules" },
      estimate: { at: ms("10m") },
    });
  });

  test("a pod starts as soon as the one that it is attracted to has, from further back in line", async () => {
    const stage = new Stage(racks({ a: [3] }));
    await stage.job("client", [cpus(1, rules({ attract: [term("server", HOST)] }))]);
    await stage.job("server", [cpus(1)], app("server"));
    expect(stage.where("client")).toEqual(stage.where("server"));
    expect(stage.where("client")).toHaveLength(1);
  });

  test("a victim is evicted for a host port, though there is room beside it", async () => {
    const stage = new Stage(racks({ a: [1] }));
    const port = rules({ locks: [{ name: "TCP/80" }] });
    await stage.job("holder", [cpus(1, port)]);
    await stage.job("bystander", [cpus(1)]);
    await stage.job("urgent", [cpus(1, port)], { priority: 1 });
    expect(stage.jobsThat("evicted")).toEqual(["holder"]);
  });
});

test("pods that follow a gang's first ones still share one required domain", async () => {
  const stage = new Stage(
    nodes(4, { gpu: 1 }, (i) => ({ rack: `r${i >> 1}` })),
    { nodePolicy: "spread" },
  );
  await stage.job("tasks", times(6, gpus(1)), { size: 2, runs: "1m", topology: { required: "rack" } });
  for (let minute = 0; minute < 3; minute++) {
    expect([
      ["n0", "n1"],
      ["n2", "n3"],
    ]).toContainEqual(stage.where("tasks"));
    await stage.pass("1m");
  }
});

test("of nodes that are alike, the first by name is taken, in whatever order they came", async () => {
  const stage = new Stage(nodes(12, { gpu: 1 }, (i) => ({ rack: `r${i >> 1}` })).reverse());
  await stage.job("plain", times(2, gpus(1)));
  await stage.job("racked", times(2, gpus(1)), { topology: { required: "rack" } });
  expect([stage.where("plain"), stage.where("racked")]).toEqual([
    ["n0", "n1"],
    ["n2", "n3"],
  ]);
});
