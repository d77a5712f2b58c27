const KEPT = 1 << 15;

/** Which nodes changed, in order, so that each index can catch up from where it last looked. */
export class ChangeLog {
  #slots: number[] = [];
  #dropped = 0;
  /** Most readers last looked in the same cycle, so they share an answer. */
  #answer: { from: number; slots: readonly number[] } | undefined;

  get version(): number {
    return this.#dropped + this.#slots.length;
  }

  note(slot: number): void {
    this.#answer = undefined;
    if (this.#slots.push(slot) < 2 * KEPT) return;
    this.#slots = this.#slots.slice(KEPT);
    this.#dropped += KEPT;
  }

  /** Visits each slot that changed since `version`, or all `slots` if that is too long ago. */
  replay(version: number, slots: number, visit: (slot: number) => void): void {
    if (version === this.version) return;
    if (version < this.#dropped || this.version - version > slots) {
      for (let slot = 0; slot < slots; slot++) visit(slot);
      return;
    }
    if (this.#answer?.from !== version) {
      this.#answer = { from: version, slots: [...new Set(this.#slots.slice(version - this.#dropped))] };
    }
    for (const slot of this.#answer.slots) visit(slot);
  }
}

/** The array itself if it has room for `length` items, else a longer copy. */
export function grown<T extends Uint8Array | Int16Array | Int32Array | Float64Array>(
  array: T,
  length: number,
): T {
  if (array.length >= length) return array;
  const longer = new (array.constructor as new (length: number) => T)(Math.ceil(length * 1.25));
  longer.set(array);
  return longer;
}
