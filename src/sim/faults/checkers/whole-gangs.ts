import type { Evidence } from "./evidence.ts";
import type { Run } from "./run.ts";

/** While no faults happen, no gang stays partly bound for longer than Berth may take to mend or undo it. */
export class WholeGangs {
  readonly #evidence: Evidence;
  readonly #partial = new Map<Run, { readonly since: number; state: string }>();
  /** Since when no call has been lost or refused. Infinite while they are. */
  calmSince = -Infinity;

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  /** To be called whenever the run changes. */
  follow(run: Run): void {
    const { witness, books, settleMs, complain } = this.#evidence;
    const known = this.#partial.get(run);
    const lastedMs = witness.now() - Math.max(known?.since ?? Infinity, this.calmSince, books.upSince);
    if (lastedMs > settleMs)
      complain("whole-gangs", `${run.name} has had ${known?.state} for ${lastedMs} ms`);

    const [bound, needed] = [run.running.size, run.size - run.succeeded];
    const producers = run.job.shared && run.jobs[0]?.pods.has(0) ? 1 : 0;
    // While its Job backs off there is no replacement, and Berth leaves the other pods alone.
    const partial =
      bound > producers && bound < needed && bound + run.waiting.size >= needed && run.active && !run.loose;
    if (!partial) this.#partial.delete(run);
    else
      this.#partial.set(run, { since: known?.since ?? witness.now(), state: `${bound} of ${needed} pods` });
  }

  check(): void {
    for (const run of this.#partial.keys()) this.follow(run);
  }
}
