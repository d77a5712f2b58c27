import { Kysely, PostgresDialect } from "kysely";
import type { Logger } from "pino";
import type { Connection, Opening } from "./connection.ts";
import { migrate, type Schema } from "./migrate.ts";
import { connectToServer } from "./server.ts";

export type Target = { readonly databaseUrl: string } | { readonly dataDir: string } | Opening;

export interface OpenOptions {
  readonly log: Logger;
  /** Ends the wait for a server that is not up yet. */
  readonly signal: AbortSignal;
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
  options: OpenOptions,
): Promise<Database<Tables>> {
  const { pool, patientPool, failed, reclaim } = await connectTo(target, options);
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  const patient = patientPool && new Kysely<Tables>({ dialect: new PostgresDialect({ pool: patientPool }) });
  try {
    await migrate(patient ?? db, schema);
  } catch (error) {
    await db.destroy();
    throw failed.reason ?? error;
  } finally {
    await patient?.destroy();
  }
  return { db, failed, reclaim, close: () => db.destroy() };
}

async function connectTo(target: Target, { log, signal }: OpenOptions): Promise<Connection> {
  if ("opening" in target) return target.opening;
  signal.throwIfAborted();
  if ("databaseUrl" in target) return connectToServer(target.databaseUrl, log, signal);
  return (await import("./embedded.ts")).openEmbedded(target.dataDir, log);
}
