import { describe, expect, test } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { withClaims } from "../../sim/devices.ts";
import { nodeOf, roleOf } from "../../sim/job.ts";
import { claim, gpuNodes, isModel, MODEL } from "./devices.fixture.ts";
import { sharing, tenant } from "./sharing.fixture.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

// Which reservations give way to a group that is ahead of them in line.

const CONSERVATIVE = { strategy: "conservative", victims: "none" };
const exactly = (duration, rest = {}) => ({ runs: duration, limit: duration, ...rest });
const promisedTo = (stage, ...names) => names.map((name) => stage.group(name).estimate.at);

test("a group with no limit that has a reservation behind it on its node displaces nobody", async () => {
  const cluster = [...nodes(2, { cpu: 1 }), nodeOf("gpu", { [GPU]: 1 })];
  const stage = new Stage(cluster, CONSERVATIVE);
  const labels = { job: "open-ended" };
  const term = { namespaces: "all", selector: selectorFor(labels), topologyKey: "kubernetes.io/hostname" };
  const podRules = { attract: [], repel: [{ ...term, weight: "required" }], spread: [], locks: [] };
  await stage.job("ends-early", [cpus(1)], { runs: "1h", limit: "4h" });
  await stage.job("on-cpu", [cpus(1)], exactly("2h"));
  await stage.job("on-gpu", [gpus(1)], exactly("3h"));
  await stage.job("open-ended", [gpus(1, { podRules })], { labels });
  await stage.job("follower", [gpus(1)], exactly("1h"));
  await stage.job("wide", times(2, cpus(1)), exactly("3h"));
  await stage.job("narrow", [cpus(1)], exactly("2h"));
  expect(stage.group("narrow").estimate).toMatchObject({ at: ms("2h"), reserved: true });
  await stage.pass("4h");
  expect(["narrow", "wide", "open-ended"].map((name) => stage.startOf(name))).toEqual(
    ["1h", "3h", "3h"].map(ms),
  );
});

test("reservations move back in the order of the line when a guess was wrong", async () => {
  const stage = new Stage(nodes(2, { cpu: 1 }), CONSERVATIVE);
  await stage.job("overruns", [cpus(1)]);
  await stage.job("limited", [cpus(1)], exactly("3h"));
  for (const name of ["first", "second", "third"]) await stage.job(name, [cpus(1)], exactly("90m"));
  const starts = () => promisedTo(stage, "first", "second", "third");
  expect(starts()).toEqual(["1h", "150m", "3h"].map(ms));
  await stage.pass("61m");
  // The third keeps to its node, whose end is sure.
  expect(starts()).toEqual(["2h", "3h", "270m"].map(ms));
});

test("a reservation behind a group does not keep it from starting with a shorter limit", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }), CONSERVATIVE);
  await stage.job("long", [gpus(1)], exactly("2h"));
  await stage.job("short", [gpus(1)], exactly("30m"));
  await stage.job("wide", times(3, gpus(1)), exactly("10h", { priority: 2 }));
  await stage.job("behind", times(2, gpus(1)), exactly("1h"));
  await stage.job("flexible", [gpus(1)], { limit: "8h", priority: 1, timing: { minTimeMs: ms("1h") } });
  expect(stage.startOf("flexible")).toBe(0);
});

test("a group at its tenant's limit keeps its reservation, and the one behind it gives way", async () => {
  const cluster = [nodeOf("g", { [GPU]: 2, cpu: 4000 }), nodeOf("c", { cpu: 64_000 })];
  const stage = new Stage(cluster, {
    ...CONSERVATIVE,
    ...sharing([tenant("capped", { limit: { cpu: 4000 } })]),
  });
  await stage.job("busy", [gpus(2)], exactly("2h"));
  await stage.job("first", [roleOf({ [GPU]: 1, cpu: 4000 })], exactly("1h", { namespace: "capped" }));
  await stage.job("second", [gpus(1)], exactly("1h", { namespace: "other" }));
  await stage.job("sibling", [cpus(4)], exactly("2h", { namespace: "capped" }));
  await stage.job("urgent", [gpus(1)], exactly("1h", { priority: 1 }));
  expect(promisedTo(stage, "urgent", "first", "second")).toEqual(["2h", "2h", "3h"].map(ms));
});

describe("behind 65 other reservations, an urgent group displaces", () => {
  async function farBack(node) {
    const stage = new Stage([node, nodeOf("side", { cpu: 1000 })], CONSERVATIVE);
    for (let i = 0; i < 66; i++) stage.plan(`filler${i}`, [cpus(1)], exactly("10h")).start();
    await stage.job("busy", [gpus(2)], exactly("2h"));
    return stage;
  }

  test("the last in line", async () => {
    const stage = await farBack(nodeOf("g", { [GPU]: 2 }));
    for (const name of ["first", "second"]) await stage.job(name, [gpus(1)], exactly("1h"));
    await stage.job("urgent", [gpus(1)], exactly("1h", { priority: 1 }));
    expect(promisedTo(stage, "urgent", "first", "second")).toEqual(["2h", "2h", "3h"].map(ms));
  });

  test.for([
    ["host port", gpus(1, { podRules: { attract: [], repel: [], spread: [], locks: [{ name: "TCP/80" }] } })],
    ["device", withClaims(roleOf({}), claim(1, { selectors: isModel("h100") }))],
  ])("one that needs the same %s", async ([, role]) => {
    const [node] = gpuNodes(1, 2, (i) => ({ attributes: { [MODEL]: i === 0 ? "h100" : "t4" } }));
    const stage = await farBack({ ...node, capacity: { ...node.capacity, cpu: 0 } });
    await stage.job("behind", [role], exactly("1h"));
    await stage.job("urgent", [role], exactly("1h", { priority: 1 }));
    expect(promisedTo(stage, "urgent", "behind")).toEqual(["2h", "3h"].map(ms));
  });
});
