import { SECOND } from "../core/base/duration.ts";
import type { Freshness } from "./supply.ts";

const RECENT_MS = 5 * SECOND;

export interface Answer<T> {
  readonly value: T;
  readonly asOf: number;
}

/** Puts a costly question one at a time, however many ask. A failure is kept too, to spare a sick server. */
export class SharedRun<T> {
  readonly #ask: () => Promise<T>;
  #last: Promise<Answer<T>> | undefined;
  #recentUntil = -Infinity;

  constructor(ask: () => Promise<T>) {
    this.#ask = ask;
  }

  async get(freshness: Freshness): Promise<Answer<T>> {
    const last = this.#last;
    if (last && freshness === "recent" && performance.now() < this.#recentUntil) return last;
    // A run that is under way began too early. All who wait for it share the next.
    await last?.catch(() => {});
    if (!this.#last || this.#last === last) this.#last = this.#run();
    return this.#last;
  }

  async #run(): Promise<Answer<T>> {
    this.#recentUntil = Infinity;
    try {
      return { asOf: Date.now(), value: await this.#ask() };
    } finally {
      this.#recentUntil = performance.now() + RECENT_MS;
    }
  }
}
