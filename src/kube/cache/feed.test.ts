import { pino } from "pino";
import { describe, expect, test, vi } from "vitest";
import { connect, type Exchange, serve } from "../client/loopback.fixture.ts";
import type { Metadata } from "../objects/wire.ts";
import { Catalog, type Lookup, type Source } from "./catalog.ts";
import { Feed } from "./feed.ts";

// A feed of pods, each of which takes its size from one set in the catalog.

interface PodSet {
  metadata: Metadata;
  size: number;
}
interface Pod {
  metadata: Metadata;
  bound?: boolean;
}

let version = 0;
const meta = (name: string, uid = name) => ({ name, uid, namespace: "ml", resourceVersion: `${++version}` });
const set = (size: number, uid = "set"): PodSet => ({ metadata: meta("set", uid), size });
const pod = (name: string, bound = false): Pod => ({ metadata: meta(name), bound });

type Find = (lookup: Lookup, source: Source<never, number>) => unknown;
const BY_NAME: Find = (lookup, source) => lookup.get(source, "ml", "set");
const AS_OWNER: Find = (lookup) =>
  lookup.owner("ml", { apiVersion: "batch/v1", kind: "Job", name: "set", uid: "set" });
const ALL: Find = (lookup, source) => lookup.all(source).join("+");

async function start(find: Find, ...listed: PodSet[]) {
  const api = await serve();
  const catalog = new Catalog(connect({ server: api.url }), pino({ level: "silent" }));
  const source: Source<PodSet, number> = {
    path: "/apis/x/v1/sets",
    ownerKind: find === AS_OWNER ? "batch/v1 Job" : undefined,
    keep: (it) => it.size,
  };
  const { ready } = catalog.follow(source);
  (await api.next()).reply(200, { metadata: { resourceVersion: "0" }, items: listed });
  await ready;
  const stream = await api.next();

  const heard: string[] = [];
  const values: object[] = [];
  const feed = new Feed<Pod, { name: string; size: unknown; bound?: boolean; labels: object }>(catalog, {
    trim: (object) => (object.metadata.name === "foreign" ? undefined : object),
    translate: ({ metadata: { name }, bound }, lookup) => ({
      name,
      bound,
      size: find(lookup, source),
      labels: {},
    }),
    urgent: ({ bound }) => bound === true,
    put(value, _version, changed) {
      values.push(value);
      heard.push(`${value.name}: ${changed ? value.size : "unchanged"}`);
    },
    remove: ({ name }) => heard.push(`${name} is gone`),
  });
  return {
    api,
    catalog,
    feed,
    values,
    heard,
    hears: (...lines: string[]) =>
      vi.waitFor(() => expect(heard).toEqual(lines), { timeout: 4000, interval: 5 }),
    send: (type: string, object: PodSet) => stream.response.write(`${JSON.stringify({ type, object })}\n`),
  };
}

describe("a pod is read again", () => {
  test("when what it looked up appears, changes or goes, but not for a change that does not matter", async () => {
    const { feed, send, hears } = await start(BY_NAME);
    feed.put(pod("a"));
    send("ADDED", set(2));
    send("MODIFIED", set(2));
    send("MODIFIED", set(3));
    send("DELETED", set(3));
    await hears("a: undefined", "a: 2", "a: 3", "a: undefined");
  });

  test("when a collection that it listed grows", async () => {
    const { feed, send, hears } = await start(ALL, set(2));
    feed.put(pod("a"));
    send("ADDED", { metadata: meta("other"), size: 5 });
    await hears("a: 2", "a: 2+5");
  });

  test("only for as long as it exists", async () => {
    const { feed, send, hears } = await start(BY_NAME, set(2));
    for (const name of ["a", "b", "foreign"]) feed.put(pod(name));
    for (const name of ["a", "foreign"]) feed.remove(name);
    send("MODIFIED", set(3));
    await hears("a: 2", "b: 2", "a is gone", "b: 3");
  });
});

test("a value, and each part of it, stays the same object until it changes", async () => {
  const { feed, values, heard } = await start(BY_NAME, set(2));
  for (const bound of [false, false, true]) feed.put(pod("a", bound));
  const [first, second, third] = values as { labels: object }[];
  expect(heard).toEqual(["a: 2", "a: unchanged", "a: 2"]);
  expect(second).toBe(first);
  expect(third!.labels).toBe(first!.labels);
});

describe("pods that are seen before their owner", () => {
  test.for<[string, (fetch: Exchange) => void, string]>([
    ["wait for it to be fetched, once for all", (fetch) => fetch.reply(200, set(2)), "2"],
    ["go on without one that is gone", (fetch) => fetch.reply(404), "undefined"],
    ["do not take a namesake for it", (fetch) => fetch.reply(200, set(2, "another")), "undefined"],
  ])("%s", async ([, answer, size]) => {
    const { api, catalog, feed, heard, hears } = await start(AS_OWNER);
    for (const name of ["a", "b"]) feed.put(pod(name));
    const fetch = await api.next();
    expect([fetch.request.url, heard]).toEqual(["/apis/x/v1/namespaces/ml/sets/set", []]);
    answer(fetch);
    await catalog.settled();
    await hears(`a: ${size}`, `b: ${size}`);
  });

  test("do not take an outage for its absence", async () => {
    const { api, feed, hears } = await start(AS_OWNER);
    feed.put(pod("a"));
    (await api.next()).reply(503);
    (await api.next()).reply(200, set(2));
    await hears("a: 2");
  });

  test("take it from the watch if that is quicker", async () => {
    const { feed, send, hears } = await start(AS_OWNER);
    feed.put(pod("a"));
    send("ADDED", set(2));
    await hears("a: 2");
  });

  test("are reported at once if they are bound, since they take room", async () => {
    const { feed, heard } = await start(AS_OWNER);
    feed.put(pod("a", true));
    expect(heard).toEqual(["a: undefined"]);
  });
});

test("an owner that is deleted is remembered until its last pod goes", async () => {
  const { api, catalog, feed, send, hears } = await start(AS_OWNER, set(2));
  feed.put(pod("a"));
  send("DELETED", set(2));
  send("ADDED", set(9, "successor"));
  const source = { path: "/apis/x/v1/sets", keep: () => 0 };
  await vi.waitFor(() => expect(catalog.read({ reread() {} }, (it) => it.all(source)).value).toContain(9));

  feed.put(pod("b"));
  for (const name of ["a", "b"]) feed.remove(name);
  feed.put(pod("c"));
  (await api.next()).reply(404);
  await hears("a: 2", "b: 2", "a is gone", "b is gone", "c: undefined");
});

test("a long batch of readers lets other work run, and nothing is told until all of it has been read", async () => {
  const catalog = new Catalog(undefined, pino({ level: "silent" }));
  const heard = [];
  const tell = catalog.betweenBatches((news) => heard.push(news));
  for (let i = 0; i < 40; i++) {
    catalog.outdate({
      reread() {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.5);
        tell("reread");
      },
    });
  }
  setImmediate(() => tell(`other work, with ${heard.length} told`));
  await catalog.settled();
  expect(heard).toHaveLength(41);
  expect(heard.slice(0, -1)).toContain("other work, with 0 told");
});
