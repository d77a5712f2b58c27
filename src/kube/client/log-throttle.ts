import { MINUTE } from "../../core/base/duration.ts";

const MESSAGES_PER_MINUTE = 5;

/** Lets each message through once a minute, and only a few different ones. */
export class LogThrottle {
  readonly #said = new Set<string>();
  #forgetAt = 0;

  allows(message: string): boolean {
    if (Date.now() >= this.#forgetAt) {
      this.#said.clear();
      this.#forgetAt = Date.now() + MINUTE;
    }
    if (this.#said.has(message) || this.#said.size >= MESSAGES_PER_MINUTE) return false;
    this.#said.add(message);
    return true;
  }
}
