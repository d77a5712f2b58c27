import type { PostgresPool } from "kysely";
import pg from "pg";

/** All that differs between a Postgres server and the embedded database. */
export interface Connection {
  /** Ending it frees whatever the connection holds. */
  readonly pool: PostgresPool;
  /** For a database whose pool gives up on a slow statement: one that never does. Its user must end it. */
  readonly patientPool?: PostgresPool;
  /** Aborts with the cause if the database stops for good. A server never does, since it may come back. */
  readonly failed: AbortSignal;
  /** Reclaims the room of deleted rows, where the database does not see to that itself. */
  reclaim(): Promise<void>;
}

/** An embedded database that is starting. Unless it fails, no other process has it. */
export interface Opening {
  readonly opening: Promise<Connection>;
}

/** Every bigint that we store began as a JavaScript number. */
export const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
