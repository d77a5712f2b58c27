import { readFile } from "node:fs/promises";
import { type Agent, request } from "undici";
import { z } from "zod";
import { DAY, parseDuration, SECOND } from "../core/base/duration.ts";
import type { Objection, Proposal } from "../engine/ports/outside.ts";
import { agentTrusting } from "../http/trust.ts";
import type { ProviderClientOptions } from "./client.ts";
import { parseReply } from "./protocol.ts";

const MOST_REPLY_BYTES = 1024 * 1024;
const LONGEST_FAILURE = 240;
/** A slip in the check must not take a node away for good. */
const LONGEST_EXCLUSION_MS = DAY;

const DURATION_RULE = "must be a duration such as 10m";
const Exclusion = z
  .object({
    node: z.string().regex(/^[a-z0-9.-]{1,253}$/, "must be the name of a node"),
    for: z.string(DURATION_RULE).transform(parseDuration).pipe(z.number(DURATION_RULE)),
  })
  .transform(({ node, for: ms }) => ({ node, forMs: Math.min(ms, LONGEST_EXCLUSION_MS) }));

const Verdict = z.object({
  allowed: z.boolean(),
  message: z.string().nullish(),
  exclude: z.array(Exclusion).nullish(),
});

/** Asks the operator's check about a placement. Anything but a clear yes is an objection. */
export class PrologueClient {
  readonly #options: ProviderClientOptions;
  // It follows no redirect, which could carry the token elsewhere.
  readonly #agent: Agent;

  constructor(options: ProviderClientOptions) {
    this.#options = options;
    this.#agent = agentTrusting(options.caFile, { maxResponseSize: MOST_REPLY_BYTES });
  }

  async check({ grants, ...placement }: Proposal): Promise<Objection | undefined> {
    const pools = grants.map(({ pool, type, count, attributes }) => ({
      name: pool,
      type,
      count,
      attributes,
    }));
    try {
      const { allowed, message, exclude } = readVerdict(await this.#post({ ...placement, pools }));
      return allowed
        ? undefined
        : { failure: oneLine(message || "it gave no reason"), exclude: exclude ?? [] };
    } catch (error) {
      return { failure: oneLine((error as Error).message), exclude: [] };
    }
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #post(body: object): Promise<string> {
    const { url, tokenFile, timeoutMs } = this.#options;
    const authorization = tokenFile && `Bearer ${await readToken(tokenFile)}`;
    const signal = AbortSignal.timeout(timeoutMs);
    const headers = { authorization, "content-type": "application/json" };
    const { status, text } = await request(url, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      dispatcher: this.#agent,
      signal,
    })
      .then(async (reply) => ({ status: reply.statusCode, text: await reply.body.text() }))
      .catch(({ code, name }: NodeJS.ErrnoException) => {
        // Users read this, and the error's own message may quote the URL.
        throw new Error(
          signal.aborted
            ? `it did not answer within ${timeoutMs / SECOND}s`
            : `the call failed (${code ?? name})`,
        );
      });
    if (status < 200 || status >= 300) throw new Error(`it answered ${status}`);
    return text;
  }
}

/** For every call, since the kubelet replaces a mounted Secret in place. */
async function readToken(file: string): Promise<string> {
  const text = await readFile(file, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`its tokenFile cannot be read (${code})`);
  });
  return text.trim();
}

function readVerdict(text: string): z.infer<typeof Verdict> {
  try {
    return parseReply(Verdict, text);
  } catch (error) {
    throw new Error(`its reply is malformed: ${(error as Error).message}`);
  }
}

/** Fit for a pod's status and for the database. */
function oneLine(text: string): string {
  return [...text.replace(/[\s\p{Cc}\p{Surrogate}]+/gu, " ").trim()].slice(0, LONGEST_FAILURE).join("");
}
