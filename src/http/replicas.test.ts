import { text } from "node:stream/consumers";
import { fastify } from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { renewed } from "../kube/certificates/keyring.ts";
import { certificate, serve } from "../kube/client/loopback.fixture.ts";
import type { Leader } from "../store/replica.ts";
import { useCommonHandlers } from "./conventions.ts";
import { Problem } from "./problem.ts";
import { atTheLeader } from "./replicas.ts";

/** A replica with one route, whose view of who leads the test changes. */
async function replica(
  peer?: { url: string; certificates?: string[] },
  { secure = false, identify = async () => "" } = {},
) {
  const tenure = new AbortController();
  const view: { term?: AbortSignal; leader?: Leader } = {
    leader: peer && { certificates: [], ...peer, gone: tenure.signal },
  };
  const app = fastify({ forceCloseConnections: true });
  useCommonHandlers(app);
  app.addHook(
    "onRequest",
    atTheLeader({ term: () => view.term, leader: () => view.leader, secure }, identify),
  );
  app.get("/stream", (_, reply) => void reply.hijack().raw.write("open"));
  app.all("/thing", async () => "from here");
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => app.close());
  const takeOver = (): AbortController => {
    const term = new AbortController();
    Object.assign(view, { term: term.signal, leader: undefined });
    tenure.abort();
    return term;
  };
  return { url, takeOver };
}

test("a request reaches the leader as it was sent, and its refusal comes back as it was given", async () => {
  const leader = await serve();
  const { url } = await replica(leader);
  const answer = fetch(`${url}/thing?a=%2F`, {
    method: "PUT",
    headers: { authorization: "Bearer t" },
    body: "{ x",
  });
  const { request, reply } = await leader.next();
  expect(request).toMatchObject({
    method: "PUT",
    url: "/thing?a=%2F",
    headers: { authorization: "Bearer t", host: new URL(url).host, "berth-forwarded": "true" },
  });
  expect(await text(request)).toBe("{ x");
  reply(409, "no", { "retry-after": "7" });
  const response = await answer;
  expect([response.status, response.headers.get("retry-after"), await response.text()]).toEqual([
    409,
    "7",
    "no",
  ]);
});

test("when a silent leader is replaced, a read is asked again, and a write is not", async () => {
  const leader = await serve();
  const { url, takeOver } = await replica(leader);
  const [read, write] = [fetch(`${url}/thing`), fetch(`${url}/thing`, { method: "POST" })];
  await Promise.all([leader.next(), leader.next()]);
  takeOver();
  expect(await (await read).text()).toBe("from here");
  expect(await (await write).json()).toMatchObject({
    status: 503,
    detail: expect.stringContaining("replaced"),
  });
});

test("a request makes only one hop", async () => {
  const leader = await serve();
  const { url } = await replica(leader);
  expect((await fetch(`${url}/thing`, { headers: { "berth-forwarded": "true" } })).status).toBe(503);
  expect(leader.sockets).toEqual([]);
});

test("a replica with TLS sends no token to a leader without it", async () => {
  const leader = await serve();
  const { url } = await replica(leader, { secure: true });
  const reply = await fetch(`${url}/thing`, { method: "POST", headers: { authorization: "Bearer t" } });
  expect((await reply.json()).detail).toMatch(/no TLS/);
  expect(leader.sockets).toEqual([]);
});

test.for([
  [401, 401],
  [503, 200],
])("a standby whose own review ends in %i answers %i", async ([reviewed, answered]) => {
  const leader = await serve({ handle: ({ reply }) => reply(200) });
  const { url } = await replica(leader, { identify: () => Promise.reject(new Problem(reviewed, "no")) });
  expect((await fetch(`${url}/thing`)).status).toBe(answered);
});

test("a stream is passed on as it comes, and a reader that leaves frees the leader", async () => {
  const leader = await serve();
  const answer = fetch(`${(await replica(leader)).url}/stream`);
  const { response } = await leader.next();
  response.write("news");
  const reader = (await answer).body!.pipeThrough(new TextDecoderStream()).getReader();
  expect((await reader.read()).value).toBe("news");
  await Promise.all([new Promise((closed) => response.on("close", closed)), reader.cancel()]);
});

test("a stream ends with the term that it was opened in", async () => {
  const { url, takeOver } = await replica();
  const term = takeOver();
  const response = await fetch(`${url}/stream`);
  term.abort();
  expect(await response.text()).toBe("open");
});

test("only the certificate that the leader published is trusted, and not another of its issuer's", async () => {
  const wanted = { hosts: ["berth.test"], lifetimeMs: 1e9 };
  const { authorities, server: published } = await renewed({}, wanted, Date.now());
  const { server: sibling } = await renewed({ authorities }, wanted, Date.now());
  const statusWith = async (tls: { cert: string; key: string }) => {
    const { url } = await serve({ tls, handle: ({ reply }) => reply(200) });
    const standby = await replica({ url, certificates: [published.cert] });
    return (await fetch(`${standby.url}/thing`, { method: "POST" })).status;
  };
  expect(await statusWith(published)).toBe(200);
  expect(await statusWith({ ...sibling, cert: sibling.cert + authorities[0]!.cert })).toBe(503);
  expect(await statusWith(certificate("stranger"))).toBe(503);
});
