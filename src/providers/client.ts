import { readFile } from "node:fs/promises";
import { type Agent, request } from "undici";
import { z } from "zod";
import { SECOND } from "../core/base/duration.ts";
import type { Labels } from "../core/model/labels.ts";
import type { Availability, Failure, ListedLease } from "../engine/ports/outside.ts";
import { agentTrusting } from "../http/trust.ts";
import { AvailabilityReply, LeaseReply, LeasesReply, parseReply } from "./protocol.ts";

const MIB = 1024 * 1024;
const MOST_REPLY_MIB = 1;
const MOST_LIST_MIB = 64;
/** How servers say that they have no such route. */
const NO_ROUTE = [400, 404, 405, 501];
const LIST = "leases";
const LONGEST_FAILURE = 240;

const ProblemReply = z.object({ detail: z.string().min(1) });

export interface ProviderClientOptions {
  readonly url: string;
  readonly tokenFile?: string;
  readonly caFile?: string;
  readonly timeoutMs: number;
}

interface Reply {
  readonly status: number;
  readonly text: string;
}

/** Berth's side of the provider protocol. No call rejects, and a failure is fit to show in a pod's status. */
export class ProviderClient {
  readonly #options: ProviderClientOptions;
  // They follow no redirect, which could carry the token elsewhere.
  readonly #agent: Agent;
  readonly #listAgent: Agent;

  constructor(options: ProviderClientOptions) {
    this.#options = options;
    this.#agent = agentTrusting(options.caFile, { maxResponseSize: MOST_REPLY_MIB * MIB });
    this.#listAgent = agentTrusting(options.caFile, { maxResponseSize: MOST_LIST_MIB * MIB });
  }

  availability(): Promise<Availability | Failure> {
    return this.#call("GET", "availability", (reply) => read(AvailabilityReply, reply));
  }

  lease(id: string, count: number, group: string): Promise<{ readonly attributes: Labels } | Failure> {
    return this.#call("PUT", leasePath(id), (reply) => read(LeaseReply, reply), { count, group });
  }

  release(id: string): Promise<Failure | undefined> {
    return this.#call("DELETE", leasePath(id), (reply) => {
      if (!succeeded(reply) && reply.status !== 404) throw refusal(reply);
      return undefined;
    });
  }

  /** Nothing if the provider does not list its leases. */
  leases(): Promise<{ readonly leases: readonly ListedLease[] } | Failure | undefined> {
    return this.#call("GET", LIST, (reply) =>
      NO_ROUTE.includes(reply.status) ? undefined : read(LeasesReply, reply),
    );
  }

  /** Calls that are under way end as failures. */
  async close(): Promise<void> {
    await Promise.all([this.#agent.destroy(), this.#listAgent.destroy()]);
  }

  async #call<T>(
    method: string,
    path: string,
    use: (reply: Reply) => T,
    body?: object,
  ): Promise<T | Failure> {
    let token: string | undefined;
    try {
      token = await this.#token();
      return use(await this.#send(method, path, token, body));
    } catch (error) {
      // Part of the message may be the provider's own words.
      const { message } = error as Error;
      const safe = (token ? message.replaceAll(token, "…") : message).replace(
        /[\s\p{Cc}\p{Surrogate}]+/gu,
        " ",
      );
      return { failure: [...safe].slice(0, LONGEST_FAILURE).join("").trim() };
    }
  }

  /** Read for every call, since the kubelet replaces a mounted Secret in place. */
  async #token(): Promise<string | undefined> {
    const { tokenFile } = this.#options;
    if (tokenFile === undefined) return undefined;
    const text = await readFile(tokenFile, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
      throw new Error(`the provider's tokenFile cannot be read (${code})`);
    });
    if (!/^[!-~]+$/.test(text.trim())) throw new Error("the provider's tokenFile must hold one token");
    return text.trim();
  }

  async #send(method: string, path: string, token: string | undefined, body?: object): Promise<Reply> {
    const { url: base, timeoutMs } = this.#options;
    const [dispatcher, mostMib] =
      path === LIST ? [this.#listAgent, MOST_LIST_MIB] : [this.#agent, MOST_REPLY_MIB];
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const url = new URL(base);
      url.pathname = `${url.pathname.replace(/\/+$/, "")}/${path}`;
      const reply = await request(url, {
        method,
        headers: { authorization: token && `Bearer ${token}`, "content-type": body && "application/json" },
        body: body && JSON.stringify(body),
        dispatcher,
        signal,
      });
      return { status: reply.statusCode, text: await reply.body.text() };
    } catch (error) {
      if (signal.aborted) throw new Error(`the provider did not answer within ${timeoutMs / SECOND}s`);
      // Only the code, since a message may quote the URL.
      const { code, name } = error as NodeJS.ErrnoException;
      if (code === "UND_ERR_RES_EXCEEDED_MAX_SIZE")
        throw new Error(`the provider's reply is over ${mostMib} MiB`);
      throw new Error(`the provider cannot be reached (${code ?? name})`);
    }
  }
}

function leasePath(id: string): string {
  return `leases/${encodeURIComponent(id)}`;
}

function succeeded({ status }: Reply): boolean {
  return status >= 200 && status < 300;
}

function read<T>(schema: z.ZodType<T>, reply: Reply): T {
  if (!succeeded(reply)) throw refusal(reply);
  try {
    return parseReply(schema, reply.text);
  } catch (error) {
    throw new Error(`the provider's reply is malformed: ${(error as Error).message}`);
  }
}

/** A problem document's detail is written for users. Any other body could be a stack trace, and is dropped. */
function refusal({ status, text }: Reply): Error {
  const what = status === 409 ? "the provider refused" : `the provider answered ${status}`;
  try {
    return new Error(`${what}: ${parseReply(ProblemReply, text).detail}`);
  } catch {
    return new Error(what);
  }
}
