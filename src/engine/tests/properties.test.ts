import fc from "fast-check";
import { expect, test } from "vitest";
import { nodeOf, roleOf } from "../../sim/job.ts";
import { GPU, gpus, Stage, shape } from "./stage.fixture.ts";

const SEEDED = { seed: 20_261_225, numRuns: 300 };
const SLOW = { timeout: 120_000 };
const int = (min, max) => fc.integer({ min, max });

const amounts = (least, most) => fc.record({ cpu: int(least, most), [GPU]: int(0, most) });
const cluster = fc
  .array(amounts(4, 8), { minLength: 1, maxLength: 6 })
  .map((all) => all.map((capacity, i) => nodeOf(`n${i}`, capacity, { rack: `r${i % 2}` })));
const job = fc.record({
  gap: int(0, 20),
  runs: int(1, 100),
  slack: int(0, 100),
  roles: fc.array(fc.tuple(amounts(1, 4), int(1, 3)), { minLength: 1, maxLength: 2 }),
  topology: fc.constantFrom({}, {}, { required: "rack" }, { preferred: "rack" }),
  preemptible: fc.constantFrom(false, false, false, true),
});
const workload = fc.array(job, { minLength: 5, maxLength: 40, size: "max" });
const settings = fc.record({
  strategy: fc.constantFrom("fcfs", "easy", "hybrid", "conservative"),
  nodePolicy: fc.constantFrom("pack", "spread"),
  shortestFirst: fc.boolean(),
});

/** Runs jobs that keep their limits, calling `look` whenever time is about to move on. */
async function play(stage, jobs, look = () => {}) {
  const runs = [];
  let at = 0;
  jobs.forEach(({ gap, runs: seconds, slack, roles, ...rest }, i) => {
    const pods = roles.flatMap(([requests, count]) => new Array(count).fill(roleOf(requests)));
    runs.push(stage.plan(`j${i}`, pods, { runs: `${seconds}s`, limit: `${seconds + slack}s`, ...rest }));
    at += gap * 1000;
    stage.clock.at(at, () => runs[i].start());
  });
  await stage.run(Infinity, () => look(runs) ?? false);
}

test("no node is overbooked and no gang is partly bound", SLOW, async () => {
  await fc.assert(
    fc.asyncProperty(cluster, workload, settings, async (nodes, jobs, options) => {
      const stage = new Stage(nodes, options);
      await play(stage, jobs, (runs) => {
        const pods = [...stage.cluster.pods.values()].map(({ pod }) => pod);
        for (const { name, capacity } of nodes) {
          for (const resource of ["cpu", GPU]) {
            const used = pods.reduce(
              (sum, pod) => sum + (pod.node === name ? pod.role.requests[resource] : 0),
              0,
            );
            if (used > capacity[resource]) expect.fail(`${name} is overbooked`);
          }
        }
        for (const { job } of runs) {
          if (![0, job.pods.length].includes(stage.where(job.name).length))
            expect.fail(`${job.name} is partial`);
        }
      });
      expect(stage.scheduler.groups().filter(({ wait }) => wait.reason !== "NeverFits")).toEqual([]);
    }),
    SEEDED,
  );
});

test("no reserved start is delayed while jobs keep their limits", SLOW, async () => {
  let promises = 0;
  await fc.assert(
    fc.asyncProperty(cluster, workload, settings, async (nodes, jobs, options) => {
      const stage = new Stage(nodes, options);
      const promised = new Map();
      stage.scheduler.subscribe(({ groups }) => {
        for (const { name, estimate } of groups) {
          if (estimate?.reserved) promised.set(name, Math.min(estimate.at, promised.get(name) ?? Infinity));
        }
      });
      // A victim comes back ahead of later groups, which is a change in the line and not backfill.
      await play(
        stage,
        jobs.map((each) => ({ ...each, preemptible: false })),
      );
      for (const [name, at] of promised) expect(stage.startOf(name), name).toBeLessThanOrEqual(at);
      promises += promised.size;
    }),
    SEEDED,
  );
  expect(promises).toBeGreaterThan(1000);
});

test("forecasts change no decision", SLOW, async () => {
  await fc.assert(
    fc.asyncProperty(cluster, workload, settings, async (nodes, jobs, options) => {
      const stages = [0, 50].map((forecastDepth) => new Stage(nodes, { ...options, forecastDepth }));
      for (const stage of stages) await play(stage, jobs);
      expect(stages[1].log).toEqual(stages[0].log);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test("a small mixed gang that exactly fills its nodes is always placed", SLOW, async () => {
  const pieces = fc.array(
    fc.array(fc.record({ cpu: int(1, 9), [GPU]: int(0, 5) }), { minLength: 1, maxLength: 3 }),
    {
      minLength: 2,
      maxLength: 4,
    },
  );
  await fc.assert(
    fc.asyncProperty(pieces, async (byNode) => {
      const total = (some, resource) => some.reduce((sum, piece) => sum + piece[resource], 0);
      const stage = new Stage(
        byNode.map((some, i) => nodeOf(`n${i}`, { cpu: total(some, "cpu"), [GPU]: total(some, GPU) })),
      );
      await stage.job(
        "gang",
        byNode.flat().map((requests) => roleOf(requests)),
      );
      expect(stage.where("gang")).toHaveLength(byNode.flat().length);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("preemption starts the preemptor, and would not have with any one victim spared", SLOW, async () => {
  const running = fc.array(fc.tuple(int(1, 4), int(1, 3), int(0, 1)), { minLength: 3, maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(running, int(1, 8), int(1, 3), async (jobs, width, count) => {
      const names = ["a", "b", "c"];
      const stage = new Stage(names.map((name) => nodeOf(name, { [GPU]: 8 })));
      for (const [i, [size, pods, priority]] of jobs.entries()) {
        await stage.job(`j${i}`, new Array(pods).fill(gpus(size)), { priority, preempts: false });
        await stage.pass("1m");
      }
      const before = [...stage.cluster.pods.values()].map(({ pod }) => pod);
      await stage.job("urgent", new Array(count).fill(gpus(width)), { priority: 2 });
      expect(stage.where("urgent")).toHaveLength(count);

      const victims = stage.jobsThat("evicted");
      for (const spared of victims) {
        const staying = before.filter(
          ({ marks }) => marks.group === spared || !victims.includes(marks.group),
        );
        const free = (name) =>
          staying.reduce((left, pod) => left - (pod.node === name ? pod.role.requests[GPU] : 0), 8);
        expect(names.reduce((sum, name) => sum + Math.floor(free(name) / width), 0)).toBeLessThan(count);
      }
    }),
    SEEDED,
  );
});

const podsOf = ({ roles }) => roles.flatMap(([requests, count]) => new Array(count).fill(roleOf(requests)));

/** Stops part of the way through a workload, with some jobs running and some in line. */
async function midway(nodes, jobs, options) {
  const stage = new Stage(nodes, options);
  for (const [i, { gap, runs, slack, roles, ...rest }] of jobs.entries()) {
    await stage.pass(`${gap}s`);
    const limit = slack > 10 ? `${runs + slack}s` : undefined;
    await stage.job(`j${i}`, podsOf({ roles }), { runs: `${runs}s`, limit, ...rest });
  }
  return stage;
}

test('a job starts at once just when its shape fits "now", and asking changes nothing', SLOW, async () => {
  const seen = { now: 0, later: 0, never: 0 };
  await fc.assert(
    fc.asyncProperty(cluster, workload, settings, job, async (nodes, jobs, options, asked) => {
      const [stage, unasked] = [await midway(nodes, jobs, options), await midway(nodes, jobs, options)];
      const { topology, runs, slack } = asked;
      const limit = slack > 20 ? `${runs}s` : undefined;
      const [{ fits, message }] = await stage.query([shape("asked", podsOf(asked), { topology })], { limit });
      for (const each of [stage, unasked]) await each.job("asked", podsOf(asked), { limit, topology });
      if (!message?.includes("preempting")) expect(stage.where("asked").length > 0).toBe(fits === "now");
      expect(stage.group("asked").wait?.reason === "NeverFits").toBe(fits === "never");
      for (const each of [stage, unasked]) await each.pass("5m");
      expect(stage.log).toEqual(unasked.log);
      seen[fits]++;
    }),
    SEEDED,
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(30);
});

test("a hold delays no reserved start, and its claimant starts whatever came since", SLOW, async () => {
  let granted = 0;
  await fc.assert(
    fc.asyncProperty(cluster, workload, settings, job, job, async (nodes, jobs, options, asked, rival) => {
      const limited = jobs.map((each) => ({ ...each, slack: each.slack + 11, preemptible: false }));
      const stage = await midway(nodes, limited, options);
      const promised = stage.scheduler.groups().filter(({ estimate }) => estimate?.reserved);
      const { topology } = asked;
      const terms = { ttl: "10s", limit: "10s" };
      const hold = await stage.hold("h", [shape("asked", podsOf(asked), { topology })], terms);
      if (hold.denied) return;
      granted++;
      await stage.job("rival", podsOf(rival), { runs: "1s", limit: "1s" });
      await stage.pass("9s");
      await stage.job("asked", podsOf(asked), { limit: "10s", topology, hold: "h" });
      expect(stage.where("asked")).toHaveLength(podsOf(asked).length);
      await stage.pass("2h");
      for (const { name, estimate } of promised) expect(stage.startOf(name)).toBeLessThanOrEqual(estimate.at);
    }),
    SEEDED,
  );
  expect(granted).toBeGreaterThan(30);
});
