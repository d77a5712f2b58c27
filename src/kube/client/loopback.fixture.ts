import { execFileSync } from "node:child_process";
import { on, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { KubeClient } from "./client.ts";

/** One request, for the test to answer. */
export interface Exchange {
  request: http.IncomingMessage;
  response: http.ServerResponse;
  query: Record<string, string>;
  reply(status: number, body?: unknown, headers?: http.OutgoingHttpHeaders): void;
}

/** A stand-in API server. It answers with `handle` or, without one, as the test takes each `next` request. */
export async function serve(
  options: { handle?: (exchange: Exchange) => void; tls?: https.ServerOptions; port?: number } = {},
) {
  const server = options.tls ? https.createServer(options.tls) : http.createServer();
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  server.on("request", (request, response) => options.handle?.(exchange(request, response)));
  const requests = on(server, "request");
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const close = async () => {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  const next = async () => exchange(...((await requests.next()).value as Parameters<typeof exchange>));
  return { url: `${options.tls ? "https" : "http"}://127.0.0.1:${port}`, port, server, sockets, next, close };
}

function exchange(request: http.IncomingMessage, response: http.ServerResponse): Exchange {
  return {
    request,
    response,
    query: Object.fromEntries(new URLSearchParams(request.url?.split("?")[1])),
    reply(status, body = {}, headers = {}) {
      response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
    },
  };
}

export function connect(...parameters: ConstructorParameters<typeof KubeClient>): KubeClient {
  const client = new KubeClient(...parameters);
  onTestFinished(() => client.close());
  return client;
}

export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), "berth-kube-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  const write = (name: string, text: string) => {
    writeFileSync(join(path, name), text);
    return join(path, name);
  };
  return { path, write };
}

export function kubeconfig(cluster: object, user: object = {}): string {
  return stringify({
    "current-context": "work",
    contexts: [{ name: "work", context: { cluster: "lab", user: "ada" } }],
    clusters: [{ name: "lab", cluster }],
    users: [{ name: "ada", user }],
  });
}

/** Self-signed, so it is also its own authority. */
export function certificate(name: string, altName = "IP:127.0.0.1"): { cert: string; key: string } {
  const { path } = scratchFolder();
  const flags = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key -out cert";
  const names = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=${altName}`];
  execFileSync("openssl", [...flags.split(" "), ...names], { cwd: path, stdio: "pipe" });
  return { cert: readFileSync(join(path, "cert"), "utf8"), key: readFileSync(join(path, "key"), "utf8") };
}
