import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { createPgConfig } from "@electric-sql/pglite/node-postgres";
import pg from "pg";
import type { Logger } from "pino";
import { type Connection, types } from "./connection.ts";
import { lockFolder } from "./folder-lock.ts";

const SETTINGS = ["shared_buffers=16MB", "min_wal_size=32MB", "max_wal_size=64MB"];

/** Postgres inside this process. It survives `kill -9`, but never calls fsync, so a power cut may not. */
export async function openEmbedded(dataDir: string, log: Logger): Promise<Connection> {
  const folder = resolve(dataDir);
  let unlock: (() => Promise<void>) | undefined;
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    unlock = await lockFolder(folder);
    const data = join(folder, "postgres");
    if (!existsSync(data)) {
      log.info(`creating a database in ${folder}`);
      await create(data);
    }
    return connection(await start(data), unlock);
  } catch (error) {
    await unlock?.();
    throw new Error(`cannot use the data folder ${folder}: ${(error as Error).message}`);
  }
}

/** Made aside and then moved, since PGlite takes a half-written database for a whole one. */
async function create(data: string): Promise<void> {
  const draft = `${data}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await start(draft)).close();
  await rename(draft, data);
}

async function start(data: string): Promise<PGlite> {
  // Our lock has taken its place, and one that a kill left empty would stop Postgres.
  await rm(join(data, "postmaster.pid"), { force: true });
  // What PGlite throws does not say what went wrong.
  let complaint: string | undefined;
  return PGlite.create(data, {
    startParams: [...PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ["-c", setting])],
    onStderr(line) {
      complaint ??= /(?:FATAL|PANIC): +(.*)/.exec(line)?.[1];
      return true;
    },
  }).catch((error: Error) => Promise.reject(complaint ? new Error(complaint) : error));
}

function connection(pglite: PGlite, unlock: () => Promise<void>): Connection {
  const pool = new pg.Pool({ ...createPgConfig(pglite), types, idleTimeoutMillis: 0 });
  return {
    pool: {
      connect: () => pool.connect(),
      async end() {
        await pool.end();
        await pglite.close();
        await unlock();
      },
    },
    // There are no background processes here, to vacuum or to recycle the write-ahead log.
    async reclaim() {
      await pool.query("vacuum analyze");
      await pool.query("checkpoint");
    },
  };
}
