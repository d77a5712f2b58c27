import { ensure } from "../base/collections.ts";
import { type Ask, admits, draw, type Take } from "./gauges.ts";

/** About as many pods as a node can run. */
const MOST_PODS = 128;
/** Enough for eight GPUs of seven partitions each. */
const MOST_CHOICES = 64;

/** What is left of a node's devices, and how many pods of each kind that has room for. It never changes. */
export class Remainder {
  readonly #left: readonly number[];
  readonly #rooms = new WeakMap<Ask, number>();
  readonly #roomsAfter = new WeakMap<Ask, WeakMap<Ask, readonly number[]>>();

  /** @param left the readings of the node's gauges */
  constructor(left: readonly number[]) {
    this.#left = left;
  }

  admits(take: Take): boolean {
    return admits(this.#left, take);
  }

  room(ask: Ask): number {
    return ensure(this.#rooms, ask, () => fill([...this.#left], ask));
  }

  /** The room for `ask` once that is taken. */
  roomWithout(take: Take, ask: Ask): number {
    const left = [...this.#left];
    draw(left, take);
    return fill(left, ask);
  }

  /** The room for each of the asks after each way to serve `own`: by ask, then by way. There is at least one way. */
  roomsAfter(own: Ask, asks: readonly Ask[]): (readonly number[])[] {
    const known = ensure(this.#roomsAfter, own, () => new WeakMap<Ask, readonly number[]>());
    let outcomes: readonly (readonly number[])[] | undefined;
    return asks.map((ask) =>
      ensure(known, ask, () => {
        outcomes ??= this.#outcomesOf(own);
        return outcomes.map((left) => fill([...left], ask));
      }),
    );
  }

  /** One device is chosen freely, and the others are the first that will do. */
  #outcomesOf({ requests }: Ask): (readonly number[])[] {
    const choices = requests.flatMap((request) =>
      request.takes.filter((take) => this.admits(take)).map((take) => ({ request, take })),
    );
    const outcomes = choices.slice(0, MOST_CHOICES).flatMap(({ request, take }) => {
      const left = [...this.#left];
      draw(left, take);
      const others = request.takes.filter((other) => other !== take);
      const served = requests.every((it) =>
        it === request ? serve(left, others, it.count - 1) : serve(left, it.takes, it.count),
      );
      return served ? [left] : [];
    });
    return outcomes.length > 0 ? outcomes : [this.#left];
  }
}

/** Serves pod after pod, and counts them. */
function fill(left: number[], { requests }: Ask): number {
  let pods = requests.length > 0 ? 0 : MOST_PODS;
  while (pods < MOST_PODS && requests.every(({ takes, count }) => serve(left, takes, count))) pods++;
  return pods;
}

/** A request gets no device twice. */
function serve(left: number[], takes: readonly Take[], count: number): boolean {
  let lacking = count;
  for (const take of takes) {
    if (lacking === 0) break;
    if (!admits(left, take)) continue;
    draw(left, take);
    lacking--;
  }
  return lacking === 0;
}
