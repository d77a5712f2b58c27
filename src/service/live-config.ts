import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Config } from "../config/config.ts";
import { liftsALimit } from "../config/limits.ts";
import { SECOND } from "../core/base/duration.ts";

/** Polled, since a ConfigMap swaps a link further up, which a watch on the file does not notice. */
const CHECK_EVERY_MS = SECOND;
/** Half a file can be a valid config, so a change must be read this many times in a row. */
const READINGS = { usually: 2, toLiftALimit: 10 };

/** What is built into listeners and watches at the start. */
const FIXED: Readonly<Record<string, (config: Config) => unknown>> = {
  schedulerNames: (config) => config.schedulerNames,
  workloadKinds: (config) => config.workloadKinds,
  webhook: (config) => config.webhook,
  "fluence.producer": (config) => config.fluence.producer,
  "fluence.consumer": (config) => config.fluence.consumer,
  "autoscaling.provisioningRequests": (config) => config.autoscaling?.provisioningRequests,
};

/** A config, or why there is none. */
type Reading = Config | string;

/** The config in force, which a good change replaces and a bad one does not. */
export class LiveConfig {
  current: Config;
  /** Why the config as it is now written is not the one in force. */
  refusal: string | undefined;
  readonly #log: Logger;
  #change = new AbortController();

  constructor(config: Config, log: Logger) {
    this.current = config;
    this.#log = log;
  }

  /** Aborts when `current` is replaced. */
  get outdated(): AbortSignal {
    return this.#change.signal;
  }

  async follow(load: () => Promise<Config>, signal: AbortSignal, everyMs = CHECK_EVERY_MS): Promise<void> {
    let before: Reading = this.current;
    let inARow = 0;
    while (await sleep(everyMs, true, { signal, ref: false }).catch(() => false)) {
      const reading = await read(load);
      inARow = isDeepStrictEqual(reading, before) ? inARow + 1 : 1;
      const lifts = typeof reading !== "string" && liftsALimit(this.current, reading);
      if (inARow >= (lifts ? READINGS.toLiftALimit : READINGS.usually)) this.#consider(reading);
      before = reading;
    }
  }

  async reload(load: () => Promise<Config>): Promise<void> {
    this.#consider(await read(load));
  }

  #consider(reading: Reading): void {
    const refusal = typeof reading === "string" ? reading : needsRestart(this.current, reading);
    if (refusal && refusal !== this.refusal) this.#log.error(`the old config stays: ${refusal}`);
    this.refusal = refusal;
    if (refusal || typeof reading === "string" || isDeepStrictEqual(reading, this.current)) return;
    const change = this.#change;
    this.current = reading;
    this.#change = new AbortController();
    this.#log.info("the config has been reloaded");
    change.abort();
  }
}

function read(load: () => Promise<Config>): Promise<Reading> {
  return load().catch(({ message }: Error) => message);
}

function needsRestart(was: Config, is: Config): string | undefined {
  const keys = Object.entries(FIXED).flatMap(([key, valueIn]) =>
    isDeepStrictEqual(valueIn(was), valueIn(is)) ? [] : key,
  );
  return keys.length > 0 ? `it takes a restart to change ${keys.join(" and ")}` : undefined;
}
