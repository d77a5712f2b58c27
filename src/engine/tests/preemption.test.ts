import { describe, expect, test, vi } from "vitest";
import { selectorFor } from "../../core/model/labels.ts";
import { cpus, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const HIGH = { priority: 10 };
const on = (node) => ({
  nodeRules: { required: [[{ labels: selectorFor({ "kubernetes.io/hostname": node }) }]] },
});
const budget = (allowed) => ({
  namespace: "default",
  name: "pdb",
  selector: selectorFor({ app: "guarded" }),
  allowed,
});
const GUARDED = { labels: { app: "guarded" } };

describe("victims", () => {
  test("are not taken without a complete plan", async () => {
    const stage = new Stage(nodes(4, { gpu: 8 }));
    await stage.job("high", times(4, gpus(6)), HIGH);
    await stage.job("low", times(4, gpus(2)));
    await stage.job("preemptor", [gpus(8)], HIGH);
    expect(stage.jobsThat("evicted")).toEqual([]);
  });

  test("are no more than needed: one of eleven, the one that has done least", async () => {
    const stage = new Stage(nodes(1, { cpu: 11 }));
    for (let i = 0; i < 11; i++) {
      await stage.job(`low${i}`, [cpus(1)], { stops: "45s" });
      await stage.pass("1s");
    }
    await stage.job("preemptor", [cpus(1)], HIGH);
    await stage.pass("5m");
    expect(stage.jobsThat("evicted")).toEqual(["low10"]);
    expect(stage.where("preemptor")).toEqual(["n0"]);
  });

  test("are one large job rather than many small ones that have done more between them", async () => {
    const stage = new Stage(nodes(2, { gpu: 8 }));
    for (let i = 0; i < 8; i++) await stage.job(`small${i}`, [gpus(1)]);
    await stage.pass("40m");
    await stage.job("large", [gpus(8)]);
    await stage.pass("20m");
    await stage.job("preemptor", [gpus(8)], HIGH);
    expect(stage.jobsThat("evicted")).toEqual(["large"]);
  });

  test("come from the lowest priority that will do, whatever it has done", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("lowest", [gpus(1)]);
    await stage.pass("50m");
    await stage.job("middle", [gpus(1)], { priority: 5 });
    await stage.job("preemptor", [gpus(1)], HIGH);
    expect(stage.jobsThat("evicted")).toEqual(["lowest"]);
  });

  test("go as whole gangs", async () => {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("victim", times(4, gpus(1)));
    await stage.job("preemptor", [gpus(1)], HIGH);
    expect(stage.where("victim")).toEqual([]);
    expect(stage.log.filter(({ what }) => what === "evicted")).toHaveLength(4);
  });

  test("that are made again at once do not get the freed room back, nor does backfill that would be in the way", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("quick", [gpus(1)], { preemptible: true });
    await stage.job("slow", [gpus(1)], { stops: "5m" });
    await stage.job("preemptor", times(2, gpus(1)), HIGH);
    await stage.job("backfill", [gpus(1)], { limit: "6m" });
    expect(stage.group("preemptor")).toMatchObject({
      wait: { reason: "Preempting" },
      estimate: { at: ms("5m") },
    });
    await stage.restart();
    await stage.pass("5m");
    expect(stage.log.filter(({ what }) => what === "bound").map(({ group }) => group)).toEqual([
      "quick",
      "slow",
      "preemptor",
      "preemptor",
    ]);
  });

  test("keep their place in line", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("victim", [gpus(1)]);
    await stage.job("later", [gpus(1)]);
    await stage.job("preemptor", [gpus(1)], { ...HIGH, runs: "1m" });
    await stage.pass("1m");
    expect(stage.where("victim")).toEqual(["n0"]);
  });

  test("of one pod keep their place through their controller, though the new pod has another name", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    const marks = { workload: { uid: "rs", key: "ReplicaSet/web" } };
    await stage.pod("web-a", gpus(1), { marks });
    await stage.job("later", [gpus(1)]);
    await stage.job("preemptor", [gpus(1)], { ...HIGH, runs: "1m" });
    await stage.pod("web-b", gpus(1), { marks });
    await stage.pass("1m");
    expect(stage.group("web-b")).toMatchObject({ state: "running", sequence: 1, attempt: 2 });
  });

  test("that nobody makes again are given up after fifteen minutes", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.pod("bare", gpus(1), { marks: {} });
    await stage.job("preemptor", [gpus(1)], HIGH);
    await stage.pass("15m");
    expect(stage.group("bare")).toMatchObject({ state: "cancelled", outcome: "Abandoned" });
  });

  test("include permanent pods", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("service", [gpus(1, { perpetual: true })]);
    await stage.job("preemptor", [gpus(1)], HIGH);
    expect(stage.where("preemptor")).toEqual(["n0"]);
  });

  test("are not taken when a pod that is already leaving makes room", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("low", [gpus(1)]);
    (await stage.job("leaving", [gpus(1)], { ...HIGH, stops: "20s" })).delete();
    await stage.job("preemptor", [gpus(1)], HIGH);
    await stage.pass("20s");
    expect(stage.jobsThat("evicted")).toEqual([]);
    expect(stage.where("preemptor")).toEqual(["n1"]);
  });
});

test.each([
  ["an equal priority", {}, { priority: 0 }, "own"],
  ["preemptionPolicy: Never", {}, { preempts: false }, "own"],
  ["preemption turned off", { preemptible: true }, {}, "none"],
])("nobody is evicted with %s", async (_, victim, preemptor, victims) => {
  const stage = new Stage(nodes(1, { gpu: 1 }), { victims });
  await stage.job("low", [gpus(1)], victim);
  await stage.job("high", [gpus(1)], { ...HIGH, ...preemptor });
  expect(stage.jobsThat("evicted")).toEqual([]);
});

test.each([
  ["own", false, []],
  ["all", false, ["foreign"]],
  ["all", true, []],
])(
  "with victims %s, another scheduler's pod (fixed to its node: %s) gives %j",
  async (victims, fixed, evicted) => {
    const stage = new Stage(nodes(1, { gpu: 1 }), { victims });
    await stage.pod("foreign", gpus(1), { node: "n0", fixed });
    await stage.job("preemptor", [gpus(1)], HIGH);
    expect(stage.jobsThat("evicted")).toEqual(evicted);
  },
);

describe("a disruption budget", () => {
  test("turns the choice to a dearer victim", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    stage.cluster.setBudget(budget(0));
    await stage.job("dear", [gpus(1)]);
    await stage.pass("30m");
    await stage.job("guarded", [gpus(1)], GUARDED);
    await stage.job("preemptor", [gpus(1)], HIGH);
    expect(stage.jobsThat("evicted")).toEqual(["dear"]);
  });

  test("is charged for all victims together, and preemption goes ahead once it allows them", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    stage.cluster.setBudget(budget(1));
    for (const name of ["a", "b"]) await stage.job(name, [gpus(1)], GUARDED);
    await stage.job("preemptor", times(2, gpus(1)), HIGH);
    expect(stage.jobsThat("evicted")).toEqual([]);
    stage.cluster.setBudget(budget(2));
    await stage.pass();
    expect(stage.where("preemptor")).toHaveLength(2);
  });

  test("is charged for two preemptors in one pass", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    stage.cluster.setBudget(budget(1));
    for (const name of ["a", "b"]) await stage.job(name, [gpus(1)], GUARDED);
    for (const name of ["p", "q"]) stage.plan(name, [gpus(1)], HIGH).start();
    await stage.pass();
    expect(stage.group("q").wait.reason).toBe("Resources");
  });

  async function refusedInMidGang() {
    const stage = new Stage(nodes(4, { gpu: 1 }));
    await stage.job("bystander", times(2, gpus(1)));
    await stage.pass("30m");
    await stage.job("victim", times(2, gpus(1)), GUARDED);
    stage.cluster.setBudget(budget(2));
    const evict = stage.cluster.evict.bind(stage.cluster);
    stage.cluster.evict = (pod) => {
      const outcome = evict(pod);
      stage.cluster.setBudget(budget(0));
      return outcome;
    };
    await stage.job("preemptor", times(2, gpus(1)), HIGH);
    return stage;
  }

  test("that goes on refusing does not hold up the preemptor for good", async () => {
    const stage = await refusedInMidGang();
    await stage.pass("10m");
    expect(stage.where("preemptor")).toHaveLength(2);
  });

  test("that refuses in mid-gang is retried, and no further victim is chosen meanwhile", async () => {
    const stage = await refusedInMidGang();
    await stage.pass("4m");
    await stage.restart();
    expect(stage.where("victim")).toHaveLength(1);
    stage.cluster.setBudget(budget(1));
    await stage.pass("10s");
    expect(stage.where("preemptor")).toHaveLength(2);
    expect(stage.jobsThat("evicted")).toEqual(["victim"]);
  });
});

describe("a preemptible group", () => {
  test("fills reserved room without a limit, and is evicted only when the reservation can start", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("running", [gpus(1)], { runs: "10m", limit: "10m" });
    await stage.job("wide", times(2, gpus(1)), { runs: "5m" });
    await stage.job("filler", [gpus(1)], { preemptible: true });
    expect(stage.where("filler")).toEqual(["n1"]);
    await stage.restart();
    expect(stage.group("wide").estimate.at).toBe(ms("10m"));
    await stage.pass("1h");
    expect(stage.log.find(({ what }) => what === "evicted")).toMatchObject({
      group: "filler",
      at: ms("10m"),
    });
    expect(stage.startOf("wide")).toBe(ms("10m"));
    expect(stage.where("filler")).toHaveLength(1);
  });

  test("is not evicted for an equal priority that came after it", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    await stage.job("first", [gpus(1)], { preemptible: true, limit: "10m" });
    await stage.job("second", [gpus(1)]);
    expect(stage.jobsThat("evicted")).toEqual([]);
    expect(stage.group("second").estimate.at).toBe(ms("10m"));
  });

  test("is left alone if it is not in the way", async () => {
    const stage = new Stage(nodes(2, { gpu: 1 }));
    await stage.job("running", [gpus(1, on("n0"))], { runs: "10m" });
    await stage.job("next", [gpus(1, on("n0"))]);
    await stage.job("filler", [gpus(1)], { preemptible: true });
    await stage.pass("10m");
    expect(stage.jobsThat("bound")).toEqual(["running", "filler", "next"]);
    expect(stage.jobsThat("evicted")).toEqual([]);
  });
});

describe("a budget that allows no eviction", () => {
  const budget = { namespace: "default", name: "keep", selector: [], allowed: 0 };

  test("keeps a preemptible gang out of reserved room", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    stage.cluster.setBudget(budget);
    await stage.job("running", [gpus(1)], { runs: "10m", limit: "10m" });
    await stage.job("wide", [gpus(2)], { runs: "1m" });
    await stage.job("borrower", [gpus(1)], { preemptible: true });
    await stage.pass("1h");
    expect(stage.startOf("wide")).toBe(ms("10m"));
  });

  test("that comes later stops the plan from counting on the borrower's room", async () => {
    const stage = new Stage(nodes(1, { gpu: 2 }));
    await stage.job("running", [gpus(1)], { runs: "10m", limit: "10m" });
    await stage.job("wide", [gpus(2)], { runs: "1m" });
    await stage.job("borrower", [gpus(1)], { preemptible: true, limit: "2h" });
    stage.cluster.setBudget(budget);
    await stage.pass("1s");
    expect(stage.group("wide").estimate.at).toBe(ms("2h"));
  });

  test("does not lift a victim's time limit", async () => {
    const stage = new Stage(nodes(1, { gpu: 1 }));
    vi.spyOn(stage.cluster, "evict").mockResolvedValue({ result: "unknown", cause: "a budget" });
    stage.cluster.setBudget({ namespace: "default", name: "all", selector: [], allowed: 1 });
    await stage.job("victim", [gpus(1)], { limit: "10m" });
    await stage.job("urgent", [gpus(1)], { priority: 1 });
    expect(stage.where("urgent")).toEqual([]);
    await stage.pass("11m");
    expect(stage.where("urgent")).toHaveLength(1);
  });
});
