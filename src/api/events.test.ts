import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { afterEach, expect, test, vi } from "vitest";
import { memoryApi, view } from "../../test/support/memory-api.ts";
import { Problem } from "../http/problem.ts";
import { NO_AUTOSCALER } from "../kube/scale-up/status.ts";
import { Broadcast } from "./broadcast.ts";
import { KEEP_ALIVE_MS, REVIEW_MS } from "./events.ts";
import { Group } from "./schemas.ts";

afterEach(() => vi.useRealTimers());

async function watch(url: string): Promise<IncomingMessage> {
  const [response] = await once(get(url), "response");
  expect(response.headers["content-type"]).toBe("text/event-stream");
  return response;
}

function groupsIn(stream: string): Group[] {
  return [...stream.matchAll(/^event: group\ndata: (.*)\n\n/gm)].map(([, data]) =>
    Group.parse(JSON.parse(data!)),
  );
}

/** The groups that come from now on, once there are that many. */
async function sentTo(stream: IncomingMessage, count: number): Promise<Group[]> {
  let received = "";
  stream.on("data", (chunk) => (received += chunk));
  await expect.poll(() => groupsIn(received).length, { timeout: 20_000 }).toBe(count);
  return groupsIn(received);
}

test("each stream gets the changes of its namespace, and ends when the server closes", async () => {
  const { app, queue, listen } = memoryApi();
  const url = `${await listen()}/v1/events`;
  const [everything, nlp] = [await watch(url), await watch(`${url}?namespace=nlp`)];
  const wait = { reason: "Resources", message: "two\n\nlines" };
  queue.line = [view(1), view(2, { namespace: "nlp", wait })];
  queue.publish(queue.line);
  queue.publish([view(1, { state: "finished", outcome: "Failed", endedAt: 0 })]);

  expect(await sentTo(everything, 3)).toMatchObject([{ position: 1 }, { position: 2 }, { reason: "Failed" }]);
  expect(await sentTo(nlp, 1)).toMatchObject([{ name: "train-2", position: 2, message: "two\n\nlines" }]);
  await Promise.all([finished(everything), finished(nlp), app.close()]);
  expect(queue.listeners.size).toBe(0);
});

test("a group that has started has no position", async () => {
  const { queue, listen } = memoryApi();
  const stream = await watch(`${await listen()}/v1/events`);
  for (const [state, position] of [
    ["queued", 1],
    ["running", null],
  ] as const) {
    queue.line = [view(1, { state })];
    queue.publish(queue.line);
    expect(await sentTo(stream, 1)).toMatchObject([{ position }]);
  }
});

test("a stream is kept alive until its caller loses access", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const check = vi.fn(async () => {});
  const stream = text(await watch(`${await memoryApi({ check }).listen()}/v1/events?namespace=nlp`));
  await vi.advanceTimersByTimeAsync(REVIEW_MS);
  check.mockRejectedValue(new Problem(403, "no longer"));
  await vi.advanceTimersByTimeAsync(REVIEW_MS);

  expect(await stream).toBe(`: open\n\n${": keep-alive\n\n".repeat((2 * REVIEW_MS) / KEEP_ALIVE_MS)}`);
  expect(check).toHaveBeenLastCalledWith(expect.anything(), {
    verb: "watch",
    resource: "groups",
    namespace: "nlp",
  });
});

const BULKY = view(1, { wait: { reason: "Resources", message: "x".repeat(2 ** 20) } });

test("a reader that has stopped is dropped, and others go on", async () => {
  const { queue, capacity } = memoryApi();
  const broadcast = new Broadcast({ queue, capacity, scaleUps: NO_AUTOSCALER });
  let received = 0;
  const stopped = new Writable({ write() {} });
  const healthy = new Writable({
    write(_chunk, _encoding, done) {
      received++;
      done();
    },
  });
  broadcast.add(stopped, { namespace: undefined, holds: false });
  broadcast.add(healthy, { namespace: undefined, holds: false });
  for (let i = 0; i < 40; i++) queue.publish([BULKY]);
  await expect.poll(() => received).toBe(40);
  expect(stopped.destroyed).toBe(true);
});

test("a reader that has stopped does not keep the server from closing", async () => {
  const { app, queue, listen } = memoryApi();
  const url = `${await listen()}/v1/events`;
  const [response, healthy] = [await watch(url), await watch(url)];
  for (let i = 0; i < 20; i++) queue.publish([BULKY]);
  await sentTo(healthy, 20);
  await app.close();
  await expect(text(response)).rejects.toThrow("aborted");
});
