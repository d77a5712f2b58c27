import type { Demand } from "../match/demand.ts";

/** Whose turn is next in a pass: a started demand's followers, then the line, and last the elastic pods. */
export class Turns<D extends Demand> {
  readonly #line: Iterator<D>;
  readonly #followers: D[] = [];
  readonly #elastic: D[] = [];
  #elasticTaken = 0;

  constructor(line: Iterable<D>) {
    this.#line = line[Symbol.iterator]();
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
