import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { ApiError, type KubeClient } from "./client.ts";
import { connect, serve } from "./loopback.fixture.ts";

describe("a request", () => {
  it.for<[string, string | undefined, string, (client: KubeClient) => Promise<unknown>]>([
    ["GET", undefined, "", (client) => client.get("/x")],
    ["POST", "application/json", '{"a":"é"}', (client) => client.post("/x", { a: "é" })],
    ["PUT", "application/json", "{}", (client) => client.put("/x", {})],
    ["PATCH", "application/merge-patch+json", "{}", (client) => client.patch("/x", {})],
    [
      "PATCH",
      "application/strategic-merge-patch+json",
      "{}",
      (client) => client.patch("/x", {}, "strategic"),
    ],
    ["PATCH", "application/json-patch+json", "[]", (client) => client.patch("/x", [], "json")],
    ["DELETE", undefined, "", (client) => client.delete("/x")],
    ["DELETE", "application/json", '{"a":0}', (client) => client.delete("/x", { a: 0 })],
  ])("is sent as %s with content type %s, under the server's prefix", async ([method, type, body, send]) => {
    const api = await serve();
    const sent = send(connect({ server: `${api.url}/clusters/lab/` }));
    const { request, reply } = await api.next();
    expect([request.method, request.url, request.headers["content-type"]]).toEqual([
      method,
      "/clusters/lab/x",
      type,
    ]);
    expect(await text(request)).toBe(body);
    reply(200, "");
    await sent;
  });

  it.for([
    {
      status: 409,
      body: { message: "is bound", reason: "Conflict" },
      message: "is bound",
      reason: "Conflict",
    },
    { status: 502, body: "bad gateway\n", message: "bad gateway", reason: undefined },
    { status: 302, body: "", message: "HTTP 302", reason: undefined },
  ])("refused with $status fails with: $message", async ({ body, ...expected }) => {
    const api = await serve({ handle: ({ reply }) => reply(expected.status, body) });
    const error = await connect({ server: api.url })
      .get("/x")
      .catch((error) => error);
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject(expected);
  });

  it("says so when what answers is no API server", async () => {
    const api = await serve({ handle: ({ reply }) => reply(200, "<html>Sign in</html>") });
    await expect(connect({ server: api.url }).get("/x")).rejects.toThrow("GET /x: the reply is not JSON");
  });

  it("is not repeated after a reset, since it may have landed", async () => {
    const api = await serve({ handle: ({ request }) => request.socket.resetAndDestroy() });
    await expect(connect({ server: api.url }).post("/x", {})).rejects.toThrow("ECONNRESET");
    expect(api.sockets).toHaveLength(1);
  });

  it("times out and hangs up when the reply stalls half-way", async () => {
    const api = await serve();
    const failed = expect(connect({ server: api.url }, { timeoutMs: 1000 }).get("/x")).rejects;
    const { response } = await api.next();
    response.write("{");
    await Promise.all([failed.toThrow("GET /x: no reply within 1s"), once(response, "close")]);
  });

  it("times out while it still waits for a connection", async () => {
    const api = await serve();
    const client = connect({ server: api.url }, { timeoutMs: 50 });
    const errors = await Promise.all(Array.from({ length: 200 }, () => client.get("/x").catch(String)));
    for (const error of errors) expect(error).toContain("no reply within");
  });

  it("shares a bounded set of connections with the others", async () => {
    const api = await serve({ handle: ({ reply, query }) => reply(200, query.n) });
    const client = connect({ server: api.url });
    const numbers = Array.from({ length: 500 }, (_, n) => n);
    expect(await Promise.all(numbers.map((n) => client.get(`/x?n=${n}`)))).toEqual(numbers);
    expect(api.sockets.length).toBeLessThanOrEqual(64);
  });
});

describe("a 429", () => {
  it("is sent again, whole, once Retry-After has passed", async () => {
    const api = await serve();
    const sent = connect({ server: api.url }).post("/x", { a: 1 });
    (await api.next()).reply(429, "Too many requests", { "retry-after": "2" });
    const refusedAt = performance.now();
    const { request, reply } = await api.next();
    expect(performance.now() - refusedAt).toBeGreaterThan(1900);
    reply(201, await text(request));
    expect(await sent).toEqual({ a: 1 });
  });

  it.for([
    { when: "after ten tries", body: "Too many requests", tries: 10 },
    {
      when: "at once for a disruption budget",
      body: { details: { causes: [{ reason: "DisruptionBudget" }] } },
      tries: 1,
    },
  ])("reaches the caller $when", async ({ body, tries }) => {
    let seen = 0;
    const api = await serve({ handle: ({ reply }) => reply(429, body, { "retry-after": "0" }) });
    api.server.on("request", () => seen++);
    await expect(connect({ server: api.url }).post("/x", {})).rejects.toMatchObject({ status: 429 });
    expect(seen).toBe(tries);
  });
});

it("aborts what is in flight or waiting when it is closed, and refuses more", async () => {
  const api = await serve();
  const client = connect({ server: api.url });
  const throttled = client.get("/throttled").catch(String);
  (await api.next()).reply(429, "", { "retry-after": "60" });
  const unanswered = client.get("/unanswered").catch(String);
  await api.next();
  await client.close();
  expect(await throttled).toMatch(/abort|closed/);
  expect(await unanswered).toContain("closed");
  await expect(client.get("/late")).rejects.toThrow("closed");
});

it("a 403 stands, unless it comes just after the API server was away", async () => {
  const api = await serve();
  const client = connect({ server: api.url });
  const forbidden = expect(client.get("/x")).rejects.toMatchObject({ status: 403 });
  (await api.next()).reply(403);
  await forbidden;

  const lost = expect(client.get("/x")).rejects.toThrow();
  (await api.next()).request.socket.destroy();
  await lost;
  const patient = client.get("/x");
  (await api.next()).reply(403, {}, { "retry-after": "0" });
  (await api.next()).reply(200, { up: true });
  expect(await patient).toEqual({ up: true });
});

it("a service outwaits the 403s of an API server that was already starting, and believes those that follow", async () => {
  const api = await serve();
  const client = connect({ server: api.url }, { unattended: true });
  const patient = client.get("/x");
  (await api.next()).reply(403, {}, { "retry-after": "0" });
  (await api.next()).reply(200, { up: true });
  expect(await patient).toEqual({ up: true });

  const forbidden = expect(client.get("/y")).rejects.toMatchObject({ status: 403 });
  (await api.next()).reply(403);
  await forbidden;
});
