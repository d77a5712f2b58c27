const KEPT = 1 << 15;

/** Which nodes changed, in order, so that each index can catch up from where it last looked. */
export class ChangeLog {
  #slots: number[] = [];
  #dropped = 0;
  /** By slot: the version that its latest change made. */
  #latest = new Float64Array();

  get version(): number {
    return this.#dropped + this.#slots.length;
  }

  note(slot: number): void {
    this.#latest = grown(this.#latest, slot + 1);
    this.#latest[slot] = this.version + 1;
    if (this.#slots.push(slot) < 2 * KEPT) return;
    this.#slots = this.#slots.slice(KEPT);
    this.#dropped += KEPT;
  }

  hasChanged(slot: number, since: number): boolean {
    return (this.#latest[slot] ?? 0) > since;
  }

  /** Visits each slot that changed since `version`, or all `slots` if that is too long ago. */
  replay(version: number, slots: number, visit: (slot: number) => void): void {
    if (version === this.version) return;
    if (version < this.#dropped || this.version - version > 4 * slots) {
      for (let slot = 0; slot < slots; slot++) visit(slot);
      return;
    }
    for (let i = version - this.#dropped; i < this.#slots.length; i++) {
      const slot = this.#slots[i]!;
      if (this.#latest[slot] === this.#dropped + i + 1) visit(slot);
    }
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
