import type { PostgresPoolClient } from "kysely";
import pg from "pg";
import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import { type Connection, types } from "./connection.ts";
import { waitForServer } from "./wait-for-server.ts";

const CONNECT_TIMEOUT_MS = 10 * SECOND;
/** The server's own limit, which also frees the locks of a Berth that has vanished. */
const STATEMENT_TIMEOUT_MS = 30 * SECOND;
/** Ours, for a server that no longer answers at all. */
const REPLY_TIMEOUT_MS = STATEMENT_TIMEOUT_MS + 5 * SECOND;

/** An `@` past the host means that a bare `/`, `?` or `#` cut the password short, and spilled the rest. */
const DATABASE_URL = /^postgres(ql)?:\/\/([^/?#]*@)?[^@]*$/;

export async function connectToServer(url: string, log: Logger, signal: AbortSignal): Promise<Connection> {
  if (!DATABASE_URL.test(url) || !URL.canParse(url.replace("@/", "@socket/"))) {
    throw new Error(
      "the database URL is malformed: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
        "with special characters percent-encoded",
    );
  }
  const config: pg.ClientConfig = {
    connectionString: url,
    fallback_application_name: "berth",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: REPLY_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 30 * SECOND,
    types,
  };
  await waitForServer(config, log, signal);

  // One connection stays open, so that a commit after a lull does not pay for a handshake.
  const pool = new pg.Pool({ ...config, min: 1, onConnect: prepare });
  // Only the message: pg hangs the whole client on this error.
  pool.on("error", ({ message }) => log.warn(`lost an idle database connection: ${message}`));
  return {
    pool: { connect: async () => hangUpOnSilence(await pool.connect()), end: () => pool.end() },
    reclaim: async () => {},
  };
}

async function prepare(client: pg.ClientBase): Promise<void> {
  // A connection lost while in use fails its query, and also emits an error that would end the process.
  client.on("error", () => {});
  // Not as startup parameters, which PgBouncer refuses.
  await client.query(`
    set statement_timeout = ${STATEMENT_TIMEOUT_MS};
    set idle_in_transaction_session_timeout = ${STATEMENT_TIMEOUT_MS}`);
}

/** After a timeout pg would hand the connection out again, with the unanswered query still blocking it. */
function hangUpOnSilence(client: pg.PoolClient): PostgresPoolClient {
  let failure: Error | undefined;
  const query = async (text: string, values: unknown[]) => {
    if (failure) throw failure;
    return client.query(text, values).catch((error: Error) => {
      if (!(error instanceof pg.DatabaseError) || error.severity === "FATAL") failure = error;
      throw error;
    });
  };
  // Kysely's type also asks for cursors, which we do not use.
  return { query, release: () => client.release(failure) } as unknown as PostgresPoolClient;
}
