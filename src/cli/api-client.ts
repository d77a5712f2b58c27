import { request } from "undici";
import type { z } from "zod";
import { isLoopback } from "../api/loopback.ts";
import { ProblemBody } from "../api/schemas.ts";
import { SECOND } from "../core/duration.ts";
import type { ClientOptions } from "./client-options.ts";
import { printable } from "./terminal.ts";

const TIMEOUT_MS = 60 * SECOND;
const TOKEN_ADVICE = 'Pass --token or set BERTH_TOKEN, for example to "$(kubectl create token ACCOUNT)".';

/** Berth's answer to a request that it would not serve. */
export class Refusal extends Error {
  readonly status: number;
  /** The whole problem document, if there was one. */
  readonly body: unknown;

  constructor(status: number, detail: string, body?: unknown) {
    super(status === 401 ? `${printable(detail)}. ${TOKEN_ADVICE}` : printable(detail));
    this.status = status;
    this.body = body;
  }
}

/** Reads a path, such as `v1/groups`. The reply comes back as sent, with any fields that we do not know. */
export function getFromBerth<T>(options: ClientOptions, path: string, schema: z.ZodType<T>): Promise<T> {
  return callBerth(options, { method: "GET", path }, schema);
}

interface Call {
  readonly method: "GET" | "POST" | "PATCH" | "DELETE";
  readonly path: string;
  readonly body?: object;
}

export async function callBerth<T>(options: ClientOptions, call: Call, schema: z.ZodType<T>): Promise<T> {
  const server = parseServer(options.server);
  const token = options.token?.trim();
  let reply = await send(server, call, token);
  if (reply.status === 401 && !token && ProblemBody.safeParse(reply.body).success) {
    reply = await send(server, call, await kubeconfigToken(server, options.kubeconfig));
  }

  const { status, body } = reply;
  if (status >= 200 && status < 300 && schema.safeParse(body).success) return body as T;
  const problem = ProblemBody.safeParse(body).data;
  if (problem) throw new Refusal(status, problem.detail, body);
  throw new Error(
    `${server.origin} does not answer as this version of Berth does (HTTP ${status}). Check --server or BERTH_SERVER.`,
  );
}

function parseServer(text: string): URL {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text.replace(/\/*$/, "/"));
  throw new Error("--server (or BERTH_SERVER) must be an http:// or https:// URL");
}

/** Redirects are not followed, so a token goes only where it was meant to. */
async function send(server: URL, { method, path, body: json }: Call, token: string | undefined) {
  if (token && /[^!-~]/.test(token))
    throw new Error("the token has characters that no bearer token can have");
  try {
    const { statusCode, body } = await request(new URL(path, server), {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(json && { "content-type": "application/json" }),
      },
      body: JSON.stringify(json),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return { status: statusCode, body: parseJson(await body.text()) };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(
      `cannot reach Berth at ${server.origin} (${printable(message || String(code))}). Start it with "berth serve", ` +
        'forward its port with "kubectl port-forward", or say where it is with --server or BERTH_SERVER.',
    );
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** This token opens the whole cluster, and the user did not choose to send it, so it never travels bare. */
export async function kubeconfigToken(server: URL, kubeconfig: string | undefined): Promise<string> {
  const refuse = (why: string) => new Refusal(401, `Berth asks for a token, and ${why}`);
  if (server.protocol === "http:" && !isLoopback(server.hostname)) {
    throw refuse(
      `your kubeconfig's is not sent over plain http to ${server.hostname}; use https or a forwarded port`,
    );
  }
  const { bearerToken, loadConnection } = await import("../kube/kubeconfig.ts");
  const token = await loadConnection(kubeconfig)
    .then(bearerToken)
    .catch((error: Error) => Promise.reject(refuse(`none could be read: ${error.message}`)));
  if (!token) throw refuse("your kubeconfig's user has none");
  return token;
}
