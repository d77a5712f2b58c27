import type { PostgresPool, PostgresPoolClient } from "kysely";
import pg from "pg";
import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import { type Connection, types } from "./connection.ts";
import { findPrimary, READ_ONLY, requireWritable, waitForPrimary } from "./primary.ts";
import { type DatabaseUrl, parseDatabaseUrl } from "./url.ts";

/** The server's own limit, which also frees the locks of a Berth that has vanished. */
const STATEMENT_TIMEOUT_MS = 30 * SECOND;

const DEFAULTS: pg.PoolConfig = {
  fallback_application_name: "berth",
  // Our own limit, for a server that no longer answers at all.
  query_timeout: STATEMENT_TIMEOUT_MS + 5 * SECOND,
  keepAlive: true,
  keepAliveInitialDelayMillis: 30 * SECOND,
  // One connection stays open, so that a commit after a lull does not pay for a handshake.
  min: 1,
};

export async function connectToServer(text: string, log: Logger, signal: AbortSignal): Promise<Connection> {
  const url = parseDatabaseUrl(text);
  const primary = await waitForPrimary(url, log, signal);
  const pool = new PrimaryPool(url, primary, DEFAULTS, log);
  const patientPool = new PrimaryPool(url, primary, { ...DEFAULTS, query_timeout: undefined }, log);
  return { pool, patientPool, failed: new AbortController().signal, reclaim: async () => {} };
}

/** Connections to whichever server is the primary. At any sign that it no longer is, all are given up together. */
class PrimaryPool implements PostgresPool {
  readonly #url: DatabaseUrl;
  readonly #defaults: pg.PoolConfig;
  readonly #log: Logger;
  readonly #ended = new AbortController();
  #current: pg.Pool | undefined;
  #search: Promise<pg.Pool> | undefined;

  constructor(url: DatabaseUrl, primary: pg.ClientConfig, defaults: pg.PoolConfig, log: Logger) {
    this.#url = url;
    this.#defaults = defaults;
    this.#log = log;
    this.#use(primary);
  }

  async connect(): Promise<PostgresPoolClient> {
    // Nothing has been sent yet, so the caller need not hear that the primary has moved.
    const client = this.#current && (await this.#borrow(this.#current).catch(() => undefined));
    return client ?? this.#borrow(this.#current ?? (await this.#find()));
  }

  async end(): Promise<void> {
    const pool = this.#current;
    this.#current = undefined;
    this.#ended.abort(new Error("the database has been closed"));
    await pool?.end();
  }

  #find(): Promise<pg.Pool> {
    this.#search ??= findPrimary(this.#url, this.#ended.signal)
      .then((primary) => {
        this.#ended.signal.throwIfAborted();
        this.#log.info(`connected to the database at ${primary.host}:${primary.port}`);
        return this.#use(primary);
      })
      .finally(() => {
        this.#search = undefined;
      });
    return this.#search;
  }

  #use(primary: pg.ClientConfig): pg.Pool {
    this.#current = new pg.Pool({ ...this.#defaults, ...primary, types, onConnect: prepare });
    // Only the message: pg hangs the whole client on this error.
    return this.#current.on("error", ({ message }) =>
      this.#log.warn(`lost an idle database connection: ${message}`),
    );
  }

  #leave(pool: pg.Pool): void {
    if (this.#current !== pool) return;
    this.#current = undefined;
    void pool.end();
  }

  async #borrow(pool: pg.Pool): Promise<PostgresPoolClient> {
    const client = await pool.connect().catch((error: Error) => {
      this.#leave(pool);
      throw error;
    });
    let failure: Error | undefined;
    const query = async (text: string, values: unknown[]) => {
      // After a timeout, the unanswered query would block this one.
      if (failure) throw failure;
      return client.query(text, values).catch((error: Error) => {
        if (endsSession(error)) {
          failure = error;
          this.#leave(pool);
        }
        throw error;
      });
    };
    // Kysely's type also asks for cursors, which we do not use.
    return { query, release: () => client.release(failure) } as unknown as PostgresPoolClient;
  }
}

function endsSession(error: Error): boolean {
  return !(error instanceof pg.DatabaseError) || error.severity === "FATAL" || error.code === READ_ONLY;
}

async function prepare(client: pg.ClientBase): Promise<void> {
  // A connection lost while in use fails its query, and also emits an error that would end the process.
  client.on("error", () => {});
  await requireWritable(client);
  // Not as startup parameters, which PgBouncer refuses.
  await client.query(`
    set statement_timeout = ${STATEMENT_TIMEOUT_MS};
    set idle_in_transaction_session_timeout = ${STATEMENT_TIMEOUT_MS}`);
}
