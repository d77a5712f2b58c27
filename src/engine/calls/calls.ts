import type { Steps } from "../../core/base/steps.ts";
import { NotReady } from "../ports/view.ts";

interface Call<Subject> {
  /** Returns the way to answer. */
  run(subject: Subject): Steps<() => void>;
  fail(error: unknown): void;
}

/** What clients ask of the engine. Each runs on the state as a plan has left it, and is answered after the commit. */
export class Calls<Subject> {
  readonly #waiting: Call<Subject>[] = [];
  readonly #served = new Map<Call<Subject>, () => void>();
  readonly #signal: AbortSignal;
  readonly #onFault: (error: unknown) => void;

  constructor(signal: AbortSignal, onFault: (error: unknown) => void) {
    this.#signal = signal;
    this.#onFault = onFault;
    signal.addEventListener("abort", () => {
      for (const call of [...this.#served.keys(), ...this.#waiting]) call.fail(new NotReady());
    });
  }

  add<T>(act: (subject: Subject) => Steps<T>): Promise<T> {
    return new Promise((resolve, fail) => {
      function* run(subject: Subject): Steps<() => void> {
        const result = yield* act(subject);
        return () => resolve(result);
      }
      if (this.#signal.aborted) fail(new NotReady());
      else this.#waiting.push({ run, fail });
    });
  }

  get waiting(): boolean {
    return this.#waiting.length > 0;
  }

  /** A call that throws fails by itself. */
  *serveNext(subject: Subject): Steps {
    // It stays in the list while it runs, so that it is failed if the term ends meanwhile.
    const [call] = this.#waiting;
    try {
      if (call) this.#served.set(call, yield* call.run(subject));
    } catch (error) {
      this.#onFault(error);
      call?.fail(error);
    }
    this.#waiting.shift();
  }

  answer(): void {
    for (const answer of this.#served.values()) answer();
    if (this.#served.size > 0) this.#served.clear();
  }
}
