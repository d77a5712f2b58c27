import { describe, expect, test, vi } from "vitest";
import { Mix } from "../../core/timeline/mix.ts";
import { claimFor, claimForShare, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { roleOf } from "../../sim/job.ts";
import { Random } from "../../sim/random.ts";
import { cpus, GPU, gpus, nodes, Stage, times } from "./stage.fixture.ts";

const SHAREABLE = { shareable: true, capacity: { memory: { value: 100 } } };
const share = (memory, cores = 1, rest?) =>
  withClaims(cpus(cores, rest), claimForShare("gpu", GPU, SHAREABLE, { memory }));
const sharing = (count, each, cpu = 64) =>
  nodes(count, { cpu }).map((node) =>
    withInventory(node, { devices: devicesIn(node.name, GPU, each, () => SHAREABLE) }),
  );

/** An A100's: the engines of 7 and the memory slices of 8 that each takes, and the slices at which it can begin. */
const PROFILES = {
  "1g": [1, 1, [0, 1, 2, 3, 4, 5, 6]],
  "2g": [2, 2, [0, 2, 4]],
  "3g": [3, 4, [0, 4]],
  "4g": [4, 4, [0]],
  "7g": [7, 8, [0]],
};
const mig = (...profiles) => {
  const selectors = [`device.attributes["example.com"].profile in ${JSON.stringify(profiles)}`];
  return withClaims(roleOf({}), claimFor("gpu", [{ name: "gpu", class: GPU, count: 1, selectors }]));
};
const partitioned = (count, each) =>
  nodes(count, {}).map((node) => {
    const sets = Array.from({ length: each }, (_, gpu) => `${node.name}/${gpu}`);
    const draws = (set, engines, first, slices) => ({
      [`${set}/engines`]: engines,
      ...Object.fromEntries(Array.from({ length: slices }, (_, i) => [`${set}/slice-${first + i}`, 1])),
    });
    const traits = sets.flatMap((set) =>
      Object.entries(PROFILES).flatMap(([profile, [engines, slices, firsts]]) =>
        firsts.map((first) => ({
          id: `example.com/${set}-${profile}-${first}`,
          attributes: { "example.com/profile": profile },
          counters: draws(set, engines, first, slices),
        })),
      ),
    );
    return withInventory(node, {
      devices: devicesIn(node.name, GPU, traits.length, (i) => traits[i]),
      counters: Object.assign({}, ...sets.map((set) => draws(set, 7, 0, 8))),
    });
  });

/** Submits a job for each role at one instant, and gives the node of each that starts. */
async function submit(stage, roles) {
  for (const [i, role] of roles.entries()) stage.plan(`job-${i}`, [role]).start();
  await stage.pass();
  return roles.map((_, i) => stage.where(`job-${i}`)[0]);
}
const devicesOf = (stage) =>
  [...stage.cluster.claims.all.values()].flatMap(
    ({ allocation }) => allocation?.devices.map(({ id }) => id) ?? [],
  );
const on = (name) => ({ labels: [{ key: "kubernetes.io/hostname", operator: "In", values: [name] }] });

describe("shares", () => {
  // By best fit the first two would share a GPU, and the last would not start.
  const FOUR = [share(40), share(40), share(60), share(60)];

  test("a pod takes the device that leaves room for what waits", async () => {
    expect(await submit(new Stage(sharing(1, 2)), FOUR)).toEqual(times(4, "n0"));
  });

  test("a pod takes the node that leaves room for what waits", async () => {
    expect(await submit(new Stage(sharing(2, 1)), FOUR)).toEqual(["n0", "n1", "n0", "n1"]);
  });

  test("each of a gang's pods sees what those before it have left", async () => {
    const stage = new Stage(sharing(2, 1));
    stage.plan("gang", times(2, share(40))).start();
    expect(await submit(stage, times(2, share(60)))).toEqual(["n0", "n1"]);
  });

  test("what runs is usual until it has ended", async () => {
    const stage = new Stage(sharing(3, 1));
    await stage.job("usual", [share(60)], { runs: "1h" });
    await stage.job("filler", [share(40)], { runs: "1h" });
    await stage.job("beside", times(2, share(40)), { runs: "1h" });
    await stage.pass("2h");
    await stage.job("alone", times(2, share(40)));
    const nodesOf = (name) =>
      stage.log.filter((it) => it.group === name && it.what === "bound").map((it) => it.node);
    expect([nodesOf("beside").sort(), nodesOf("alone")]).toEqual([
      ["n1", "n2"],
      ["n0", "n0"],
    ]);
  });

  test("a pod with no GPU leaves cores beside the GPUs that are free", async () => {
    const [small] = sharing(1, 2, 8);
    const stage = new Stage([small, sharing(2, 2, 32)[1]]);
    const placed = await submit(stage, [cpus(8), ...times(4, roleOf({ cpu: 4000, [GPU]: 1 }))]);
    expect(placed.sort()).toEqual(["n0", "n0", "n1", "n1", "n1"]);
  });

  test("a pod that can go anywhere leaves a node to those that can go nowhere else", async () => {
    const bound = share(60, 1, { nodeRules: { required: [[on("n0")]] } });
    expect(await submit(new Stage(sharing(2, 1)), [share(60), bound])).toEqual(["n1", "n0"]);
  });

  test("a gang that prefers to keep together still takes no device twice", async () => {
    const near = { namespaces: "all", selector: [], topologyKey: "kubernetes.io/hostname", weight: -10 };
    const podRules = { attract: [], repel: [near], spread: [], locks: [] };
    const stage = new Stage(sharing(2, 2));
    await stage.job("gang", times(4, share(60, 1, { podRules })));
    expect(stage.where("gang")).toEqual(["n0", "n0", "n1", "n1"]);
    expect(new Set(devicesOf(stage)).size).toBe(4);
  });

  test("the weakest preference outweighs waste", async () => {
    const keen = share(40, 1, { nodeRules: { preferred: [{ term: on("n0"), weight: 1 }] } });
    const placed = await submit(new Stage(sharing(2, 1)), [keen, keen, share(60), share(60)]);
    expect(placed).toEqual(["n0", "n0", "n1", undefined]);
  });

  test.each([
    ["pack", ["n0", "n0", "n0"]],
    ["spread", ["n0", "n1", "n2"]],
  ])("equal shares %s", async (nodePolicy, expected) => {
    expect(await submit(new Stage(sharing(3, 2), { nodePolicy }), times(3, share(50)))).toEqual(expected);
  });
});

describe("partitions", () => {
  test.each(["pack", "spread"])(
    "small ones keep clear of the only place for a large one, under %s",
    async (nodePolicy) => {
      const stage = new Stage(partitioned(1, 1), { nodePolicy });
      expect(await submit(stage, [mig("1g"), mig("2g"), mig("4g")])).toEqual(times(3, "n0"));
      expect(devicesOf(stage).sort()).toEqual(["1g-6", "2g-4", "4g-0"].map((it) => `example.com/n0/0-${it}`));
    },
  );

  test("a GPU stays whole for the pod that needs all of it", async () => {
    const placed = await submit(new Stage(partitioned(2, 1)), [mig("3g"), mig("4g"), mig("7g")]);
    expect(placed).toEqual(["n0", "n0", "n1"]);
  });

  test("a gang starts though its first pod would waste the least by taking the place of its second", async () => {
    // Of four slices in a row, the gang's pods each need two neighbours, and the usual pods one at either end.
    const cuts = [["a", "b"], ["b", "c"], ["c", "d"], ["a"], ["d"]];
    const devices = devicesIn("n0", GPU, cuts.length, (i) => ({
      attributes: { "example.com/profile": `${cuts[i].length}g` },
      counters: Object.fromEntries(cuts[i].map((slice) => [slice, 1])),
    }));
    const stage = new Stage([
      withInventory(nodes(1, {})[0], { devices, counters: { a: 1, b: 1, c: 1, d: 1 } }),
    ]);
    stage.plan("gang", times(2, mig("2g"))).start();
    await submit(stage, times(20, mig("1g")));
    expect(stage.where("gang")).toEqual(["n0", "n0"]);
  });
});

test.each([
  ["shares", sharing(4, 2, 16), [share(20, 3), share(35), share(60, 5), share(80), gpus(1), cpus(6)]],
  ["partitions", partitioned(3, 2), Object.keys(PROFILES).map((profile) => mig(profile))],
])("a restart changes no choice of %s", async (_, cluster, roles) => {
  const play = async (restarts) => {
    const [stage, random] = [new Stage(cluster), new Random(1)];
    const seen = [];
    for (let i = 0; i < 30; i++) {
      const minutes = `${random.int(2, 20)}m`;
      await stage.job(`job-${i}`, times(random.int(1, 2), random.pick(roles)), {
        runs: minutes,
        limit: "30m",
      });
      await stage.pass("61s");
      if (restarts) await stage.restart();
      seen.push(devicesOf(stage).sort());
    }
    return [seen, stage.log];
  };
  expect(await play(true)).toEqual(await play(false));
});

test("nothing is weighed where all devices are whole", async () => {
  const usual = vi.spyOn(Mix.prototype, "usual", "get");
  const whole = nodes(2, {}).map((node) => withInventory(node, { devices: devicesIn(node.name, GPU, 2) }));
  const stage = new Stage(whole);
  expect(await submit(stage, times(3, gpus(1)))).toEqual(["n0", "n0", "n1"]);
  expect(usual).not.toHaveBeenCalled();
  stage.cluster.setNode(sharing(3, 1)[2]);
  await stage.job("part", [gpus(1)]);
  expect(usual).toHaveBeenCalled();
  usual.mockRestore();
});
