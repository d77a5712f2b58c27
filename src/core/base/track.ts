/** The numbers in each step. */
const WIDTH = 3;

/** How much of one resource is booked on one node, over time. */
export class Track {
  #initial = 0;
  /**
   * Sorted triples: a time, the change in the amount booked then, and how much of that change is only guessed.
   * It never shrinks, as it is soon refilled.
   */
  readonly #steps: number[] = [];
  #length = 0;

  /**
   * Books `amount` from `start` up to, not including, `end`. A negative amount undoes that.
   * @param guessed nothing bounds its real end
   */
  add(start: number, end: number, amount: number, guessed = false): void {
    if (start === -Infinity) this.#initial += amount;
    else this.#step(start, amount, 0);
    if (end !== Infinity) this.#step(end, -amount, guessed ? -amount : 0);
  }

  /** The most that is booked at `from`, or at any later time before `to`. It counts on no guessed end after `from`. */
  peak(from: number, to: number): number {
    const steps = this.#steps;
    const length = this.#length;
    let booked = this.#initial;
    let i = 0;
    for (; i < length && steps[i]! <= from; i += WIDTH) booked += steps[i + 1]!;
    let peak = booked;
    for (; i < length && steps[i]! < to; i += WIDTH) {
      booked += steps[i + 1]! - steps[i + 2]!;
      if (booked > peak) peak = booked;
    }
    return peak;
  }

  /** The first time, from `from` on, after which the peak for `ms` is no more than `most`. */
  firstGap(from: number, ms: number, most: number): number {
    const steps = this.#steps;
    const length = this.#length;
    let booked = this.#initial;
    let next = 0;
    for (; next < length && steps[next]! <= from; next += WIDTH) booked += steps[next + 1]!;
    for (let at = from; ; next += WIDTH) {
      let later = booked;
      for (let i = next; later <= most && i < length && steps[i]! < at + ms; i += WIDTH)
        later += steps[i + 1]! - steps[i + 2]!;
      if (later <= most) return at;
      if (next === length) return Infinity;
      at = steps[next]!;
      booked += steps[next + 1]!;
    }
  }

  /** The times at which the amount changes, in order. */
  *times(): Generator<number> {
    for (let i = 0; i < this.#length; i += WIDTH) yield this.#steps[i]!;
  }

  #step(time: number, change: number, guessed: number): void {
    const steps = this.#steps;
    let at = this.#length;
    while (at > 0 && steps[at - WIDTH]! >= time) at -= WIDTH;
    if (at === this.#length || steps[at] !== time) {
      if (steps.length === this.#length) steps.push(0, 0, 0);
      for (let i = this.#length - 1; i >= at; i--) steps[i + WIDTH] = steps[i]!;
      this.#length += WIDTH;
      steps[at] = time;
      steps[at + 1] = steps[at + 2] = 0;
    }
    steps[at + 1]! += change;
    steps[at + 2]! += guessed;
    if (steps[at + 1] !== 0 || steps[at + 2] !== 0) return;
    this.#length -= WIDTH;
    for (let i = at; i < this.#length; i++) steps[i] = steps[i + WIDTH]!;
  }
}
