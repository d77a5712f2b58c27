import { type Agent, request } from "undici";
import type { z } from "zod";
import { SECOND } from "../core/base/duration.ts";
import { causeOf } from "../core/base/errors.ts";
import { ProblemBody } from "../http/schemas.ts";
import { agentTrusting } from "../http/trust.ts";
import { MOST } from "./limits.ts";

const TIMEOUT_MS = MOST.pollMs + 15 * SECOND;

/** The hub's answer to a request that it would not serve. After any other error, a write may have landed. */
export class HubRefusal extends Error {
  readonly status: number;

  constructor(status: number, detail: string) {
    super(detail);
    this.status = status;
  }
}

interface Extras {
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
}

/** Redirects are not followed, so a token goes only where it was meant to. */
export class HubClient {
  readonly #root: URL;
  readonly #token: () => string | Promise<string>;
  readonly #agent: Agent;

  constructor(url: string, token: () => string | Promise<string>, caFile?: string) {
    if (!/^https?:\/\//.test(url) || !URL.canParse(url))
      throw new Error("--hub (or BERTH_HUB) must be an http:// or https:// URL");
    this.#root = new URL(url.replace(/\/*$/, "/v1/"));
    this.#token = token;
    this.#agent = agentTrusting(caFile);
  }

  /** `path` is under `/v1`. The reply comes back as sent, with any fields that we do not know. */
  async call<T>(
    method: "GET" | "POST" | "PUT" | "DELETE",
    path: string,
    schema: z.ZodType<T>,
    { body, headers, signal }: Extras = {},
  ): Promise<T> {
    const { origin } = this.#root;
    const token = (await this.#token()).trim();
    if (!/^[!-~]+$/.test(token))
      throw new Error("the hub's token is empty, or has characters that none can have");
    const { status, text } = await request(new URL(path, this.#root), {
      method,
      headers: {
        ...headers,
        authorization: `Bearer ${token}`,
        ...(body && { "content-type": "application/json" }),
      },
      body: JSON.stringify(body),
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
      dispatcher: this.#agent,
      signal,
    })
      .then(async (response) => ({ status: response.statusCode, text: await response.body.text() }))
      .catch((error: unknown) => {
        throw new Error(`cannot reach the hub at ${origin} (${causeOf(error)})`);
      });

    const reply = parseJson(text);
    if (status >= 200 && status < 300 && schema.safeParse(reply).success) return reply as T;
    const problem = ProblemBody.safeParse(reply).data;
    if (problem) throw new HubRefusal(status, problem.detail);
    throw new Error(`${origin} does not answer as this version of Berth's hub does (HTTP ${status})`);
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
