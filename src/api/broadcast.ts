import type { Writable } from "node:stream";
import type { Queue, Update } from "../engine/view.ts";
import { positionsIn, presentGroup } from "./present.ts";

/** Room for a cycle that changes every group of a very long line. */
const LONGEST_BACKLOG_BYTES = 32 * 2 ** 20;

class Reader {
  readonly #stream: Writable;

  constructor(stream: Writable) {
    this.#stream = stream;
  }

  send(chunk: string | Buffer): void {
    if (this.#stream.writableEnded || this.#stream.destroyed) return;
    if (this.#stream.writableLength > LONGEST_BACKLOG_BYTES) this.#stream.destroy();
    else this.#stream.write(chunk);
  }

  /** Does not wait for one that has fallen behind, which may never read again. */
  end(): void {
    if (this.#stream.writableNeedDrain) this.#stream.destroy();
    else this.#stream.end();
  }
}

/** Turns each update into server-sent events once, however many read them. */
export class Broadcast {
  readonly #queue: Queue;
  readonly #unsubscribe: () => void;
  /** With the namespace that each asked for, if any. */
  readonly #readers = new Map<Reader, string | undefined>();

  constructor(queue: Queue) {
    this.#queue = queue;
    this.#unsubscribe = queue.subscribe((update) => this.#publish(update));
  }

  add(stream: Writable, namespace: string | undefined): Reader {
    const reader = new Reader(stream);
    this.#readers.set(reader, namespace);
    stream.once("close", () => this.#readers.delete(reader));
    return reader;
  }

  close(): void {
    this.#unsubscribe();
    for (const reader of this.#readers.keys()) reader.end();
  }

  #publish(update: Update): void {
    const wanted = new Set(this.#readers.values());
    const groups = update.groups.filter(({ namespace }) => wanted.has(undefined) || wanted.has(namespace));
    // This runs in the scheduler's cycle, so the line is walked only when a position is needed.
    const positions = positionsIn(groups.some(({ state }) => state === "queued") ? this.#queue.groups() : []);
    const events = groups.map((group) => ({
      namespace: group.namespace,
      text: `event: group\ndata: ${JSON.stringify(presentGroup(group, positions))}\n\n`,
    }));

    for (const namespace of wanted) {
      const theirs = events.filter((event) => !namespace || event.namespace === namespace);
      if (theirs.length === 0) continue;
      const chunk = Buffer.from(theirs.map(({ text }) => text).join(""));
      for (const [reader, asked] of this.#readers) if (asked === namespace) reader.send(chunk);
    }
  }
}
