import type { Berth } from "../support/berth.ts";

interface Request {
  readonly meanwhile?: () => Promise<unknown>;
  resolve(done: Promise<unknown>): void;
}

/** Scenarios share one Berth. It is killed and started again once each that still runs has asked for that. */
export class Restarts {
  readonly #berth: () => Berth;
  readonly #requests: Request[] = [];
  #scenarios = 0;

  constructor(berth: () => Berth) {
    this.#berth = berth;
  }

  async during(scenario: () => Promise<void>): Promise<void> {
    this.#scenarios++;
    try {
      await scenario();
    } finally {
      this.#scenarios--;
      this.#restartIfAllWait();
    }
  }

  /** @param meanwhile is done while Berth is down */
  next(meanwhile?: Request["meanwhile"]): Promise<unknown> {
    return new Promise((resolve) => {
      this.#requests.push({ meanwhile, resolve });
      this.#restartIfAllWait();
    });
  }

  #restartIfAllWait(): void {
    if (this.#requests.length === 0 || this.#requests.length < this.#scenarios) return;
    const requests = this.#requests.splice(0);
    const killed = this.#berth().kill();
    const deeds = requests.map(({ meanwhile }) => killed.then(() => meanwhile?.()));
    const restarted = Promise.allSettled(deeds).then(() => this.#berth().restart());
    for (const [i, { resolve }] of requests.entries()) resolve(restarted.then(() => deeds[i]));
  }
}
