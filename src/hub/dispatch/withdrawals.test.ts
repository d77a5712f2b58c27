import { expect, test } from "vitest";
import { MINUTE } from "../../core/base/duration.ts";
import { NOTHING_KNOWN } from "../../kube/cache/catalog.ts";
import { translateShape } from "../../kube/pods/shape.ts";
import { MOST } from "../limits.ts";
import { DEFAULT_HUB_SETTINGS, Dispatcher } from "./dispatcher.ts";
import { cancel, workFor } from "./life.ts";
import { report } from "./registry.ts";
import { GPU, gang, TestHub } from "./test-hub.fixture.ts";

const { moveAfterMs } = DEFAULT_HUB_SETTINGS;

/** One node, which is busy for so many hours. */
function state(hours: number, berth: object = { withdraws: true }, price = 1) {
  const bookings = hours > 0 ? [{ requests: { [GPU]: 8 }, end: hours * 3600 }] : [];
  return { price, berth: { ...berth, nodes: [{ capacity: { [GPU]: 8 }, bookings }] } };
}

/** Jobs wait in `a`, which will be free before `b`. */
function scene({ count = 1, berth = { withdraws: true }, selection = undefined } = {}) {
  const hub = new TestHub({ a: state(1, berth), b: state(50, undefined, 2) });
  const jobs = Array.from({ length: count }, () =>
    hub.say(hub.submit({ shapes: [gang(1)], selection }), "accepted", "queued"),
  );
  /** Time passes, and then only this cluster has room. */
  const free = (name: string, ms = moveAfterMs) => {
    hub.pass(ms);
    hub.cycle((dispatcher) => {
      report(dispatcher, "a", state(name === "a" ? 0 : 1, berth));
      report(dispatcher, "b", state(name === "b" ? 0 : 1, undefined, 2));
    });
  };
  const asked = (name = "a") => workFor(hub.dispatcher, name, 100).withdraw.map(({ id }) => id);
  return { hub, jobs, job: jobs[0]!, free, asked };
}

test("a job is asked for once it has waited long and another cluster has room, and moves on its cluster's word", () => {
  const { hub, job, free, asked } = scene();
  free("b", moveAfterMs - 1);
  free("neither", 1);
  expect(asked()).toEqual([]);
  free("b", 0);
  expect(asked()).toEqual([job.id]);
  expect(hub.latest(job)).toMatchObject({ state: "queued", cluster: "a" });
  expect(hub.say(job, "withdrawn")).toMatchObject({ state: "assigned", cluster: "b" });
  expect(hub.decision(job).cause).toBe("It was withdrawn from a, where it had waited 10m and never started.");
});

test("room for one job draws only the oldest", () => {
  const { hub, jobs, free, asked } = scene({ count: 3 });
  free("b");
  expect(asked()).toEqual([jobs[0]!.id]);
  hub.say(jobs[0]!, "withdrawn");
  free("b", 0);
  expect(asked()).toEqual([]);
});

test.each([
  ["whose agent does not know of withdrawals", { berth: {} }, 0],
  [
    "whose selection still prefers its cluster",
    { selection: [{ algorithm: "constraint", minimize: "state.price" }] },
    0,
  ],
  [
    "that fills its cluster's maxJobs, and prefers it",
    {
      berth: { withdraws: true, maxJobs: 1 },
      selection: [{ algorithm: "constraint", minimize: "state.price" }],
    },
    0,
  ],
  ["that fills its cluster's maxJobs, and is in a hurry", { berth: { withdraws: true, maxJobs: 1 } }, 1],
])("a job %s", (_, options, asks) => {
  const { free, asked } = scene(options);
  free("b");
  expect(asked()).toHaveLength(asks);
});

test("a job that has ever run is not asked for, and one that starts just then stays", () => {
  const { hub, job, free, asked } = scene();
  free("b");
  hub.say(job, "running");
  expect(() => hub.say(job, "withdrawn")).toThrow(/is running/);
  hub.say(job, "queued");
  free("b");
  expect(asked()).toEqual([]);
});

test("a job that is kept is asked for again only after as long a wait", () => {
  const { hub, job, free, asked } = scene();
  free("b");
  hub.say(job, "kept");
  free("b", moveAfterMs - MINUTE);
  expect(asked()).toEqual([]);
  free("b", MINUTE);
  expect(asked()).toEqual([job.id]);
});

test("a job is not moved back to a cluster that it has left", () => {
  const { hub, job, free, asked } = scene();
  free("b");
  hub.say(hub.say(job, "withdrawn"), "accepted", "queued");
  free("a");
  expect(asked("b")).toEqual([]);
});

test("a job moves only a few times, however many clusters there are", () => {
  const names = ["a", "b", "c", "d", "e", "f"];
  const hub = new TestHub(Object.fromEntries(names.map((name, i) => [name, state(i + 1)])));
  let job = hub.say(hub.submit({ shapes: [gang(1)] }), "accepted", "queued");
  for (const free of names.slice(1)) {
    hub.pass(moveAfterMs);
    for (const name of names) hub.report(name, state(1));
    hub.report(free, state(0));
    if (hub.latest(job).withdrawing) job = hub.say(hub.say(job, "withdrawn"), "accepted", "queued");
  }
  expect(job.withdrawnFrom).toEqual(names.slice(0, MOST.withdrawalsPerJob));
});

test("if the room has gone meanwhile the job is placed anew, and a late repeat does not move it again", () => {
  const { hub, job, free } = scene();
  free("b");
  hub.report("b", { berth: { maxJobs: 0 } });
  expect(hub.say(job, "withdrawn")).toMatchObject({ state: "waiting" });
  hub.pass(MINUTE);
  expect(hub.say(job, "accepted", "queued")).toMatchObject({ cluster: "a" });
  expect(() => hub.say(job, "withdrawn")).toThrow(/withdrawn from it before/);
});

test("a job that is cancelled while it is withdrawn goes nowhere", () => {
  const { hub, job, free } = scene();
  free("b");
  hub.cycle((dispatcher) => cancel(dispatcher, hub.latest(job)));
  expect(hub.say(job, "withdrawn")).toMatchObject({ state: "cancelled", withdrawing: false });
});

test("a job's wait goes on across a restart", () => {
  const { hub, job } = scene();
  const { clusters } = hub.dispatcher;
  const terms = { attributes: {}, shapes: [translateShape(gang(1), "default", NOTHING_KNOWN)] };
  const stored = {
    clusters: [...clusters.values()],
    tokens: [],
    jobs: [{ record: job, terms }],
    lastSequence: 1,
  };
  const restarted = new Dispatcher(stored, DEFAULT_HUB_SETTINGS, moveAfterMs, Math.random);
  restarted.begin(moveAfterMs);
  report(restarted, "a", state(1));
  report(restarted, "b", state(0));
  expect(restarted.end().jobs.get(job.id)).toMatchObject({ withdrawing: true });
});
