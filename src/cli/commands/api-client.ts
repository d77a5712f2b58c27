import { type Dispatcher, request } from "undici";
import type { z } from "zod";
import { SHADOW_HEADER } from "../../api/schemas.ts";
import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { isLoopback } from "../../http/loopback.ts";
import { ProblemBody } from "../../http/schemas.ts";
import type { Installation } from "../../installation/installation.ts";
import { ApiError } from "../../kube/client/api-error.ts";
import { printable } from "../format/terminal.ts";
import { type ClientOptions, DEFAULT_RELEASE, LOCAL_SERVER, namespaceOr } from "../input/client-options.ts";
import { isVouchedFor } from "../input/own-listeners.ts";

const TIMEOUT_MS = 60 * SECOND;
const LOCAL_TIMEOUT_MS = 5 * SECOND;
const GATEWAY_FAULTS = [502, 503, 504];
const SERVER_ADVICE = 'Start it with "berth serve", or say where it is with --server or BERTH_SERVER.';
const CA_ADVICE = "Set NODE_EXTRA_CA_CERTS to a file with the authority that signed its certificate.";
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

class Unreachable extends Error {}

/** Whether asking again may help, as it does while Berth restarts or another replica takes over. */
export function isPassing(error: unknown): boolean {
  return error instanceof Unreachable || (error instanceof Refusal && [429, 503].includes(error.status));
}

/** For a listing of every namespace that is refused. */
export function adviseNamespace({ namespace }: ClientOptions): (error: unknown) => never {
  return (error) => {
    if (namespace || !(error instanceof Refusal) || error.status !== 403) throw error;
    throw new Error(`${error.message}. Pass -n NAMESPACE to see one that you may read.`);
  };
}

/** A command may make many calls, and says this once. */
const knownShadows = new Set<string>();

function noteShadow({ origin }: URL): void {
  if (!knownShadows.has(origin)) console.error(`berth: ${origin} is a shadow: it plans, and changes nothing`);
  knownShadows.add(origin);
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

interface Reply {
  readonly status: number;
  readonly body: unknown;
}

export async function callBerth<T>(options: ClientOptions, call: Call, schema: z.ZodType<T>): Promise<T> {
  const server = await locateBerth(options);
  const { status, body } =
    server instanceof URL ? await callAt(server, call, options) : await callInside(server, call, options);

  if (status >= 200 && status < 300 && schema.safeParse(body).success) return body as T;
  const problem = ProblemBody.safeParse(body).data;
  if (problem) throw new Refusal(status, problem.detail, body);
  const place = server instanceof URL ? server.origin : `helm/${server.name}`;
  if (GATEWAY_FAULTS.includes(status))
    throw unreachable(`at ${place}`, new Error(`HTTP ${status}`), SERVER_ADVICE);
  throw new Error(
    `${place} does not answer as this version of Berth does (HTTP ${status}). Check --server or BERTH_SERVER.`,
  );
}

/** A command that has found Berth on this machine must not turn to the cluster's while that one restarts. */
const foundLocally = new WeakSet<ClientOptions>();

/** Where `--server` says; else on this machine, as the sandbox is; else in the kubeconfig's cluster. */
export async function locateBerth(options: ClientOptions): Promise<URL | Installation> {
  const { server, kubeconfig } = options;
  const release = /^helm\/([a-z0-9][-.a-z0-9]*)$/.exec(server ?? "")?.[1];
  if (server && !release) return parseServer(server);
  if (!server && (foundLocally.has(options) || (await answersLocally()))) {
    foundLocally.add(options);
    return new URL(LOCAL_SERVER);
  }

  const [{ Installation }, { loadConnection }] = await Promise.all([
    import("../../installation/installation.ts"),
    import("../../kube/client/kubeconfig.ts"),
  ]);
  try {
    return await Installation.find(await loadConnection(kubeconfig), release ?? DEFAULT_RELEASE);
  } catch (error) {
    const places = release ? "in the cluster" : `at ${LOCAL_SERVER} or in the cluster`;
    throw unreachable(places, error, SERVER_ADVICE);
  }
}

function parseServer(text: string): URL {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text.replace(/\/*$/, "/"));
  throw new Error("--server (or BERTH_SERVER) must be an http:// or https:// URL, or helm/RELEASE");
}

/** Much else listens on that port. */
function answersLocally(): Promise<boolean> {
  return request(`${LOCAL_SERVER}/healthz`, { signal: AbortSignal.timeout(LOCAL_TIMEOUT_MS) })
    .then(async ({ body }) => (await body.text()) === '{"status":"ok"}')
    .catch(() => false);
}

async function callAt(server: URL, call: Call, options: ClientOptions): Promise<Reply> {
  const sendWith = (token: string | undefined) =>
    send({ url: server }, call, token).catch((error) => {
      const unknownIssuer = /UNABLE_TO_(VERIFY|GET_ISSUER)|SELF_SIGNED/.test(error.code);
      throw unreachable(`at ${server.origin}`, error, unknownIssuer ? CA_ADVICE : SERVER_ADVICE);
    });
  // Any user of this machine could be listening at the default address.
  const trusted = options.server || (await isVouchedFor(LOCAL_SERVER));
  const token = trusted ? statedToken(options) : undefined;
  const reply = await sendWith(token);
  const asksForToken = reply.status === 401 && !token && ProblemBody.safeParse(reply.body).success;
  if (!asksForToken) return reply;
  if (!trusted) {
    throw new Error(
      `something at ${server.origin} asks for a token, and is not a Berth that you run. ` +
        `If you trust it, pass --server ${server.origin}. For the cluster's, pass --server helm/${DEFAULT_RELEASE}.`,
    );
  }
  return sendWith(await kubeconfigToken(server, options.kubeconfig));
}

async function callInside(installation: Installation, call: Call, options: ClientOptions): Promise<Reply> {
  const { openTunnel } = await import("../../installation/tunnel.ts");
  try {
    const token =
      statedToken(options) ?? (await installation.token(await namespaceOr(options.namespace, options)));
    return await openTunnel(installation, "scheduler")
      .then((tunnel) => send(tunnel, call, token).finally(tunnel.close))
      .catch((error) => {
        throw unreachable("in the cluster", error, `See "kubectl get pods -n ${installation.namespace}".`);
      });
  } finally {
    await installation.close();
  }
}

function unreachable(where: string, error: unknown, advice: string): Error {
  const shutOut = error instanceof ApiError && error.status === 403;
  const remedy = shutOut ? "Ask to be listed in the chart's access.users or access.groups." : advice;
  return new (shutOut ? Error : Unreachable)(
    `cannot reach Berth ${where} (${printable(causeOf(error))}). ${remedy}`,
  );
}

function statedToken(options: ClientOptions): string | undefined {
  const token = options.token?.trim() || undefined;
  if (token && /[^!-~]/.test(token))
    throw new Error("the token has characters that no bearer token can have");
  return token;
}

/** Redirects are not followed, so a token goes only where it was meant to. */
async function send(
  { url, dispatcher }: { readonly url: URL; readonly dispatcher?: Dispatcher },
  { method, path, body: json }: Call,
  token: string | undefined,
): Promise<Reply> {
  const { statusCode, headers, body } = await request(new URL(path, url), {
    method,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(json && { "content-type": "application/json" }),
    },
    body: JSON.stringify(json),
    signal: AbortSignal.timeout(TIMEOUT_MS),
    dispatcher,
  });
  if (headers[SHADOW_HEADER]) noteShadow(url);
  return { status: statusCode, body: parseJson(await body.text()) };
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
  const { bearerToken, loadConnection } = await import("../../kube/client/kubeconfig.ts");
  const token = await loadConnection(kubeconfig)
    .then(bearerToken)
    .catch((error: Error) => Promise.reject(refuse(`none could be read: ${error.message}`)));
  if (!token) throw refuse("your kubeconfig's user has none");
  return token;
}
