import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect, serve } from "./loopback.fixture.ts";
import { Sight } from "./sight.ts";
import { watch } from "./watch.ts";

/** An API server whose watch never says anything, so that only a list can tell of a change. */
async function start(timing = {}) {
  const cluster = { pods: ["a"], checks: "answered" };
  const held = [];
  const streams = [];
  const { url } = await serve({
    handle({ request, response, query, reply }) {
      const items = cluster.pods.map((uid) => ({ metadata: { uid, resourceVersion: "1" } }));
      if (request.url.startsWith("/pods"))
        return query.watch
          ? streams.push(response)
          : reply(200, { metadata: { resourceVersion: "1" }, items });
      if (cluster.checks === "held") return held.push(() => reply(200));
      return reply(cluster.checks === "failed" ? 503 : 200);
    },
  });
  const [client, log, told] = [connect({ server: url }), pino({ level: "silent" }), []];
  const pods = watch(
    client,
    "/pods",
    { put: ({ metadata }) => told.push(metadata.uid), remove() {} },
    { log },
  );
  await pods.ready;
  const onCaughtUp = () => told.push("caught up");
  const patient = { tickMs: 10, pauseMs: 60_000, silenceMs: 60_000, relistMs: 60_000 };
  const sight = new Sight({ client, watches: [pods], onCaughtUp, log, timing: { ...patient, ...timing } });
  const over = new AbortController();
  void sight.run(over.signal);
  onTestFinished(() => over.abort());
  const blind = () => vi.waitFor(() => expect(sight.blindSince()).toBeDefined(), 10_000);
  const caughtUp = () => vi.waitFor(() => expect(told).toContain("caught up"), 10_000);
  return { cluster, held, streams, sight, told, blind, caughtUp };
}

test("after an outage, all that changed is told before Berth can see again", async () => {
  const { cluster, sight, told, blind, caughtUp } = await start();
  Object.assign(cluster, { checks: "failed", pods: ["a", "b"] });
  await blind();
  cluster.checks = "answered";
  await caughtUp();
  expect([told, sight.blindSince()]).toEqual([["a", "b", "caught up"], undefined]);
});

test("an API server that says nothing is an outage too", async () => {
  const { cluster, held, told, blind, caughtUp } = await start({ silenceMs: 1000, relistMs: 1000 });
  Object.assign(cluster, { checks: "held", pods: ["a", "b"] });
  await blind();
  cluster.checks = "answered";
  for (const release of held) release();
  await caughtUp();
  expect(told.slice(0, 3)).toEqual(["a", "b", "caught up"]);
});

test("a watch that is cut leaves Berth blind until it has a new stream", async () => {
  const { streams, sight, blind, caughtUp } = await start();
  await vi.waitFor(() => expect(streams).toHaveLength(1), 10_000);
  streams[0].destroy();
  await vi.waitFor(() => expect(streams).toHaveLength(2), 10_000);
  await blind();
  streams[1].flushHeaders();
  await caughtUp();
  expect(sight.blindSince()).toBeUndefined();
});

test("a pause is known to the first who asks after it", async () => {
  const { sight, caughtUp } = await start({ pauseMs: 200 });
  const pausedAt = Date.now();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  expect(sight.blindSince()).toBeLessThanOrEqual(pausedAt);
  await caughtUp();
});

test("what was made during an outage may be unknown to its controller for a while", async () => {
  const { cluster, sight, blind, caughtUp } = await start({ recoveryMs: 60_000 });
  const before = Date.now() - 60_000;
  expect(sight.mayBeUnseen(Date.now())).toBe(false);
  cluster.checks = "failed";
  await blind();
  cluster.checks = "answered";
  await caughtUp();
  const after = Date.now();
  expect([sight.mayBeUnseen(before), sight.mayBeUnseen(after)]).toEqual([false, true]);
  vi.setSystemTime(after + 60_001);
  onTestFinished(() => vi.useRealTimers());
  expect(sight.mayBeUnseen(after)).toBe(false);
});
