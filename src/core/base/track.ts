/** How much of one resource is booked on one node, over time. */
export class Track {
  #initial = 0;
  /** Pairs of a time and the change in the amount booked then, sorted. It never shrinks, as it is soon refilled. */
  readonly #steps: number[] = [];
  #length = 0;

  /** Books `amount` from `start` up to, not including, `end`. A negative amount undoes that. */
  add(start: number, end: number, amount: number): void {
    if (start === -Infinity) this.#initial += amount;
    else this.#step(start, amount);
    if (end !== Infinity) this.#step(end, -amount);
  }

  /** The most that is booked at `from`, or at any later time before `to`. */
  peak(from: number, to: number): number {
    const steps = this.#steps;
    const length = this.#length;
    let booked = this.#initial;
    let i = 0;
    for (; i < length && steps[i]! <= from; i += 2) booked += steps[i + 1]!;
    let peak = booked;
    for (; i < length && steps[i]! < to; i += 2) {
      booked += steps[i + 1]!;
      if (booked > peak) peak = booked;
    }
    return peak;
  }

  /** The first time, from `from` on, after which no more than `most` is booked for `ms`. */
  firstGap(from: number, ms: number, most: number): number {
    const steps = this.#steps;
    const length = this.#length;
    let booked = this.#initial;
    let i = 0;
    for (; i < length && steps[i]! <= from; i += 2) booked += steps[i + 1]!;
    let at = booked <= most ? from : Infinity;
    for (; i < length && steps[i]! < at + ms; i += 2) {
      booked += steps[i + 1]!;
      if (booked > most) at = Infinity;
      else if (at === Infinity) at = steps[i]!;
    }
    return at;
  }

  /** The times at which the amount changes, in order. */
  *times(): Generator<number> {
    for (let i = 0; i < this.#length; i += 2) yield this.#steps[i]!;
  }

  #step(time: number, amount: number): void {
    const steps = this.#steps;
    let at = this.#length;
    while (at > 0 && steps[at - 2]! >= time) at -= 2;
    if (at === this.#length || steps[at] !== time) {
      if (steps.length === this.#length) steps.push(0, 0);
      for (let i = this.#length - 1; i >= at; i--) steps[i + 2] = steps[i]!;
      this.#length += 2;
      steps[at] = time;
      steps[at + 1] = amount;
    } else if (steps[at + 1]! + amount !== 0) {
      steps[at + 1]! += amount;
    } else {
      this.#length -= 2;
      for (let i = at; i < this.#length; i++) steps[i] = steps[i + 2]!;
    }
  }
}
