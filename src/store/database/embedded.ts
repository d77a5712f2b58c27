import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { createPgConfig } from "@electric-sql/pglite/node-postgres";
import pg from "pg";
import type { Logger } from "pino";
import { type Connection, types } from "./connection.ts";
import { lockFolder } from "./folder-lock.ts";
import { type RunningPostgres, startPostgres } from "./pglite.ts";
import { syncPath, syncTree } from "./sync-files.ts";

/** Postgres inside this process. A commit is on the disk before it returns. */
export async function openEmbedded(dataDir: string, log: Logger): Promise<Connection> {
  const folder = resolve(dataDir);
  let unlock: (() => Promise<void>) | undefined;
  try {
    await makeFolder(folder);
    unlock = await lockFolder(folder);
    const data = join(folder, "postgres");
    // Postgres takes a folder that was shut down in good order to be on the disk. A fresh copy of one is not.
    if (existsSync(data)) await syncTree(data);
    else await create(data, log);
    await syncPath(folder);
    // Our lock has taken its place, and one that a kill left empty would stop Postgres.
    await rm(join(data, "postmaster.pid"), { force: true });
    return connection(folder, await startPostgres(data), unlock);
  } catch (error) {
    await unlock?.();
    throw new Error(`cannot use the data folder ${folder}: ${(error as Error).message}`);
  }
}

/** A new folder is on the disk only once its entry in its parent is. */
async function makeFolder(folder: string): Promise<void> {
  const topmost = await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; topmost && made.startsWith(topmost); made = dirname(made))
    await syncPath(dirname(made));
}

/** Made aside and then moved, since PGlite takes a half-written database for a whole one. */
async function create(data: string, log: Logger): Promise<void> {
  log.info(`creating a database in ${dirname(data)}`);
  const draft = `${data}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await startPostgres(draft)).pglite.close();
  await syncTree(draft);
  await rename(draft, data);
}

function connection(
  folder: string,
  { pglite, crashed }: RunningPostgres,
  unlock: () => Promise<void>,
): Connection {
  const failure = new AbortController();
  crashed.addEventListener("abort", () =>
    failure.abort(new Error(`the database in ${folder} has stopped: ${crashed.reason.message}`)),
  );
  const pool = new pg.Pool({ ...createPgConfig(pglite), types, idleTimeoutMillis: 0 });
  // A crash fails its query, and also emits an error that would end the process.
  pool.on("connect", (client) => client.on("error", () => {}));
  const connect = async (): Promise<pg.PoolClient> => {
    const client = await pool.connect();
    if (!crashed.aborted) return client;
    client.release();
    throw failure.signal.reason;
  };
  return {
    pool: {
      connect,
      async end() {
        await pool.end();
        if (!crashed.aborted) await pglite.close();
        await unlock();
      },
    },
    failed: failure.signal,
    // There are no background processes here, to vacuum or to recycle the write-ahead log.
    async reclaim() {
      const client = await connect();
      try {
        await client.query("vacuum analyze");
        await client.query("checkpoint");
      } finally {
        client.release();
      }
    },
  };
}
