import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { ApiError, KubeClient } from "./client.ts";
import type { Connection } from "./connection.ts";

/** It outlasts a quick restart of the API server. */
const PATIENCE_MS = 8 * SECOND;

/** Whether this process can reach the API server. A watch would take a minute to tell silence from calm. */
export class ApiServerHealth {
  readonly #client: KubeClient;
  readonly #log: Logger;
  #answeredAt: number | undefined;

  constructor(connection: Connection, log: Logger) {
    // A client of its own, so that the check never waits behind bindings.
    this.#client = new KubeClient(connection, { timeoutMs: PATIENCE_MS / 2 });
    this.#log = log;
  }

  get live(): boolean {
    return this.#answeredAt !== undefined && performance.now() - this.#answeredAt < PATIENCE_MS;
  }

  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => void this.#client.close());
    let warned = false;
    while (!signal.aborted) {
      const failure = await this.#ask();
      if (!failure) this.#answeredAt = performance.now();
      else if (!this.live && !warned && !signal.aborted)
        this.#log.warn(
          `cannot reach the API server, and will keep trying; another replica may lead: ${failure}`,
        );
      warned = !this.live;
      await sleep(SECOND, undefined, { signal }).catch(() => {});
    }
  }

  /** What went wrong, if anything. Being forbidden to ask is an answer too. */
  async #ask(): Promise<string | undefined> {
    try {
      await this.#client.get("/version");
      return undefined;
    } catch (error) {
      return error instanceof ApiError && error.status === 403 ? undefined : causeOf(error);
    }
  }
}
