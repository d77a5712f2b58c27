import { Cache } from "./collections.ts";

/** Shared by all demands with one key. A demand keeps hold of its own, so that recalling takes no look-up. */
export interface Note<V> {
  era: number;
  value: V | undefined;
}

/** Remembers refusals until room is freed. */
export class Memo<V> {
  readonly #notes = new Cache<Note<V>>();
  #era = 0;

  note(key: string): Note<V> {
    return this.#notes.get(key, () => ({ era: -1, value: undefined }));
  }

  recall(note: Note<V>): V | undefined {
    return note.era === this.#era ? note.value : undefined;
  }

  remember(key: string, value: V): Note<V> {
    const note = this.note(key);
    note.era = this.#era;
    note.value = value;
    return note;
  }

  clear(): void {
    this.#era++;
  }

  sweep(): void {
    this.#notes.sweep();
  }
}
