import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const START_TIMEOUT_MS = 90_000;
const POLL_MS = 100;
const LOG_TAIL_LINES = 15;

/**
 * Becomes the program, leaving behind a subshell that kills it when our end of its stdin closes. The kernel
 * closes that however this process ends, so not even `kill -9` leaves an orphan, and no handler is needed.
 */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-';

export interface User {
  uid: number;
  gid: number;
}

/** A server that runs as a child of this process and never outlives it. */
export class Daemon {
  /** Resolves only if the server ends without being asked to. */
  readonly crashed: Promise<Error>;
  readonly #name: string;
  readonly #logFile: string;
  readonly #child;
  readonly #ended: Promise<string>;
  #stopping = false;

  /** Runs `program` in `dir`, where it also keeps its log. */
  constructor(program: string, args: string[], dir: string, user?: User) {
    this.#name = basename(program);
    this.#logFile = join(dir, `${this.#name}.log`);
    const log = openSync(this.#logFile, "a");
    this.#child = spawn("/bin/sh", ["-c", TETHER, "sh", program, ...args], {
      ...user,
      cwd: dir,
      // The user's KUBECONFIG, ETCD_* and proxy settings must not reach it.
      env: { PATH: process.env.PATH, HOME: dir },
      // In a process group of its own it misses Ctrl-C, so its clients can be shut down first.
      detached: true,
      stdio: ["pipe", log, log],
    });
    closeSync(log);

    this.#ended = new Promise((resolve) => {
      this.#child.on("error", (error) => resolve(`could not run (${error.message})`));
      this.#child.on("exit", (code, signal) => resolve(`ended with ${signal ?? `exit code ${code}`}`));
    });
    this.crashed = new Promise((resolve) => {
      void this.#ended.then((how) => this.#stopping || resolve(this.#failure(how)));
    });
  }

  /** Tries `probe` until it resolves. Rejects as soon as the server ends, or when it has had long enough. */
  async ready(probe: () => Promise<unknown>): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    for (;;) {
      try {
        await probe();
        return;
      } catch (error) {
        if (Date.now() > deadline) throw this.#failure(`did not become ready (${error})`);
      }
      const how = await Promise.race([this.#ended, sleep(POLL_MS)]);
      if (how) throw this.#failure(how);
    }
  }

  /** Kills by default: the data is throwaway, and an API server would wait a minute for its watches. */
  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#stopping = true;
    this.#child.kill(signal);
    await this.#ended;
  }

  #failure(what: string): Error {
    const log = existsSync(this.#logFile) ? readFileSync(this.#logFile, "utf8") : "";
    const tail = log.trimEnd().split("\n").slice(-LOG_TAIL_LINES).join("\n");
    return new Error(`${this.#name} ${what}. The end of its log:\n${tail}`);
  }
}
