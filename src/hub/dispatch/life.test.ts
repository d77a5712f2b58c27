import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { Problem } from "../../http/problem.ts";
import type { RuleSpec } from "../selection/rules.ts";
import { applyUpdate, cancel, REPORTED_STATES, workFor } from "./life.ts";
import { setSecret, unregister } from "./registry.ts";
import { TestHub } from "./test-hub.fixture.ts";

vi.setConfig({ testTimeout: 30_000 });

const selection: RuleSpec[] = [{ algorithm: "constraint", minimize: "state.price" }];
const twoClusters = () => new TestHub({ cheap: { price: 1 }, dear: { price: 2 } });

test("a job that is not accepted in time goes elsewhere, and a late acceptance is refused", () => {
  const hub = twoClusters();
  const job = hub.submit({ selection });
  hub.pass(MINUTE);
  expect(hub.verdicts(job)).toEqual({
    dear: "won: 2",
    cheap: "unavailable: it did not accept the job within 1m",
  });
  expect(() => hub.say(job, "accepted")).toThrow(/is not assigned to this cluster/);
});

test("an accepted job stays with its cluster, however quiet, and is offered until it is queued", () => {
  const hub = twoClusters();
  const job = hub.say(hub.submit({ selection }), "accepted");
  hub.pass(60 * MINUTE);
  expect(workFor(hub.dispatcher, "cheap", 10).jobs).toEqual([job]);
  hub.say(job, "queued");
  expect(workFor(hub.dispatcher, "cheap", 10).jobs).toEqual([]);
  expect(() => hub.say(job, "accepted")).toThrow(/is already queued/);
  expect(() => hub.say(job, "declined")).toThrow(/is already queued/);
});

test("a job that its only cluster declined is offered again later", () => {
  const hub = new TestHub({ only: {} });
  const job = hub.submit();
  expect(hub.say(job, "declined")).toMatchObject({
    state: "waiting",
    message: "No cluster can take it now (only: it declined the job).",
  });
  expect(hub.dispatcher.nextDue).toBe(MINUTE);
  hub.pass(MINUTE);
  expect(hub.latest(job)).toMatchObject({ state: "assigned", cluster: "only" });
});

test("a quiet cluster is passed over until it reports", () => {
  const hub = new TestHub({ only: {} });
  hub.pass(2 * MINUTE + SECOND);
  const job = hub.submit();
  expect(job.message).toMatch(/has not reported for over 2m/);
  hub.report("only", {});
  expect(hub.latest(job).cluster).toBe("only");
});

test("a place that comes free goes to the oldest job that can use it", () => {
  const hub = new TestHub({ only: { berth: { maxJobs: 1 } } });
  const running = hub.submit();
  const waiting = [hub.submit({ selection }), hub.submit(), hub.submit()];
  hub.say(running, "accepted", "succeeded");
  expect(waiting.map((job) => hub.latest(job).cluster)).toEqual([null, "only", null]);
});

test("a long line is tried over several cycles", () => {
  const hub = new TestHub({ only: { open: false } });
  const jobs = Array.from({ length: 6000 }, () =>
    hub.submit({ selection: [{ algorithm: "random", filter: "state.open" }] }),
  );
  hub.report("only", { open: true });
  expect(hub.dispatcher.line.busy).toBe(true);
  hub.cycle();
  expect(jobs.filter((job) => hub.latest(job).state === "waiting")).toEqual([]);
});

test("a cancellation is at once before acceptance, and after it waits for the cluster", () => {
  const hub = twoClusters();
  const [offered, running] = [
    hub.submit({ selection }),
    hub.say(hub.submit({ selection }), "accepted", "running"),
  ];
  for (const job of [offered, running]) hub.cycle((dispatcher) => cancel(dispatcher, job));
  expect(hub.latest(offered).state).toBe("cancelled");
  expect(() => hub.say(offered, "accepted")).toThrow(Problem);
  expect(workFor(hub.dispatcher, "cheap", 10)).toMatchObject({ jobs: [], cancel: [{ id: running.id }] });
  expect(hub.say(running, "cancelled", "running")).toMatchObject({ state: "cancelled", cancelling: false });
});

test("a revoked cluster loses its offers, and a removed one's accepted jobs fail", () => {
  const hub = twoClusters();
  const [offered, accepted] = [hub.submit({ selection }), hub.say(hub.submit({ selection }), "accepted")];
  hub.cycle((dispatcher) => setSecret(dispatcher, "cheap", null));
  expect([offered, accepted].map((job) => hub.latest(job).cluster)).toEqual(["dear", "cheap"]);
  hub.cycle((dispatcher) => unregister(dispatcher, "cheap"));
  expect(hub.latest(accepted).state).toBe("failed");
});

test("a refusal that arrives late does not move a job that has come back and been accepted", () => {
  const hub = new TestHub({ only: {} });
  const job = hub.submit();
  const refusal = { state: "declined", offer: job.decisions } as const;
  const decline = () => hub.cycle((dispatcher) => applyUpdate(dispatcher, "only", hub.latest(job), refusal));
  decline();
  hub.pass(60 * SECOND);
  expect(hub.say(job, "accepted")).toMatchObject({ state: "accepted", cluster: "only" });
  expect(decline).toThrow(/placed again/);
});

test("whatever clusters say and when, only one at a time is told that a job is its own", () => {
  const step = fc.oneof(
    fc.record({
      cluster: fc.constantFrom("cheap", "dear"),
      state: fc.constantFrom(...REPORTED_STATES, "accepted", "declined"),
    }),
    fc.constantFrom("time passes" as const, "time passes" as const, "cancel" as const),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
      const hub = twoClusters();
      const job = hub.submit();
      const owners = new Set<string>();
      for (const it of steps) {
        if (it === "time passes") hub.pass(40 * SECOND);
        else if (it === "cancel") hub.cycle((dispatcher) => cancel(dispatcher, hub.latest(job)));
        else {
          try {
            hub.cycle((dispatcher) => applyUpdate(dispatcher, it.cluster, hub.latest(job), it));
            if (it.state === "accepted") owners.add(it.cluster);
            if (it.state === "declined" || it.state === "withdrawn") owners.delete(it.cluster);
          } catch (error) {
            if (!(error instanceof Problem)) throw error;
          }
        }
        for (const owner of owners) expect(hub.latest(job).cluster).toBe(owner);
        const counted = [...hub.dispatcher.clusters.values()].reduce(
          (sum, { assigned }) => sum + assigned,
          0,
        );
        expect(counted + hub.dispatcher.line.countOf(null)).toBe(hub.dispatcher.jobs.size);
      }
    }),
    { numRuns: 300 },
  );
});
