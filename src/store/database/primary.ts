import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { transportsFor } from "./tls.ts";
import type { DatabaseUrl } from "./url.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10 * SECOND;

export const READ_ONLY = "25006";
/** SQLSTATEs: out of connections or memory, starting up or shutting down, and not promoted yet. */
const NOT_READY = new RegExp(`^(5[37]|${READ_ONLY})`);
/** A Service has no address until it is made, and a Unix socket no file until its server listens. */
const NOT_REACHABLE = /^E(CONN|HOST|NET|ADDRNOTAVAIL|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|NOENT)/;
/** pg gives these no code. */
const NO_ANSWER = /^(Connection terminated|timeout expired|Query read timeout)/;
const NO_TLS = /does not support SSL/;

/** No server of the URL lets Berth write. The message says why, for each. */
class NoPrimary extends Error {
  /** Waiting may mend it. */
  readonly passing: boolean;

  constructor(reasons: readonly string[], passing: boolean) {
    super(reasons.join("; "));
    this.passing = passing;
  }
}

/** Returns once a server lets us write. Throws at once on refusals that waiting will not mend. */
export async function waitForPrimary(
  url: DatabaseUrl,
  log: Logger,
  signal: AbortSignal,
): Promise<pg.ClientConfig> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      return await findPrimary(url, signal);
    } catch (error) {
      if (!(error instanceof NoPrimary)) throw error;
      if (!error.passing) throw new Error(`cannot use ${error.message}`);
      log.warn(`waiting for ${error.message}`);
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

/** How to connect to the first of the URL's servers that lets us write. */
export async function findPrimary(url: DatabaseUrl, signal: AbortSignal): Promise<pg.ClientConfig> {
  const reasons: string[] = [];
  let passing = false;
  for (const { host, port } of url.addresses) {
    const refusals: Error[] = [];
    // There is no TLS on a Unix socket.
    for (const ssl of host.startsWith("/") ? [false] : await transportsFor(url.tls)) {
      const config = { ...url.config, host, port, ssl };
      const refusal = await refusalOf(config, signal);
      if (!refusal) return config;
      refusals.push(refusal);
      // A server that is away or not ready is so by either transport.
      if (willPass(refusal)) break;
    }
    passing ||= refusals.some(willPass);
    const database = url.config.database ? `/${url.config.database}` : "";
    reasons.push(`the database at ${host}:${port}${database}: ${explain(refusals)}`);
  }
  throw new NoPrimary(reasons, passing);
}

/** A standby accepts connections too, and so does a primary that has been demoted. */
export async function requireWritable(client: pg.ClientBase): Promise<void> {
  const { rows } = await client.query("show transaction_read_only");
  if (rows[0]?.transaction_read_only === "on")
    throw Object.assign(new Error("the server is read-only"), { code: READ_ONLY });
}

async function refusalOf(config: pg.ClientConfig, signal: AbortSignal): Promise<Error | undefined> {
  signal.throwIfAborted();
  const socket = new Socket();
  const client = new pg.Client({
    ...config,
    query_timeout: config.connectionTimeoutMillis,
    stream: () => socket,
  }).on("error", () => {});
  const hangUp = () => socket.destroy();
  signal.addEventListener("abort", hangUp);
  try {
    await client.connect();
    await requireWritable(client).finally(() => client.end());
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    return error as Error;
  } finally {
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}

function willPass({ code = "", message }: NodeJS.ErrnoException): boolean {
  return NOT_READY.test(code) || NOT_REACHABLE.test(code) || NO_ANSWER.test(message);
}

function explain(refusals: readonly Error[]): string {
  const causes = refusals
    // The lack of TLS is no cause where the mode allows for it.
    .filter(({ message }) => refusals.length === 1 || !NO_TLS.test(message))
    .map(causeOf)
    .map((cause) =>
      cause.includes("client password must be") ? "it asks for a password, and the URL has none" : cause,
    );
  return [...new Set(causes)].join(", and then ");
}
