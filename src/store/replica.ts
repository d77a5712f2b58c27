import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { SECOND } from "../core/base/duration.ts";
import { causeOf } from "../core/base/errors.ts";
import { Deposed } from "../engine/ports/store.ts";
import type { Candidate, Election, Peer, Standing } from "./election.ts";

/** It outlasts a quick restart of the database, and leaves a successor half of 15 s to read the cluster. */
const TTL_MS = 8 * SECOND;
const RENEW_EVERY_MS = SECOND;
/** Polled, since LISTEN does not work behind a transaction pooler. A poll that loses writes nothing. */
const STAND_EVERY_MS = SECOND / 4;

export interface Leader extends Peer {
  /** Aborts once this replica no longer takes it for the leader. */
  readonly gone: AbortSignal;
}

/** All that only a leader may do, until the signal aborts. It rejects with `Deposed` if it finds out first. */
export type LeaderWork = (tenure: AbortSignal) => Promise<void>;

/** One of the processes that share a database: it stands for election, and leads whenever it wins. */
export class Replica {
  readonly #log: Logger;
  readonly #onStandby: () => void;
  #standing: Standing | undefined;
  #tenure = new AbortController();
  #expiry: NodeJS.Timeout | undefined;
  #leaderWork: Promise<void> = Promise.resolve();

  /** @param onStandby is told each time that it finds a new leader, which is another replica */
  constructor(log: Logger, onStandby = (): void => {}) {
    this.#onStandby = onStandby;
    this.#log = log;
  }

  get leads(): boolean {
    return this.#standing?.ours ?? false;
  }

  /** The other replica that leads, as last seen. */
  get leader(): Leader | undefined {
    return this.#standing?.ours === false ? { ...this.#standing, gone: this.#tenure.signal } : undefined;
  }

  /**
   * Until the signal aborts. Outlasts any outage of the database.
   * @param self gives nothing while this replica could not do a leader's work
   */
  async run(
    election: Election,
    self: () => Candidate | undefined,
    leaderWork: LeaderWork,
    signal: AbortSignal,
  ): Promise<void> {
    signal.addEventListener("abort", () => this.#forget());
    let warned = false;
    while (!signal.aborted) {
      // Counted from before the row is written, so this replica stops leading before another may start.
      // One that abstains may be replaced sooner, and then only its epoch stops it until the next poll.
      const expiresAt = performance.now() + TTL_MS;
      try {
        const candidate = self();
        const standing = await (candidate ? election.campaign(candidate, TTL_MS) : election.abstain());
        if (!signal.aborted) this.#accept(standing, expiresAt - performance.now(), leaderWork);
        warned = false;
      } catch (error) {
        if (!warned) this.#log.warn(`cannot reach the election, and will keep trying: ${causeOf(error)}`);
        warned = true;
      }
      await sleep(this.leads ? RENEW_EVERY_MS : STAND_EVERY_MS, undefined, { signal }).catch(() => {});
    }
    await this.#leaderWork;
    await election.resign().catch(({ message }) => this.#log.warn(`cannot hand over the lead: ${message}`));
  }

  #accept(standing: Standing | undefined, leftMs: number, leaderWork: LeaderWork): void {
    if (standing?.ours && leftMs <= 0) return;
    const changed = standing?.holder !== this.#standing?.holder;
    if (changed) this.#stepDown("another replica has taken over");
    this.#standing = standing;
    if (standing?.ours) {
      clearTimeout(this.#expiry);
      this.#expiry = setTimeout(() => this.#stepDown("the lead could not be renewed in time"), leftMs);
      if (changed) this.#lead(leaderWork);
    } else if (standing && changed) {
      this.#log.info(`standing by for the leader at ${standing.url}`);
      this.#onStandby();
    }
  }

  #lead(leaderWork: LeaderWork): void {
    const { signal } = this.#tenure;
    this.#log.info("leading");
    // One after another, since the last tenure may still be waiting for a commit.
    this.#leaderWork = this.#leaderWork
      .then(() => (signal.aborted ? undefined : leaderWork(signal)))
      .catch((err) => {
        if (signal.aborted) return;
        if (!(err instanceof Deposed)) this.#log.error({ err }, "cannot lead");
        this.#stepDown(err.message);
      });
  }

  #stepDown(why: string): void {
    if (this.leads) this.#log.warn(`no longer leading: ${why}`);
    this.#forget();
  }

  #forget(): void {
    clearTimeout(this.#expiry);
    this.#standing = undefined;
    this.#tenure.abort();
    this.#tenure = new AbortController();
  }
}
