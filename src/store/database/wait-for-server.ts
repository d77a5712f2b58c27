import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10 * SECOND;

/** SQLSTATE classes: out of connections or memory, and starting up or shutting down. */
const NOT_READY = /^5[37]/;
/** A Service has no address until it is made, and a Unix socket no file until its server listens. */
const NOT_REACHABLE = /^E(CONN|HOST|NET|ADDRNOTAVAIL|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|NOENT)/;
/** pg gives these no code. */
const NO_ANSWER = /^(Connection terminated|timeout expired)/;

/** Returns once the server lets us in. Throws at once on a refusal that waiting will not mend. */
export async function waitForServer(
  config: pg.ClientConfig,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const socket = new Socket();
    const client = new pg.Client({ ...config, stream: () => socket }).on("error", () => {});
    const database = `the database at ${client.host}:${client.port}/${client.database}`;
    const hangUp = () => socket.destroy();
    signal.addEventListener("abort", hangUp);
    try {
      signal.throwIfAborted();
      await client.connect();
      return await client.end();
    } catch (thrown) {
      signal.throwIfAborted();
      const error = thrown as NodeJS.ErrnoException;
      if (!willPass(error)) throw new Error(`cannot use ${database}: ${explain(error)}`);
      log.warn(`waiting for ${database}: ${explain(error)}`);
    } finally {
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

function willPass({ code = "", message }: NodeJS.ErrnoException): boolean {
  return NOT_READY.test(code) || NOT_REACHABLE.test(code) || NO_ANSWER.test(message);
}

function explain(error: Error): string {
  const cause = causeOf(error);
  return cause.includes("client password must be") ? "it asks for a password, and the URL has none" : cause;
}
