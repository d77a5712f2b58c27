import { describe, expect, test } from "vitest";
import { MemoryProvider } from "../../sim/memory-outside.ts";
import { priceOf } from "../pools/price.ts";
import { cpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

const PRICES = { dear: "8", cheap: "1", middling: "3" };
const SOONEST = { by: "soonest" };
const CHEAPEST = { by: "cheapest" };
const WITHIN_2H = { by: "cheapest", withinMs: ms("2h") };
const PUSHED = { kind: "pushed", ttlMs: ms("30d"), checkoutMs: 0 };
const FIXED = { kind: "fixed", capacity: 9 };
const queued = (position, id = "t1") => [{ id, state: "queued", position }];

/** Three devices, which are ranked from `dear` to `middling`, and a licence. */
class Market extends Stage {
  #count = 0;

  constructor(source, cluster = nodes(4, {})) {
    const devices = Object.entries(PRICES).map(([name, price], rank) => ({
      name,
      type: "qpu",
      attributes: { price },
      rank,
      headroom: 0,
      source,
    }));
    const licence = { name: "campus", type: "matlab", attributes: {}, rank: 3, headroom: 0, source: FIXED };
    super(cluster, { pools: [...devices, licence] });
  }

  async quote(waits, total = 9) {
    await this.pass();
    for (const name of Object.keys(PRICES)) {
      const queueSeconds = waits[name] && ms(waits[name]) / 1000;
      this.scheduler.push(name, { sequence: ++this.#count, total, inUse: 0, queueSeconds });
    }
    await this.pass();
  }

  poolOf(name) {
    return this.scheduler.grants(this.group(name).id)[0]?.pool;
  }

  /** The pool that a new job gets. */
  async pick(choose, { name = `job-${++this.#count}`, require = {}, ...rest } = {}) {
    await this.job(name, [cpus(1)], { pools: { once: { qpu: 1 }, each: {}, require, choose }, ...rest });
    return this.poolOf(name);
  }

  /** Starts a shared gang on a pool, and gives the way to report as its probe. */
  async probeOn(backend, namespace = "default") {
    const pools = { once: { matlab: 1 }, each: { qpu: 1 }, require: { backend } };
    const run = await this.job(`gang-${++this.#count}`, times(2, cpus(1)), { shared: {}, pools, namespace });
    return async (tasks, rest = {}) => {
      const reply = this.scheduler.report(run.pods.get(0), {
        tasks,
        settled: true,
        signalled: false,
        ...rest,
      });
      await this.answer(reply);
    };
  }

  queueOf(pool) {
    return this.scheduler.pools().find(({ name }) => name === pool).queues[0];
  }

  get reason() {
    return this.history.findLast(({ event }) => event === "BackendChosen")?.message;
  }
}

describe("by reported queues", () => {
  test.for([
    ["no mark goes by rank", undefined, { dear: "9h", cheap: "1m" }, "dear"],
    ["soonest takes the shortest", SOONEST, { dear: "50m", cheap: "3h", middling: "5m" }, "middling"],
    ["soonest prefers a short queue to an unknown one", SOONEST, { cheap: "1h" }, "cheap"],
    ["soonest prefers an unknown queue to a long one", SOONEST, { dear: "2h", cheap: "3h" }, "middling"],
    ["cheapest ignores the wait", CHEAPEST, { dear: "1m", cheap: "9h" }, "cheap"],
    ["a wait rules the cheapest out", WITHIN_2H, { dear: "1m", cheap: "3h", middling: "2h" }, "middling"],
    ["a wait that is met beats an unknown one", WITHIN_2H, { dear: "1m" }, "dear"],
    ["an unknown wait beats one that is missed", WITHIN_2H, { cheap: "3h" }, "middling"],
    ["a wait that none meets means soonest", WITHIN_2H, { dear: "3h", cheap: "9h", middling: "4h" }, "dear"],
  ])("%s", async ([, choose, waits, pool]) => {
    const stage = new Market(PUSHED);
    await stage.quote(waits);
    expect(await stage.pick(choose)).toBe(pool);
  });

  test("a full pool is passed over, as is one that the gang does not accept, and the history says why", async () => {
    const stage = new Market(PUSHED);
    await stage.quote({ dear: "20m", cheap: "3h", middling: "90m" }, 1);
    await stage.pass("2m");
    expect(await stage.pick(WITHIN_2H)).toBe("middling");
    expect(stage.reason).toBe(
      "Chose pool middling (price 3; a wait of 1h30m, reported 2m ago) as the cheapest with a wait within 2h. " +
        "Next came dear (price 8; a wait of 20m, reported 2m ago).",
    );
    expect(await stage.pick(SOONEST, { require: { price: "1" } })).toBe("cheap");
    expect(stage.reason).toContain("Chose pool middling");
    expect(await stage.pick(CHEAPEST)).toBe("dear");
    expect(stage.reason).toMatch(/Pool cheap .* came first, and could not be had/);
  });

  test("a gang with a reservation goes by the queues as they are at its start", async () => {
    const stage = new Market(PUSHED, nodes(1, { cpu: 1 }));
    await stage.quote({ dear: "1m", cheap: "50m" });
    await stage.job("first", [cpus(1)], { runs: "10m", limit: "10m" });
    await stage.pick(SOONEST, { name: "second", limit: "1h" });
    await stage.quote({ dear: "50m", cheap: "1m" });
    await stage.pass("11m");
    expect(stage.poolOf("second")).toBe("cheap");
  });

  test("a provider's length stands for a wait, and figures without a queue take it back", async () => {
    const stage = new Market({ kind: "provider", pollMs: ms("10s") });
    const queues = { dear: { queueLength: 30 }, cheap: { queueLength: 20 }, middling: { queueLength: 0 } };
    for (const name of Object.keys(PRICES)) stage.outside.providers.set(name, new MemoryProvider(9));
    const ask = stage.outside.availability.bind(stage.outside);
    stage.outside.availability = async (pool) => ({ ...(await ask(pool)), ...queues[pool] });
    expect(await stage.pick(SOONEST)).toBe("middling");
    expect(stage.queueOf("dear")).toMatchObject({ waitMs: ms("30m"), length: 30, namespace: undefined });
    queues.middling = undefined;
    await stage.pass("10s");
    expect([stage.queueOf("middling"), await stage.pick(SOONEST)]).toEqual([undefined, "cheap"]);
  });
});

describe("by probes' reports", () => {
  test("a task that reaches the front shows its whole wait, for the device alone", async () => {
    const stage = new Market(FIXED);
    const report = await stage.probeOn("dear");
    await report(queued(41));
    expect(stage.queueOf("dear")).toMatchObject({ waitMs: ms("40m"), length: 40, namespace: "default" });
    await stage.pass("1h");
    await report(queued(21), { estimateSeconds: 3600 });
    expect(stage.queueOf("dear").waitMs).toBe(ms("2h"));
    await stage.pass("90m");
    await report(queued(1));
    expect(stage.queueOf("dear")).toMatchObject({ waitMs: ms("150m"), length: 40 });
    expect(stage.queueOf("campus")).toBeUndefined();
  });

  test("a task with no position says nothing until it has waited long, and a failed one nothing at all", async () => {
    const stage = new Market(FIXED);
    const [vague, failing] = [await stage.probeOn("dear"), await stage.probeOn("cheap")];
    await vague(queued(undefined));
    await failing([{ id: "t1", state: "failed" }]);
    expect([stage.queueOf("dear"), stage.queueOf("cheap")]).toEqual([undefined, undefined]);
    await stage.pass("2h");
    await vague(queued(undefined));
    expect(stage.queueOf("dear").waitMs).toBe(ms("2h"));
  });

  test("they steer their own namespace and no other, whichever way they lie", async () => {
    const stage = new Market(FIXED);
    await (await stage.probeOn("dear", "liars"))(queued(999_999));
    await (await stage.probeOn("middling", "liars"))(queued(2));
    expect(await stage.pick(SOONEST, { namespace: "liars" })).toBe("middling");
    expect(await stage.pick(SOONEST, { namespace: "honest" })).toBe("dear");
  });

  test("they give way to a provider's word", async () => {
    const stage = new Market(PUSHED);
    await stage.quote({ dear: "5h", cheap: "10m" });
    await (await stage.probeOn("dear"))(queued(2));
    expect([await stage.pick(SOONEST), stage.queueOf("dear").waitMs]).toEqual(["cheap", ms("5h")]);
  });

  test("they outlast a restart, and count for as long as the wait that they saw", async () => {
    const stage = new Market(FIXED);
    await (await stage.probeOn("dear"))(queued(9), { estimateSeconds: 3 * 3600 });
    await stage.restart("179m");
    expect(await stage.pick(SOONEST)).toBe("cheap");
    await stage.pass("1m");
    expect([stage.queueOf("dear"), await stage.pick(SOONEST)]).toEqual([undefined, "dear"]);
  });
});

test.for([
  [{ price: "0", cost_usd: "2" }, 0],
  [{ cost_usd: "2", cost_per_task: "1" }, 2],
  [{ cost_per_task: "0.25", cost_per_shot: "0.002" }, 2.25],
  [{ "cost-per-task": "0.30" }, 0.3],
  [{ price: "on request" }, undefined],
])("the price in %j is %s", ([attributes, price]) => {
  expect(priceOf(attributes)).toBe(price);
});
