import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { Problem } from "../../http/problem.ts";
import type { RuleSpec } from "../selection/rules.ts";
import { Desk } from "./desk.fixture.ts";
import { cancel, hear, WORDS, workFor } from "./life.ts";
import { setSecret, unregister } from "./registry.ts";

vi.setConfig({ testTimeout: 30_000 });

const selection: RuleSpec[] = [{ algorithm: "constraint", minimize: "state.price" }];
const twoClusters = () => new Desk({ cheap: { price: 1 }, dear: { price: 2 } });

test("a job that is not accepted in time goes elsewhere, and a late acceptance is refused", () => {
  const desk = twoClusters();
  const job = desk.submit({ selection });
  desk.pass(MINUTE);
  expect(desk.verdicts(job)).toEqual({
    dear: "won: 2",
    cheap: "unavailable: it did not accept the job within 1m",
  });
  expect(() => desk.say(job, "accepted")).toThrow(/is not assigned to this cluster/);
});

test("an accepted job stays with its cluster, however quiet, and is offered until it is queued", () => {
  const desk = twoClusters();
  const job = desk.say(desk.submit({ selection }), "accepted");
  desk.pass(60 * MINUTE);
  expect(workFor(desk.exchange, "cheap", 10).jobs).toEqual([job]);
  desk.say(job, "queued");
  expect(workFor(desk.exchange, "cheap", 10).jobs).toEqual([]);
  expect(() => desk.say(job, "accepted")).toThrow(/is already queued/);
  expect(() => desk.say(job, "declined")).toThrow(/is already queued/);
});

test("a job that its only cluster declined is offered again later", () => {
  const desk = new Desk({ only: {} });
  const job = desk.submit();
  expect(desk.say(job, "declined")).toMatchObject({
    state: "waiting",
    message: "No cluster can take it now (only: it declined the job).",
  });
  expect(desk.exchange.nextDue).toBe(MINUTE);
  desk.pass(MINUTE);
  expect(desk.latest(job)).toMatchObject({ state: "assigned", cluster: "only" });
});

test("a quiet cluster is passed over until it reports", () => {
  const desk = new Desk({ only: {} });
  desk.pass(2 * MINUTE + SECOND);
  const job = desk.submit();
  expect(job.message).toMatch(/has not reported for over 2m/);
  desk.report("only", {});
  expect(desk.latest(job).cluster).toBe("only");
});

test("a place that comes free goes to the oldest job that can use it", () => {
  const desk = new Desk({ only: { berth: { maxJobs: 1 } } });
  const running = desk.submit();
  const waiting = [desk.submit({ selection }), desk.submit(), desk.submit()];
  desk.say(running, "accepted", "succeeded");
  expect(waiting.map((job) => desk.latest(job).cluster)).toEqual([null, "only", null]);
});

test("a long line is tried over several cycles", () => {
  const desk = new Desk({ only: { open: false } });
  const jobs = Array.from({ length: 6000 }, () =>
    desk.submit({ selection: [{ algorithm: "random", filter: "state.open" }] }),
  );
  desk.report("only", { open: true });
  expect(desk.exchange.line.busy).toBe(true);
  desk.cycle();
  expect(jobs.filter((job) => desk.latest(job).state === "waiting")).toEqual([]);
});

test("a cancellation is at once before acceptance, and after it waits for the cluster", () => {
  const desk = twoClusters();
  const [offered, running] = [
    desk.submit({ selection }),
    desk.say(desk.submit({ selection }), "accepted", "running"),
  ];
  for (const job of [offered, running]) desk.cycle((exchange) => cancel(exchange, job));
  expect(desk.latest(offered).state).toBe("cancelled");
  expect(() => desk.say(offered, "accepted")).toThrow(Problem);
  expect(workFor(desk.exchange, "cheap", 10)).toMatchObject({ jobs: [], cancel: [{ id: running.id }] });
  expect(desk.say(running, "cancelled", "running")).toMatchObject({ state: "cancelled", cancelling: false });
});

test("a revoked cluster loses its offers, and a removed one's accepted jobs fail", () => {
  const desk = twoClusters();
  const [offered, accepted] = [desk.submit({ selection }), desk.say(desk.submit({ selection }), "accepted")];
  desk.cycle((exchange) => setSecret(exchange, "cheap", null));
  expect([offered, accepted].map((job) => desk.latest(job).cluster)).toEqual(["dear", "cheap"]);
  desk.cycle((exchange) => unregister(exchange, "cheap"));
  expect(desk.latest(accepted).state).toBe("failed");
});

test("whatever clusters say and when, only one at a time is told that a job is its own", () => {
  const step = fc.oneof(
    fc.record({
      cluster: fc.constantFrom("cheap", "dear"),
      state: fc.constantFrom(...WORDS, "accepted", "declined"),
    }),
    fc.constantFrom("time passes" as const, "time passes" as const, "cancel" as const),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
      const desk = twoClusters();
      const job = desk.submit();
      const owners = new Set<string>();
      for (const it of steps) {
        if (it === "time passes") desk.pass(40 * SECOND);
        else if (it === "cancel") desk.cycle((exchange) => cancel(exchange, desk.latest(job)));
        else {
          try {
            desk.cycle((exchange) => hear(exchange, it.cluster, desk.latest(job), it));
            if (it.state === "accepted") owners.add(it.cluster);
            if (it.state === "declined") owners.delete(it.cluster);
          } catch (error) {
            if (!(error instanceof Problem)) throw error;
          }
        }
        for (const owner of owners) expect(desk.latest(job).cluster).toBe(owner);
        const counted = [...desk.exchange.clusters.values()].reduce((sum, { assigned }) => sum + assigned, 0);
        expect(counted + desk.exchange.line.countOf(null)).toBe(desk.exchange.jobs.size);
      }
    }),
    { numRuns: 300 },
  );
});
