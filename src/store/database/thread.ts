import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { parentPort, workerData } from "node:worker_threads";
import { unpackBlank } from "./blank.ts";
import { startPostgres } from "./pglite.ts";
import { syncPath, syncTree } from "./sync-files.ts";
import { handOver } from "./thread-messages.ts";

// The embedded database's thread. It posts once when Postgres is up, and then once for each request. A request of
// `null` shuts it down. Whatever stops Postgres is thrown, which ends the thread and tells its parent why.

const port = parentPort;
if (!port) throw new Error("this file runs only as a thread of Berth");
const data: string = workerData;

// Postgres takes a folder that was shut down in good order to be on the disk. A fresh copy of one is not.
if (existsSync(data)) await syncTree(data);
else await create();
await syncPath(dirname(data));
// Our lock has taken its place, and one that a kill left empty would stop Postgres.
await rm(join(data, "postmaster.pid"), { force: true });

// By default V8 optimises hundreds of Postgres's functions as it starts, which takes a second of CPU and wins little of
// it back. This leaves that to the few that stay busy.
setFlagsFromString("--wasm-tiering-budget=2000000000");
const { pglite, answer } = await startPostgres(data);
port.on("message", async (request: Uint8Array[] | null) => {
  if (request) return handOver(port, [await answer(Buffer.concat(request))]);
  await pglite.close();
  port.close();
});
port.postMessage(null);

/** Made aside and then moved, since PGlite takes a half-written database for a whole one. */
async function create(): Promise<void> {
  const draft = `${data}.new`;
  await rm(draft, { recursive: true, force: true });
  await unpackBlank(draft);
  await syncTree(draft);
  await rename(draft, data);
}
