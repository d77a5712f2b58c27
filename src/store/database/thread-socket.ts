import { Duplex } from "node:stream";
import type { Worker } from "node:worker_threads";
import { inSlices } from "../../runtime/time-slices.ts";
import { handOver } from "./thread-messages.ts";

/** pg parses all that it is given at once. */
const PIECE_BYTES = 2 ** 15;

/** What pg takes for a socket to a server, and leads to the embedded database's thread. */
export class ThreadSocket extends Duplex {
  readonly #thread: Worker;
  #delivered = Promise.resolve();
  #unanswered = 0;

  constructor(thread: Worker) {
    super();
    this.#thread = thread;
    thread.on("message", this.#receive).unref();
  }

  connect(): void {
    process.nextTick(() => this.emit("connect"));
  }

  setNoDelay(): void {}

  /** The thread keeps the process alive just while it owes an answer, whatever pg asks for. */
  ref(): void {}

  unref(): void {}

  override _read(): void {}

  /** pg writes only whole messages, and all those of one query together. */
  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    if (this.#unanswered++ === 0) this.#thread.ref();
    handOver(
      this.#thread,
      writes.map(({ chunk }) => chunk),
    );
    done();
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#thread.off("message", this.#receive);
    done(error);
  }

  readonly #receive = ([reply]: [Uint8Array]): void => {
    if (--this.#unanswered === 0) this.#thread.unref();
    this.#delivered = this.#delivered.then(() => inSlices(piecesOf(reply), (piece) => this.push(piece)));
  };
}

function* piecesOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let from = 0; from < bytes.length; from += PIECE_BYTES) yield bytes.subarray(from, from + PIECE_BYTES);
}
