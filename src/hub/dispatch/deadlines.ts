/** Things that each fall due one fixed period after they are added, and so in the order of adding. */
export class Deadlines<T> {
  readonly #due = new Map<T, number>();
  readonly #periodMs: number;

  constructor(periodMs: number) {
    this.#periodMs = periodMs;
  }

  get next(): number {
    return this.#due.values().next().value ?? Infinity;
  }

  add(item: T, now: number): void {
    this.#due.set(item, now + this.#periodMs);
  }

  remove(item: T): void {
    this.#due.delete(item);
  }

  takeDue(now: number): T[] {
    const items: T[] = [];
    for (const [item, at] of this.#due) {
      if (at > now) break;
      this.#due.delete(item);
      items.push(item);
    }
    return items;
  }
}
