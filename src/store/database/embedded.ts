import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { Worker } from "node:worker_threads";
import pg from "pg";
import type { Logger } from "pino";
import { packageFile } from "../../runtime/package.ts";
import { type Connection, type Opening, types } from "./connection.ts";
import { lockFolder } from "./folder-lock.ts";
import { syncPath } from "./sync-files.ts";
import { ThreadSocket } from "./thread-socket.ts";

/** `thread.ts`, as it is built. */
const THREAD = packageFile("dist/cli/database-thread.js");

/** Postgres on a thread of this process. A commit is on the disk before it returns. */
export async function openEmbedded(dataDir: string, log: Logger, onBegun?: () => void): Promise<Connection> {
  const folder = resolve(dataDir);
  let unlock: (() => Promise<void>) | undefined;
  try {
    await makeFolder(folder);
    unlock = await lockFolder(folder);
    const data = join(folder, "postgres");
    if (!existsSync(data)) log.info(`creating a database in ${folder}`);
    const thread = new Worker(THREAD, { workerData: data, execArgv: [] });
    onBegun?.();
    await once(thread, "message");
    return connection(folder, thread, unlock);
  } catch (error) {
    await unlock?.();
    throw new Error(`cannot use the data folder ${folder}: ${(error as Error).message}`);
  }
}

/** Resolves once the thread is at work, so that the caller can load its own code meanwhile. */
export function beginToOpen(dataDir: string, log: Logger): Promise<Opening> {
  return new Promise((resolve) => {
    const opening = openEmbedded(dataDir, log, () => resolve({ opening }));
    opening.catch(() => resolve({ opening }));
  });
}

/** A new folder is on the disk only once its entry in its parent is. */
async function makeFolder(folder: string): Promise<void> {
  const topmost = await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; topmost && made.startsWith(topmost); made = dirname(made))
    await syncPath(dirname(made));
}

function connection(folder: string, thread: Worker, unlock: () => Promise<void>): Connection {
  const failure = new AbortController();
  const ended = new Promise((resolve) => thread.once("exit", resolve));
  let socket: ThreadSocket | undefined;
  thread.on("error", ({ message }) => {
    failure.abort(new Error(`the database in ${folder} has stopped: ${message}`));
    socket?.destroy(failure.signal.reason);
  });
  const stream = (): ThreadSocket => {
    socket = new ThreadSocket(thread);
    // For those who were waiting for the one connection when it failed.
    if (failure.signal.aborted) socket.destroy(failure.signal.reason);
    return socket;
  };
  const session = { user: "postgres", database: "postgres", ssl: false, stream };
  const pool = new pg.Pool({ ...session, types, max: 1, idleTimeoutMillis: 0 });
  // A crash fails its query, and also emits errors that would end the process.
  pool.on("connect", (client) => client.on("error", () => {})).on("error", () => {});
  return {
    pool: {
      connect: () => pool.connect(),
      async end() {
        await pool.end();
        socket?.destroy();
        thread.ref();
        thread.postMessage(null);
        await ended;
        await unlock();
      },
    },
    failed: failure.signal,
    // There are no background processes here, to vacuum or to recycle the write-ahead log.
    async reclaim() {
      const client = await pool.connect();
      try {
        await client.query("vacuum analyze");
        await client.query("checkpoint");
      } finally {
        client.release();
      }
    },
  };
}
