import type { Demand } from "../match/demand.ts";
import type { Pass } from "./pass.ts";

/** Whose turn is next in a pass: a started demand's followers, then the line, and last the elastic pods. */
export class Turns<D extends Demand> {
  readonly #line: Iterator<D>;
  readonly #followers: D[] = [];
  readonly #elastic: D[] = [];
  #elasticTaken = 0;

  /** @param shortestFirst backfill takes the shortest first, not the next in line */
  constructor(line: Iterable<D>, pass: Pass, shortestFirst: boolean) {
    this.#line = (shortestFirst ? byDuration(line, pass) : line)[Symbol.iterator]();
  }

  next(): D | undefined {
    while (true) {
      const inLine: D | undefined = this.#followers.pop() ?? this.#line.next().value;
      const demand = inLine ?? this.#elastic[this.#elasticTaken++];
      if (inLine?.spec.elastic) this.#elastic.push(inLine);
      else if (!demand?.forgotten) return demand;
    }
  }

  putNext(followers: readonly D[]): void {
    for (const follower of followers.toReversed()) this.#followers.push(follower);
  }
}

/** Those that are due a reservation keep their turns, and the others follow. */
function* byDuration<D extends Demand>(line: Iterable<D>, pass: Pass): Generator<D> {
  const rest: D[] = [];
  for (const demand of line) {
    if (pass.isDue(demand)) yield demand;
    else {
      if (!demand.spec.elastic) pass.defer(demand);
      rest.push(demand);
    }
  }
  yield* rest.sort(
    ({ spec: a }, { spec: b }) =>
      b.owner.priority - a.owner.priority || (a.expectedMs ?? a.durationMs) - (b.expectedMs ?? b.durationMs),
  );
}
