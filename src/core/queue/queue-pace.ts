import { SECOND } from "../base/duration.ts";

/** Until a queue has been seen to move, it is taken to have lost this many places at this pace. */
const PRIOR = { places: 2, eachMs: 30 * SECOND };
/** Only so many moves are remembered, since a queue's pace changes. */
const MOST_MOVES = 50;
/** Nodes that are ready too soon still take short jobs, while nodes that are late cost the whole gang. */
const EARLY_SIGMAS = 1;

/** Estimates when a task will reach the front of an outside queue, from how fast its position is seen to fall. */
export class QueuePace {
  /** Each position, and when it was first seen. */
  readonly #moves: { readonly at: number; readonly position: number }[] = [];

  observe(now: number, position: number): void {
    if (position !== this.#moves.at(-1)?.position) this.#moves.push({ at: now, position });
    if (this.#moves.length > MOST_MOVES) this.#moves.shift();
  }

  /** How long until the position is `front`, erring on the early side. Unknown before any observation. */
  untilMs(now: number, front: number, earlySigmas = EARLY_SIGMAS): number | undefined {
    const [first, last] = [this.#moves[0], this.#moves.at(-1)];
    if (!first || !last) return undefined;
    const left = last.position - front;
    if (left <= 0) return 0;
    const seen = Math.max(0, first.position - last.position) + PRIOR.places;
    const eachMs = (now - first.at + PRIOR.places * PRIOR.eachMs) / seen;
    // Both the pace so far and the tasks to come vary about as much as their mean.
    const spread = Math.sqrt(1 / seen + 1 / left);
    return Math.round((left * eachMs) / Math.exp(earlySigmas * spread));
  }
}
