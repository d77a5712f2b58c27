import { once } from "node:events";
import http, { type ClientRequest, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import https, { type RequestOptions } from "node:https";
import { pipeline } from "node:stream";
import type { FastifyReply, FastifyRequest } from "fastify";
import { SECOND } from "../core/base/duration.ts";
import type { Leader } from "../store/replica.ts";
import { Problem } from "./problem.ts";

/** Marks a request that has made its one hop, so that two replicas cannot pass it back and forth. */
export const FORWARDED = "berth-forwarded";

const READY_TIMEOUT_MS = 2 * SECOND;
const HOP_BY_HOP = new Set(["connection", "keep-alive", "upgrade", "expect"]);

/** Passes a request on as it is, with the caller's own token, and streams the reply back. */
export async function forward({ raw, method, url }: FastifyRequest, reply: FastifyReply, leader: Leader) {
  const call = callTo(leader, { method, path: url, headers: endToEnd(raw.headers) });
  reply.raw.once("close", () => reply.raw.writableFinished || call.destroy());
  const response = await responseTo(raw.pipe(call), leader);
  const { "transfer-encoding": _, ...headers } = endToEnd(response.headers);
  pipeline(response, reply.hijack().raw.writeHead(response.statusCode!, headers), () => {});
}

export async function requireLeaderReady(leader: Leader): Promise<void> {
  const call = callTo(leader, { method: "HEAD", path: "/readyz", timeout: READY_TIMEOUT_MS });
  call.on("timeout", () => call.destroy(new Error("no answer")));
  const { statusCode } = (await responseTo(call.end(), leader)).resume();
  if (statusCode !== 200) throw new Problem(503, "Berth is not ready: the replica that leads is not");
}

function callTo({ url, certificates, gone }: Leader, request: RequestOptions): ClientRequest {
  const options = { ...request, headers: { ...request.headers, [FORWARDED]: "true" }, signal: gone };
  if (certificates.length === 0) return http.request(url, options);
  // The leader has published its own certificate. That alone is trusted, whatever names it bears.
  const trust = { ca: [...certificates], allowPartialTrustChain: true, checkServerIdentity: () => undefined };
  return https.request(url, { ...options, ...trust, servername: "" });
}

async function responseTo(call: ClientRequest, leader: Leader): Promise<IncomingMessage> {
  // An error after the response has begun ends that stream too, and is dealt with there.
  call.on("error", () => {});
  const [response] = await once(call, "response").catch(({ code, message }: NodeJS.ErrnoException) => {
    const cause = leader.gone.aborted ? "it has been replaced" : (code ?? message);
    throw new Problem(503, `Berth cannot reach the replica that leads (${cause})`);
  });
  return response;
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.has(name)));
}
