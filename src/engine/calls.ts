import type { State } from "./state.ts";
import { NotReady } from "./view.ts";

interface Call {
  run(state: State): void;
  answer(): void;
  fail(error: unknown): void;
}

/** What clients ask of the engine. Each runs on the state as a plan has left it, and is answered after the commit. */
export class Calls {
  #waiting: Call[] = [];
  #served: Call[] = [];
  #closed = false;

  constructor(signal: AbortSignal) {
    signal.addEventListener("abort", () => this.#close(), { once: true });
  }

  add<T>(act: (state: State) => T): Promise<T> {
    return new Promise((resolve, fail) => {
      let result: T;
      const run = (state: State): void => {
        result = act(state);
      };
      if (this.#closed) fail(new NotReady());
      else this.#waiting.push({ run, answer: () => resolve(result), fail });
    });
  }

  *serve(state: State): Generator<void> {
    if (this.#waiting.length === 0) return;
    [this.#served, this.#waiting] = [this.#waiting, []];
    for (const call of this.#served) yield call.run(state);
  }

  answer(): void {
    for (const call of this.#served.splice(0)) call.answer();
  }

  #close(): void {
    this.#closed = true;
    for (const call of [...this.#served, ...this.#waiting]) call.fail(new NotReady());
  }
}
