import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { ApiError } from "./api-error.ts";
import type { Connection } from "./connection.ts";
import { type Answer, exchange } from "./exchange.ts";
import { Ramp } from "./ramp.ts";
import { MAX_CONNECTIONS, type Session, Transport } from "./transport.ts";

export { ApiError };

const MAX_TRIES = 10;
/** For how long after it could not be reached an API server may still be starting. */
const RESTART_MS = 30 * SECOND;

const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
} as const;

export interface Measured<T> {
  readonly value: T;
  /** Of its JSON. */
  readonly length: number;
}

type Terms = { readonly type?: string; readonly token?: string; readonly accept?: string };
type Refusal = { readonly error: ApiError; readonly retryAfterMs: number };
type Reply<T> = { readonly value: T } | Refusal;

/**
 * JSON requests to one API server. It repeats a request only after a 401, a 403 or a 429, which say that
 * nothing was done. After a timeout or a reset a write may have landed, so the caller decides.
 */
export class KubeClient {
  readonly #closing = new AbortController();
  /** Aborted by `close`. */
  readonly closed: AbortSignal = this.#closing.signal;
  /** It refuses every write. */
  readonly readOnly: boolean = false;
  readonly #transport: Transport;
  readonly #ramp = new Ramp(MAX_CONNECTIONS);
  readonly #origin: string;
  readonly #prefix: string;
  readonly #timeoutMs: number;
  #unreachableAt: number | undefined;
  /** Nothing has yet been allowed, so a 403 may say more of the API server than of our rights. */
  #unproven: boolean;

  /** @param unattended it may be started together with the API server, and nobody waits for its errors */
  constructor(connection: Connection, { timeoutMs = 30 * SECOND, unattended = false } = {}) {
    const { origin, pathname } = new URL(connection.server);
    this.#origin = origin;
    this.#prefix = pathname.replace(/\/+$/, "");
    this.#timeoutMs = timeoutMs;
    this.#unproven = unattended;
    this.#transport = new Transport(connection, this.closed);
    // Every request that waits out a 429 listens to it.
    setMaxListeners(0, this.closed);
  }

  /** @param accept a kind of JSON other than the usual */
  get<T>(path: string, accept?: string): Promise<T> {
    return this.#request("GET", path, undefined, { accept });
  }

  async getMeasured<T>(path: string): Promise<Measured<T>> {
    const text = await this.#send("GET", path);
    return { value: this.#parse("GET", path, text), length: text.length };
  }

  post<T>(path: string, body: unknown): Promise<T> {
    return this.#request("POST", path, body);
  }

  /** With another's token, whose refusal says nothing of our own credentials. */
  postAs<T>(token: string, path: string, body: unknown): Promise<T> {
    return this.#request("POST", path, body, { token });
  }

  put<T>(path: string, body: unknown): Promise<T> {
    return this.#request("PUT", path, body);
  }

  patch<T>(path: string, body: unknown, type: keyof typeof PATCH_TYPES = "merge"): Promise<T> {
    return this.#request("PATCH", path, body, { type: PATCH_TYPES[type] });
  }

  async delete(path: string, body?: unknown): Promise<void> {
    await this.#request("DELETE", path, body);
  }

  /**
   * Opens a long reply on a connection of its own, where a burst of writes cannot hold it up. It fails
   * after `silenceMs` without a byte. The caller must read it to its end, break off, or abort it.
   */
  stream(path: string, silenceMs: number, signal: AbortSignal): Promise<AsyncIterable<Buffer>> {
    return this.#retrying(async ({ headers, secureContext }) => {
      const dispatcher = this.#transport.open(secureContext);
      try {
        const response = await dispatcher.request({
          origin: this.#origin,
          path: this.#prefix + path,
          method: "GET",
          headers,
          headersTimeout: this.#timeoutMs,
          bodyTimeout: silenceMs,
          signal,
        });
        const { statusCode: status, body } = response;
        if (succeeded(status)) return { value: body };
        return refusal({ status, retryAfter: response.headers["retry-after"], text: await body.text() });
      } finally {
        this.#transport.release(dispatcher);
      }
    }, signal);
  }

  /** Aborts what is in flight, watches included. */
  async close(): Promise<void> {
    this.#closing.abort(new Error("the Kubernetes client is closed"));
    await this.#transport.destroy();
  }

  async #request<T>(method: string, path: string, json?: unknown, terms?: Terms): Promise<T> {
    return this.#parse(method, path, await this.#send(method, path, json, terms));
  }

  #send(
    method: string,
    path: string,
    json?: unknown,
    { type = "application/json", token, accept }: Terms = {},
  ): Promise<string> {
    const body = JSON.stringify(json);
    const bearer = token && { authorization: `Bearer ${token}` };
    const own = body ? { ...bearer, "content-type": type } : accept && { accept };
    const send = async ({ pool, headers }: Session): Promise<Reply<string>> => {
      const request = {
        origin: this.#origin,
        path: this.#prefix + path,
        method,
        headers: { ...headers, ...own },
        body,
      };
      const answer = await this.#ramp.run(() => exchange(pool, request, this.#timeoutMs));
      return succeeded(answer.status) ? { value: answer.text } : refusal(answer);
    };
    return this.#retrying(send, this.closed, !bearer);
  }

  #parse<T>(method: string, path: string, text: string): T {
    try {
      return text ? JSON.parse(text) : (undefined as T);
    } catch {
      throw new Error(`${method} ${path}: the reply is not JSON; is ${this.#origin} an API server?`);
    }
  }

  async #retrying<T>(
    attempt: (session: Session) => Promise<Reply<T>>,
    signal: AbortSignal,
    renews = true,
  ): Promise<T> {
    let renewable = renews;
    for (let tries = 1; ; tries++) {
      signal.throwIfAborted();
      const session = await this.#transport.session();
      const unproven = this.#unproven;
      const reply = await attempt(session).catch((error: unknown) => {
        if (!signal.aborted) this.#unreachableAt = performance.now();
        throw error;
      });
      if ("value" in reply) {
        this.#unproven = false;
        return reply.value;
      }
      // An API server that is starting forbids everything, until it has read the roles.
      const tooEarly = reply.error.status === 403 && (unproven || this.#wasJustAway());
      if (reply.error.status === 401 && renewable) {
        renewable = false;
        await this.#transport.renew(session);
      } else if ((isOverload(reply.error) || tooEarly) && tries < MAX_TRIES) {
        await sleep(reply.retryAfterMs, undefined, { signal });
      } else {
        throw reply.error;
      }
    }
  }

  #wasJustAway(): boolean {
    return this.#unreachableAt !== undefined && performance.now() - this.#unreachableAt < RESTART_MS;
  }
}

function succeeded(status: number): boolean {
  return status >= 200 && status < 300;
}

function refusal({ status, retryAfter, text }: Answer): Refusal {
  const seconds = Number(retryAfter);
  return {
    error: new ApiError(status, text),
    retryAfterMs: seconds >= 0 ? Math.min(seconds * SECOND, MINUTE) : SECOND,
  };
}

/** A disruption budget also says 429, but that is an answer, which may stand for hours. */
function isOverload({ status, causes }: ApiError): boolean {
  return status === 429 && !causes.includes("DisruptionBudget");
}
