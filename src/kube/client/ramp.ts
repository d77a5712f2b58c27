import { Fifo } from "../../core/base/fifo.ts";

const FIRST_PLACES = 6;
const STEP_MS = 10;

/**
 * Lets a new client's requests in flight, and so its connections, grow by one at a time. A handshake costs both sides
 * as much as several requests, and a burst of them would hold up the first lists and the first bindings.
 */
export class Ramp {
  readonly #most: number;
  readonly #waiting = new Fifo<() => void>();
  #places = FIRST_PLACES;
  #inFlight = 0;
  #step: NodeJS.Timeout | undefined;

  /** @param most from so many places on, it holds nothing back */
  constructor(most: number) {
    this.#most = most;
  }

  run<T>(request: () => Promise<T>): Promise<T> {
    if (this.#places >= this.#most) return request();
    return new Promise<void>((admit) => {
      this.#waiting.push(admit);
      this.#admit();
    })
      .then(request)
      .finally(() => {
        this.#inFlight--;
        this.#admit();
      });
  }

  #admit(): void {
    while (this.#waiting.size > 0 && (this.#inFlight < this.#places || this.#places >= this.#most)) {
      this.#inFlight++;
      this.#waiting.shift()?.();
    }
    if (this.#waiting.size === 0) return;
    this.#step ??= setTimeout(() => {
      this.#step = undefined;
      if (this.#waiting.size > 0) this.#places++;
      this.#admit();
    }, STEP_MS);
  }
}
