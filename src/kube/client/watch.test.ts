import { once } from "node:events";
import { pino } from "pino";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, type Exchange, serve } from "./loopback.fixture.ts";
import { type WatchOptions, watch } from "./watch.ts";

/** `a@1` is the object with UID `a` at resourceVersion 1. */
function object(id: string) {
  const [uid = "", resourceVersion = ""] = id.split("@");
  return { metadata: { uid, resourceVersion } };
}

const list = (resourceVersion: string, ids: string[], next?: string) => ({
  metadata: { resourceVersion, continue: next },
  items: ids.map(object),
});
const event = (type: string, id: string) => `${JSON.stringify({ type, object: object(id) })}\n`;
const failure = (code: number) => `${JSON.stringify({ type: "ERROR", object: { code } })}\n`;

function start(server: string, options: Partial<WatchOptions> & { onPut?(uid: string): void } = {}) {
  const seen: string[] = [];
  const logged: string[] = [];
  const client = connect({ server });
  const watching = watch(
    client,
    "/pods?fieldSelector=a%3Db",
    {
      put({ metadata }) {
        seen.push(`put ${metadata.uid}@${metadata.resourceVersion}`);
        options.onPut?.(metadata.uid);
      },
      remove: (uid) => seen.push(`remove ${uid}`),
      synced: () => seen.push("synced"),
    },
    {
      log: pino({}, { write: (line) => logged.push(JSON.parse(line).msg) }),
      optional: options.optional,
      dispensable: options.dispensable,
      timing: { firstRetryMs: 1, longestRetryMs: 5, absentRetryMs: 1, refusalMs: 0, ...options.timing },
    },
  );
  onTestFinished(watching.stop);
  return { ...watching, client, seen, logged };
}

/** A watch that has listed `a@1` and `b@2` at version 5, and has just asked for its stream. */
async function listed(options?: Parameters<typeof start>[1]) {
  const api = await serve();
  const watching = start(api.url, options);
  const listing = await api.next();
  listing.reply(200, list("5", ["a@1", "b@2"]));
  await watching.ready;
  expect(watching.seen.splice(0)).toEqual(["put a@1", "put b@2", "synced"]);
  return { ...watching, api, listing, stream: await api.next() };
}

describe("a list", () => {
  it("is read page by page, and starts over when its continue token expires", async () => {
    const api = await serve();
    const { ready, seen, logged } = start(api.url);
    (await api.next()).reply(200, list("5", ["a@1", "b@2"], "old"));
    (await api.next()).reply(410, { reason: "Expired" });
    const first = await api.next();
    first.reply(200, list("9", ["a@1"], "x+y="));
    const second = await api.next();
    second.reply(200, list("9", ["c@3"]));
    await ready;
    expect(first.query).toEqual({ fieldSelector: "a=b", limit: "200" });
    expect(second.query).toEqual({ ...first.query, limit: "1000", continue: "x+y=" });
    expect(seen).toEqual(["put a@1", "put b@2", "remove b", "put c@3", "synced"]);
    expect(logged).toEqual([]);
  });

  it("removes nothing if it breaks off", async () => {
    const { api, stream, seen } = await listed();
    stream.reply(410);
    (await api.next()).reply(200, list("9", ["a@1"], "more"));
    (await api.next()).reply(503);
    await api.next();
    expect(seen).toEqual([]);
  });

  it("lets other work run while a slow watcher takes it in", async () => {
    const ids = Array.from({ length: 100 }, (_, n) => `${n}@1`);
    const api = await serve();
    let deliveredBeforeOtherWork = ids.length;
    const { ready, seen } = start(api.url, {
      onPut(uid) {
        if (uid === "0") setImmediate(() => (deliveredBeforeOtherWork = seen.length));
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      },
    });
    (await api.next()).reply(200, list("1", ids));
    await ready;
    expect(deliveredBeforeOtherWork).toBeLessThan(20);
  });
});

describe("a stream", () => {
  it("starts from the list's version, on a connection of its own", async () => {
    const { listing, stream } = await listed();
    expect(stream.query).toMatchObject({
      fieldSelector: "a=b",
      resourceVersion: "5",
      allowWatchBookmarks: "true",
    });
    expect(stream.request.socket).not.toBe(listing.request.socket);
  });

  it.for<[string, (stream: Exchange) => void, string | undefined]>([
    ["ends", ({ response }) => response.end(), undefined],
    [
      "is reset within an event",
      ({ response }) => response.write('{"ty', () => response.socket?.resetAndDestroy()),
      "will keep trying",
    ],
    ["falls silent", () => {}, "silent for 1s"],
  ])("resumes from its last bookmark when it %s", async ([, interrupt, warning]) => {
    const { api, stream, seen, logged } = await listed({ timing: { silenceMs: 1000 } });
    stream.response.write(
      event("ADDED", "c@6") + event("MODIFIED", "a@7") + event("DELETED", "b@8") + event("BOOKMARK", "@20"),
    );
    await vi.waitFor(() => expect(seen).toEqual(["put c@6", "put a@7", "remove b"]));
    interrupt(stream);
    expect((await api.next()).query).toMatchObject({ watch: "true", resourceVersion: "20" });
    expect(logged).toEqual(warning ? [expect.stringContaining(warning)] : []);
  });

  it.for<[string, (stream: Exchange) => void]>([
    ["a 410", ({ reply }) => reply(410)],
    ["a 410 within it", ({ response }) => response.write(failure(410))],
    ["a version from the future", ({ response }) => response.write(failure(504))],
    ["a garbled line", ({ response }) => response.write("{]\n")],
  ])(
    "gives way to a list after %s, of which only the differences arrive, removals first",
    async ([, expire]) => {
      const { api, stream, seen } = await listed();
      const hungUp = once(stream.response, "close");
      expire(stream);
      (await api.next()).reply(200, list("30", ["new-b@21"], "more"));
      (await api.next()).reply(200, list("30", ["a@1"]));
      expect((await api.next()).query.resourceVersion).toBe("30");
      expect(seen).toEqual(["remove b", "put new-b@21", "synced"]);
      await hungUp;
    },
  );

  it("is opened ever more slowly when the server hangs up at once", async () => {
    const { api, stream } = await listed({ timing: { firstRetryMs: 20, longestRetryMs: 1000 } });
    const startedAt = performance.now();
    stream.response.end();
    for (let i = 0; i < 4; i++) (await api.next()).response.end();
    expect(performance.now() - startedAt).toBeGreaterThan((20 + 40 + 80 + 160) / 2 - 5);
  });

  it("goes on past an object that makes the watcher throw", async () => {
    const onPut = (uid: string) => {
      if (uid === "a") throw new Error("cannot cope");
    };
    const { api, stream, seen, logged } = await listed({ onPut });
    stream.response.end(event("MODIFIED", "a@6") + event("ADDED", "c@7"));
    expect((await api.next()).query.resourceVersion).toBe("7");
    expect(seen).toEqual(["put a@6", "put c@7"]);
    expect(logged).toEqual([expect.stringContaining("skipped a change")]);
  });

  it("delivers nothing after a stop, even from the same chunk", async () => {
    const watching = await listed({ onPut: (uid) => uid === "c" && watching.stop() });
    watching.stream.response.write(event("ADDED", "c@6") + event("ADDED", "d@7"));
    await once(watching.stream.response, "close");
    expect([watching.seen, watching.logged]).toEqual([["put c@6"], []]);
  });

  it("ends quietly when the client is closed", async () => {
    const { client, stream, seen, logged } = await listed();
    stream.response.write(event("ADDED", "c@6"));
    await vi.waitFor(() => expect(seen).toHaveLength(1));
    await Promise.all([client.close(), once(stream.response, "close")]);
    expect(logged).toEqual([]);
  });
});

describe("an outage", () => {
  it("is waited out when the server is not up yet", async () => {
    const down = await serve();
    await down.close();
    const { ready, seen, logged } = start(down.url);
    await vi.waitFor(() => expect(logged).toEqual([expect.stringContaining("ECONNREFUSED")]));
    const api = await serve({ port: down.port });
    (await api.next()).reply(200, list("1", ["a@1"]));
    await ready;
    expect(seen).toEqual(["put a@1", "synced"]);
  });

  it.for([403, 404, 503])("that answers %i is logged once, and so is its end", async (status) => {
    const api = await serve();
    const { seen, logged } = start(api.url);
    for (let i = 0; i < 20; i++) (await api.next()).reply(status, { message: "no pods for you" });
    expect(seen).toEqual([]);
    (await api.next()).reply(200, list("1", []));
    (await api.next()).response.end();
    await api.next();
    expect(logged).toEqual([expect.stringContaining("no pods for you"), "watching again"]);
  });
});

it("counts an optional resource as empty before it is installed, and after it is removed", async () => {
  const api = await serve();
  const { ready, seen, logged } = start(api.url, { optional: true });
  (await api.next()).reply(404, "404 page not found");
  await ready;
  (await api.next()).reply(200, list("1", ["a@1"]));
  for (let i = 0; i < 2; i++) (await api.next()).reply(404, "404 page not found");
  await api.next();
  expect(seen).toEqual(["synced", "put a@1", "synced", "remove a", "synced"]);
  expect(logged).toEqual([]);
});

it.for([
  ["lasts", 0, ["synced", "put a@1", "synced"], [expect.stringContaining("no right to read")]],
  ["comes from an API server that is starting", 3_600_000, ["put a@1", "synced"], []],
])(
  "does without a resource only after a refusal that lasts: one that %s",
  async ([, refusalMs, told, warnings]) => {
    const api = await serve();
    const { seen, logged } = start(api.url, { dispensable: true, timing: { refusalMs } });
    (await api.next()).reply(403, { message: "forbidden" });
    (await api.next()).reply(200, list("1", ["a@1"]));
    await api.next();
    expect([seen, logged]).toEqual([told, warnings]);
  },
);
