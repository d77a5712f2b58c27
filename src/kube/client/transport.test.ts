import { rmSync } from "node:fs";
import { createConnection } from "node:net";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { afterEach, describe, expect, it, vi } from "vitest";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { loadConnection } from "./kubeconfig.ts";
import { certificate, connect, type Exchange, kubeconfig, scratchFolder, serve } from "./loopback.fixture.ts";

afterEach(() => vi.useRealTimers());

const skipAhead = (ms: number) => vi.setSystemTime(Date.now() + ms);
const base64 = (pem: string) => Buffer.from(pem).toString("base64");

async function clientFor(cluster: object, user: object = {}, folder = scratchFolder()) {
  return connect(await loadConnection(folder.write("config", kubeconfig(cluster, user))));
}

/** Tells each caller who it is, unless that identity has been revoked. */
async function whoAmI(tls?: object) {
  const revoked = new Set<unknown>();
  const handle = ({ request, reply }: Exchange) => {
    const who =
      request.headers.authorization ?? (request.socket as TLSSocket).getPeerCertificate().subject.CN;
    reply(revoked.has(who) ? 401 : 200, JSON.stringify(who));
  };
  return { ...(await serve({ handle, tls })), revoked };
}

describe("a token file", () => {
  async function setUp() {
    const [api, folder] = [await whoAmI(), scratchFolder()];
    folder.write("token", "first\n");
    const client = await clientFor({ server: api.url }, { tokenFile: "token" }, folder);
    expect(await client.get("/")).toBe("Bearer first");
    return { api, client, tokenFile: folder.write("token", "second\n") };
  }

  it("is read again each minute, and not for each request", async () => {
    const { client } = await setUp();
    expect(await client.get("/")).toBe("Bearer first");
    skipAhead(MINUTE);
    expect(await client.get("/")).toBe("Bearer second");
  });

  it("is read again on a 401, for a stream too", async () => {
    const { api, client } = await setUp();
    api.revoked.add("Bearer first");
    expect(await text(await client.stream("/", MINUTE, client.closed))).toBe('"Bearer second"');
  });

  it("gives the caller the 401 if the new token is refused as well", async () => {
    const { api, client } = await setUp();
    api.revoked.add("Bearer first").add("Bearer second");
    await expect(client.get("/")).rejects.toMatchObject({ status: 401 });
  });

  it("may be missing for as long as the old token is accepted", async () => {
    const { api, client, tokenFile } = await setUp();
    rmSync(tokenFile);
    skipAhead(MINUTE);
    expect(await client.get("/")).toBe("Bearer first");
    api.revoked.add("Bearer first");
    await expect(client.get("/")).rejects.toThrow("user.tokenFile: cannot read");
  });
});

describe("an exec plugin", () => {
  /** Its token is the number of times that it has run. */
  async function setUp(expirationTimestamp?: Date) {
    const [api, folder] = [await whoAmI(), scratchFolder()];
    const script = `
      fs.appendFileSync(process.env.RUNS, ".");
      const token = String(fs.statSync(process.env.RUNS).size);
      console.log(JSON.stringify({ status: { token, ...${JSON.stringify({ expirationTimestamp })} } }));`;
    const env = [{ name: "RUNS", value: folder.write("runs", "") }];
    const exec = { command: process.execPath, args: ["-e", script], env };
    const client = await clientFor({ server: api.url }, { exec });
    const burst = async () => [
      ...new Set(await Promise.all(Array.from({ length: 20 }, () => client.get("/")))),
    ];
    expect(await burst()).toEqual(["Bearer 1"]);
    return { api, burst };
  }

  it("runs again only when its token expires", async () => {
    const { burst } = await setUp(new Date(Date.now() + HOUR));
    skipAhead(59 * MINUTE);
    expect(await burst()).toEqual(["Bearer 1"]);
    skipAhead(MINUTE);
    expect(await burst()).toEqual(["Bearer 2"]);
  });

  it("runs once for a whole burst of 401s", async () => {
    const { api, burst } = await setUp();
    skipAhead(HOUR);
    expect(await burst()).toEqual(["Bearer 1"]);
    api.revoked.add("Bearer 1");
    expect(await burst()).toEqual(["Bearer 2"]);
  });
});

it("presents a rotated client certificate, once both of its files are in place", async () => {
  const [own, first, second] = [certificate("api"), certificate("first"), certificate("second")];
  const api = await whoAmI({ ...own, requestCert: true, ca: [first.cert, second.cert] });
  const folder = scratchFolder();
  const client = await clientFor(
    { server: api.url, "certificate-authority": folder.write("ca.crt", own.cert) },
    {
      "client-certificate": folder.write("tls.crt", first.cert),
      "client-key": folder.write("tls.key", first.key),
    },
  );
  expect(await client.get("/")).toBe("first");
  folder.write("tls.crt", second.cert);
  skipAhead(MINUTE);
  expect(await client.get("/")).toBe("first");
  folder.write("tls.key", second.key);
  api.revoked.add("first");
  expect(await client.get("/")).toBe("second");
});

describe.for(["directly", "through a proxy"])("a TLS server reached %s", (route) => {
  async function get(settings: (ca: string) => object) {
    const tls = certificate("api", "DNS:api.test");
    const api = await serve({ tls, handle: ({ reply }) => reply(200, { reached: true }) });
    const proxy = await serve();
    proxy.server.on("connect", (_, socket) => {
      const upstream = createConnection(api.port, "127.0.0.1").on("error", () => socket.destroy());
      socket.on("error", () => upstream.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(upstream).pipe(socket);
    });
    const proxyUrl = route === "directly" ? undefined : proxy.url;
    const client = await clientFor({ server: api.url, "proxy-url": proxyUrl, ...settings(base64(tls.cert)) });
    const reply = await client.get("/");
    expect(proxy.sockets).toHaveLength(proxyUrl ? 1 : 0);
    return reply;
  }

  it("is refused when nothing vouches for it", async () => {
    await expect(get(() => ({ "tls-server-name": "api.test" }))).rejects.toThrow("self-signed");
  });

  it("is refused under another name", async () => {
    await expect(get((ca) => ({ "certificate-authority-data": ca }))).rejects.toThrow("altnames");
  });

  it("is accepted under its tls-server-name", async () => {
    const reply = await get((ca) => ({ "certificate-authority-data": ca, "tls-server-name": "api.test" }));
    expect(reply).toEqual({ reached: true });
  });

  it("is accepted with insecure-skip-tls-verify", async () => {
    expect(await get(() => ({ "insecure-skip-tls-verify": true }))).toEqual({ reached: true });
  });
});

it("acts as the user that the kubeconfig impersonates", async () => {
  const api = await serve({ handle: ({ request, reply }) => reply(200, request.headersDistinct) });
  const client = await clientFor({ server: api.url }, { token: "t", as: "bob", "as-groups": ["a", "b"] });
  expect(await client.get("/")).toMatchObject({
    "impersonate-user": ["bob"],
    "impersonate-group": ["a", "b"],
  });
});
