import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { ApiError, type KubeClient } from "./client.ts";
import type { Watch } from "./watch.ts";

/** A small read that needs the API server's store, as a watch does. */
const CHECK = "/api/v1/namespaces?limit=1";

const TIMING = {
  tickMs: SECOND / 2,
  /** If no tick has run for this long, the process was paused. */
  pauseMs: 2 * SECOND,
  /** If no check has been answered for this long, the API server is cut off. */
  silenceMs: 5 * SECOND,
  /** After a shorter gap, what was missed comes with the streams, unless a check has failed. */
  relistMs: 10 * SECOND,
  /** Kubernetes' controllers back off for up to this long before they watch again. */
  recoveryMs: 60 * SECOND,
};

interface Parts {
  readonly client: KubeClient;
  readonly watches: readonly Watch[];
  /** Resolves once all that the watches have delivered so far has been passed on. */
  told?(): Promise<void>;
  onCaughtUp(blindSince: number): void;
  readonly log: Logger;
  readonly timing?: Partial<typeof TIMING>;
}

/** Knows whether some watches are up to date, and catches them up. A watch alone cannot tell silence from calm. */
export class Sight {
  readonly #parts: Parts;
  readonly #timing: typeof TIMING;
  #tickedAt = Date.now();
  /** When the last check that was answered was sent. */
  #confirmedAt = Date.now();
  #blind: { readonly since: number; noticedAt: number; failed: boolean } | undefined;
  #lastOutage: { readonly since: number; readonly until: number } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#timing = { ...TIMING, ...parts.timing };
  }

  /** It reads the time itself, since after a pause its caller can run before the next tick does. */
  blindSince(): number | undefined {
    const now = Date.now();
    const paused = now - this.#tickedAt > this.#timing.pauseMs;
    this.#tickedAt = now;
    const silent = now - this.#confirmedAt > this.#timing.silenceMs;
    if (paused || (!this.#blind && (silent || this.#isCut()))) this.#lose(false);
    return this.#blind?.since;
  }

  /** Whether an object that was made at that time may be unknown to its controller, which an outage has cut off too. */
  mayBeUnseen(createdAt: number): boolean {
    const outage = this.#blind?.failed ? { since: this.#blind.since, until: Infinity } : this.#lastOutage;
    // Kubernetes' times have only seconds.
    return (
      !!outage && createdAt > outage.since - SECOND && Date.now() < outage.until + this.#timing.recoveryMs
    );
  }

  async run(signal: AbortSignal): Promise<void> {
    const { tickMs } = this.#timing;
    const ticks = setInterval(() => this.blindSince(), tickMs).unref();
    do await this.#check(signal);
    while (await sleep(tickMs, true, { signal, ref: false }).catch(() => false));
    clearInterval(ticks);
  }

  async #check(signal: AbortSignal): Promise<void> {
    const { client, watches, told, onCaughtUp, log } = this.#parts;
    const sentAt = Date.now();
    if (!(await client.get(CHECK).then(() => true, isAnswer))) return this.#lose(true);
    this.blindSince();
    const blind = this.#blind;
    // An answer to a check from before a pause says nothing of the time since.
    const isOutdated = (): boolean => blind !== undefined && blind.noticedAt > sentAt;
    if (blind && !isOutdated() && (blind.failed || sentAt - blind.since > this.#timing.relistMs)) {
      await Promise.all(watches.map((watch) => watch.relist()));
      this.blindSince();
    }
    if (blind) await told?.();
    if (signal.aborted || isOutdated() || this.#isCut()) return;
    this.#confirmedAt = blind ? Date.now() : sentAt;
    this.#blind = undefined;
    if (!blind) return;
    if (blind.failed) this.#lastOutage = { since: blind.since, until: Date.now() };
    log.info(
      `caught up with the cluster, after ${formatDuration(Date.now() - blind.since)} without news of it`,
    );
    onCaughtUp(blind.since);
  }

  #isCut(): boolean {
    return this.#parts.watches.some((watch) => watch.isCut());
  }

  #lose(failed: boolean): void {
    this.#blind ??= { since: this.#confirmedAt, noticedAt: Date.now(), failed };
    this.#blind.noticedAt = Date.now();
    this.#blind.failed ||= failed;
  }
}

/** Being forbidden to ask is an answer too. */
function isAnswer(error: unknown): boolean {
  return error instanceof ApiError && [403, 404].includes(error.status);
}
