import { Kysely, PostgresDialect } from "kysely";
import type { Logger } from "pino";
import { migrate, type Schema } from "./migrate.ts";
import { connectToServer } from "./server.ts";

export type Target = { readonly databaseUrl: string } | { readonly dataDir: string };

export interface OpenOptions {
  readonly log: Logger;
  /** Ends the wait for a server that is not up yet. */
  readonly signal: AbortSignal;
  /** Told once no other process can have the embedded database, which is a second before it is open. */
  onLocked?(): void;
}

export interface Database<Tables> {
  readonly db: Kysely<Tables>;
  /** Aborts with the cause if the database stops for good. The process must then end, and its next start recovers. */
  readonly failed: AbortSignal;
  /** To be called after deleting many rows. */
  reclaim(): Promise<void>;
  close(): Promise<void>;
}

/** Connects, and brings one service's schema up to date. */
export async function openDatabase<Tables>(
  target: Target,
  schema: Schema,
  { log, signal, onLocked }: OpenOptions,
): Promise<Database<Tables>> {
  signal.throwIfAborted();
  const { pool, failed, reclaim } =
    "databaseUrl" in target
      ? await connectToServer(target.databaseUrl, log, signal)
      : await (await import("./embedded.ts")).openEmbedded(target.dataDir, log, onLocked);
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  try {
    await migrate(db, schema);
  } catch (error) {
    await db.destroy();
    throw failed.reason ?? error;
  }
  return { db, failed, reclaim, close: () => db.destroy() };
}
