import { fdatasyncSync, fsyncSync } from "node:fs";
import { PGlite } from "@electric-sql/pglite";
import { NodeFS } from "@electric-sql/pglite/nodefs";

// PGlite lacks two things that Postgres has: it syncs no file, and it does not stop when Postgres gives up. This file
// adds them by reaching into the pinned version, and test/store/durability.test.ts shows whether they still hold.

const SETTINGS = [
  "fsync=on",
  // Emscripten's fdatasync does nothing, and has no hook.
  "wal_sync_method=fsync",
  // Its timer would keep the process alive after a recovery that fails.
  "log_startup_progress_interval=0",
  "shared_buffers=16MB",
  "min_wal_size=32MB",
  "max_wal_size=64MB",
];

/** The status with which Postgres leaves its loop after an ordinary error, such as a broken constraint. */
const RECOVERABLE = 100;

/** Emscripten's view of the host's files. */
interface HostFiles {
  readonly stream_ops: { fsync?(stream: { readonly nfd: number; readonly path: string }): 0 };
  /** Turns Node's errors into the errno that Postgres sees. */
  tryFSOperation(operation: () => void): void;
}

class SyncedFolder extends NodeFS {
  override async init(...args: Parameters<NodeFS["init"]>): ReturnType<NodeFS["init"]> {
    const options = await super.init(...args);
    options.emscriptenOpts.preRun?.push(({ NODEFS }) => {
      const files = NODEFS as unknown as HostFiles;
      files.stream_ops.fsync = ({ nfd, path }) => {
        // A commit need not also wait for the log's modification time.
        files.tryFSOperation(() => (path.includes("/pg_wal/") ? fdatasyncSync(nfd) : fsyncSync(nfd)));
        return 0;
      };
    });
    return options;
  }
}

export interface RunningPostgres {
  readonly pglite: PGlite;
  /**
   * Answers whole messages of Postgres's protocol. Rejects with the cause when Postgres gives up, as when it cannot
   * write its log. It must then be left alone.
   */
  answer(messages: Uint8Array): Promise<Buffer>;
}

export async function startPostgres(data: string): Promise<RunningPostgres> {
  // What PGlite throws does not say what went wrong.
  let complaint: string | undefined;
  const causeOf = (error: Error): Error => (complaint ? new Error(complaint) : error);
  const pglite = await PGlite.create({
    fs: new SyncedFolder(data),
    startParams: [...PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ["-c", setting])],
    onStderr(line) {
      complaint ??= /^[^A-Z]*(?:[A-Z]{3} )?\[\d+\] (?:FATAL|PANIC): +(.*)/.exec(line)?.[1];
      return true;
    },
  }).catch((error: Error) => Promise.reject(causeOf(error)));
  return { pglite, answer: stopOnCrash(pglite, causeOf) };
}

/** PGlite swallows a crash and calls the dead Postgres again, in a loop that never yields. */
function stopOnCrash(pglite: PGlite, causeOf: (error: Error) => Error): RunningPostgres["answer"] {
  const crash = new AbortController();
  const { Module } = pglite;
  const { _PostgresMainLoopOnce: step, stackRestore } = Module;

  Module._PostgresMainLoopOnce = () => {
    try {
      step();
    } catch (error) {
      if ((error as { status?: number }).status !== RECOVERABLE) crash.abort(causeOf(error as Error));
      throw error;
    }
  };
  // The loop's `catch` begins with this call, which is the one way out of it.
  Module.stackRestore = (pointer) => {
    crash.signal.throwIfAborted();
    return stackRestore(pointer);
  };
  return async (messages) => {
    crash.signal.throwIfAborted();
    const pieces: Uint8Array[] = [];
    await pglite
      .execProtocolRawStream(messages, { syncToFs: false, onRawData: (bytes) => pieces.push(bytes.slice()) })
      .catch((error: Error) => crash.abort(causeOf(error)));
    crash.signal.throwIfAborted();
    return Buffer.concat(pieces);
  };
}
