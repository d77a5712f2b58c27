import { NotReady } from "./ports/view.ts";
import type { State } from "./state.ts";

interface Call {
  run(state: State): void;
  answer(): void;
  fail(error: unknown): void;
}

/** What clients ask of the engine. Each runs on the state as a plan has left it, and is answered after the commit. */
export class Calls {
  readonly #waiting: Call[] = [];
  readonly #served: Call[] = [];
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

  get waiting(): boolean {
    return this.#waiting.length > 0;
  }

  serveNext(state: State): void {
    const call = this.#waiting.shift()!;
    this.#served.push(call);
    call.run(state);
  }

  answer(): void {
    for (const call of this.#served.splice(0)) call.answer();
  }

  #close(): void {
    this.#closed = true;
    for (const call of [...this.#served, ...this.#waiting]) call.fail(new NotReady());
  }
}
