/** How much of one resource is booked on one node, over time. */
export class Track {
  #initial = 0;
  /** Sorted. The amount booked changes by `#steps[i]` at `#times[i]`. */
  readonly #times: number[] = [];
  readonly #steps: number[] = [];

  /** Books `amount` from `start` up to, not including, `end`. A negative amount undoes that. */
  add(start: number, end: number, amount: number): void {
    if (start === -Infinity) this.#initial += amount;
    else this.#step(start, amount);
    if (end !== Infinity) this.#step(end, -amount);
  }

  /** The most that is booked at `from`, or at any later time before `to`. */
  peak(from: number, to: number): number {
    const times = this.#times;
    let booked = this.#initial;
    let i = 0;
    while (i < times.length && times[i]! <= from) booked += this.#steps[i++]!;
    let peak = booked;
    while (i < times.length && times[i]! < to) {
      booked += this.#steps[i++]!;
      if (booked > peak) peak = booked;
    }
    return peak;
  }

  #step(time: number, amount: number): void {
    const times = this.#times;
    const steps = this.#steps;
    let i = times.length;
    while (i > 0 && times[i - 1]! >= time) i--;
    if (i === times.length) {
      times.push(time);
      steps.push(amount);
    } else if (times[i] !== time) {
      times.splice(i, 0, time);
      steps.splice(i, 0, amount);
    } else if (steps[i]! + amount !== 0) {
      steps[i]! += amount;
    } else if (i === times.length - 1) {
      times.pop();
      steps.pop();
    } else {
      times.splice(i, 1);
      steps.splice(i, 1);
    }
  }
}
