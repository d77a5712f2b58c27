import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import { LogThrottle } from "../client/log-throttle.ts";
import type { Certificates, Identity } from "./certificates.ts";

/** How soon a configuration that someone has changed or deleted is put back. */
const MEND_EVERY_MS = MINUTE;

export interface Upkeep {
  readonly certificates: Certificates;
  /** Has the listener use it, from the next connection on. */
  present(identity: Identity): void;
  register(ca: string): Promise<void>;
  readonly log: Logger;
}

/** Keeps the listener's certificate fresh and the webhook registered. After a failure, what was there stays. */
export async function keepUp(
  { certificates, present, register, log }: Upkeep,
  signal: AbortSignal,
): Promise<void> {
  const throttle = new LogThrottle();
  let presented: Identity | undefined;
  let mendAt = 0;
  let failures = 0;
  while (!signal.aborted) {
    try {
      const identity = await certificates.current();
      if (!isDeepStrictEqual(identity, presented)) {
        // Files that are half replaced do not match, and must not reach the listener.
        createSecureContext(identity);
        present(identity);
        log.info(presented ? "the webhook has a new certificate" : "the webhook has its certificate");
        presented = identity;
        mendAt = 0;
      }
      if (performance.now() >= mendAt) {
        await register(identity.ca);
        mendAt = performance.now() + MEND_EVERY_MS;
      }
      failures = 0;
    } catch (error) {
      const message = `cannot set up the webhook, and will keep trying: ${(error as Error).message}`;
      if (!signal.aborted && throttle.allows(message)) log.warn(message);
      failures++;
    }
    const pauseMs = failures ? backoff(failures, 100, 10 * SECOND) : certificates.checkEveryMs;
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}
