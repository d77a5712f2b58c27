import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder, serve } from "../../src/kube/client/loopback.fixture.ts";
import { ProviderClient, type ProviderClientOptions } from "../../src/providers/client.ts";

function connect(url: string, options?: Partial<ProviderClientOptions>): ProviderClient {
  const client = new ProviderClient({ url, timeoutMs: 5000, ...options });
  onTestFinished(() => client.close());
  return client;
}

async function answering(status: number, body: unknown, options?: Partial<ProviderClientOptions>) {
  return connect((await serve({ handle: ({ reply }) => reply(status, body) })).url, options);
}

const failure = (pattern: RegExp) => ({ failure: expect.stringMatching(pattern) });

test("a lease is a PUT under the provider's path, and its attributes become text", async () => {
  const server = await serve();
  const leased = connect(`${server.url}/matlab/`).lease("a-1", 2, "lab/job");
  const { request, reply } = await server.next();
  expect([request.method, request.url]).toEqual(["PUT", "/matlab/leases/a-1"]);
  expect(await json(request)).toEqual({ count: 2, group: "lab/job" });
  reply(200, { attributes: { host: "lic1", port: 27000, spot: true } });
  expect(await leased).toEqual({ attributes: { host: "lic1", port: "27000", spot: "true" } });
});

test("a provider need not list its leases, and a list may be long", async () => {
  for (const status of [400, 404, 405, 501])
    expect(await (await answering(status, "")).leases()).toBeUndefined();
  expect(await (await answering(503, "")).leases()).toEqual(failure(/answered 503/));
  expect(await (await answering(200, { total: 1, inUse: 0 })).leases()).toEqual(failure(/malformed: leases/));
  expect(await (await answering(200, { leases: null })).leases()).toEqual({ leases: [] });
  const leases = Array.from({ length: 30_000 }, (_, i) => ({ id: `lease-${i}`, count: 1, group: "lab/job" }));
  expect((await (await answering(200, { leases })).leases()).leases.at(-1)).toEqual({
    ...leases.at(-1),
    attributes: {},
  });
});

test.for(["", {}, { attributes: null }])("a grant of %j has no attributes", async (body) => {
  expect(await (await answering(200, body)).lease("a", 1, "g")).toEqual({ attributes: {} });
});

test.for<[string, object, RegExp]>([
  ["a slash in a name", { "a/b": "x" }, /not a name/],
  ["too long a name", { ["a".repeat(59)]: "x" }, /not a name/],
  ["a list", { ids: ["x"] }, /attributes.ids: must be text/],
  ["a NUL", { id: "x\0" }, /attributes.id: must be text/],
  ["too much", { id: "x".repeat(33 * 1024) }, /32 KiB/],
])("attributes with %s are a failure", async ([, attributes, cause]) => {
  expect(await (await answering(200, { attributes })).lease("a", 1, "g")).toEqual(failure(cause));
});

test.for<[string, number, unknown, RegExp]>([
  ["a missing figure", 200, { total: 4 }, /malformed: inUse/],
  ["a negative figure", 200, { total: 4, inUse: -1 }, /malformed: inUse/],
  ["a web page", 200, "<html>", /not JSON/],
  ["an endless reply", 200, " ".repeat(2 ** 21), /over 1 MiB/],
  ["a stack trace", 500, "password=hunter2", /^the provider answered 500$/],
  ["a problem", 502, { detail: "lmutil\nis down" }, /^the provider answered 502: lmutil is down$/],
])("%s is no availability", async ([, status, body, cause]) => {
  expect(await (await answering(status, body)).availability()).toEqual(failure(cause));
});

test("2xx and 404 mean released, and nothing else does", async () => {
  for (const status of [200, 204, 404])
    expect(await (await answering(status, "")).release("a")).toBeUndefined();
  expect(await (await answering(403, "")).release("a")).toEqual(failure(/403/));
});

test("a redirect is not followed", async () => {
  const elsewhere = await serve();
  const server = await serve({ handle: ({ reply }) => reply(307, "", { location: elsewhere.url }) });
  expect(await connect(server.url).availability()).toEqual(failure(/307/));
  expect(elsewhere.sockets).toEqual([]);
});

test("a stalled reply, a closed port and a closed client are failures", async () => {
  const server = await serve({ handle: ({ response }) => response.write("{") });
  const client = connect(server.url, { timeoutMs: 100 });
  expect(await client.availability()).toEqual(failure(/did not answer within 0.1s/));
  await server.close();
  expect(await connect(server.url).release("a")).toEqual(failure(/ECONNREFUSED/));
  await client.close();
  expect(await client.availability()).toEqual(failure(/cannot be reached/));
});

test("the token is read again for each call, and never shows in a failure", async () => {
  const folder = scratchFolder();
  const sent: unknown[] = [];
  const server = await serve({
    handle({ request, reply }) {
      sent.push(request.headers.authorization);
      reply(401, { detail: `bad ${request.headers.authorization}` });
    },
  });
  const client = connect(server.url, { tokenFile: `${folder.path}/token` });
  expect(await client.availability()).toEqual(failure(/tokenFile cannot be read/));
  for (const token of ["first", "second"]) {
    folder.write("token", `${token}\n`);
    expect(await client.availability()).toEqual({ failure: "the provider answered 401: bad Bearer …" });
  }
  expect(sent).toEqual(["Bearer first", "Bearer second"]);
});
