import type { Writable } from "node:stream";
import { groupBy } from "../core/base/collections.ts";
import { type GroupView, isInLine, type Listing, type Update } from "../engine/ports/view.ts";
import { JSON_RUN } from "../runtime/json.ts";
import { runsOf, SlicedQueue } from "../runtime/time-slices.ts";
import type { HoldChange } from "./capacity-schemas.ts";
import { presentGroup } from "./present.ts";
import { presentHold } from "./present-capacity.ts";
import type { Sources } from "./sources.ts";

/** Room for a cycle that changes every group of a very long line. */
const LONGEST_BACKLOG_BYTES = 32 * 2 ** 20;

/** It says nothing more, since not every reader may list maintenances. */
const ORDERS_EVENT = "event: orders\ndata: {}\n\n";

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

interface Interest {
  /** Without one, all. */
  readonly namespace: string | undefined;
  /** Whether it may hear of holds. This can change while it reads. */
  readonly holds: boolean;
}

type Origins = Pick<Sources, "queue" | "capacity" | "scaleUps">;

/** Turns each update into server-sent events once, however many read them. */
export class Broadcast {
  readonly #origins: Origins;
  readonly #subscriptions: readonly (() => void)[];
  readonly #readers = new Map<Reader, Interest>();
  /** After a fault the readers have missed a change, and must list again. */
  readonly #outgoing = new SlicedQueue(() => this.#endReaders());
  #updates = 0;
  #line: Pick<Listing, "positions"> & { readonly asOf: number } = { asOf: 0, positions: new Map() };

  constructor(origins: Origins) {
    this.#origins = origins;
    this.#subscriptions = [
      origins.queue.subscribe(({ groups, holds, ordersChanged }) => {
        this.#publishGroups(groups);
        void this.#publishHolds(holds);
        if (ordersChanged) for (const reader of this.#readers.keys()) reader.send(ORDERS_EVENT);
      }),
      origins.scaleUps.subscribe((groups) => this.#publishGroups(groups)),
    ];
  }

  add(stream: Writable, interest: Interest): Reader {
    const reader = new Reader(stream);
    this.#readers.set(reader, interest);
    stream.once("close", () => this.#readers.delete(reader));
    return reader;
  }

  close(): void {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    this.#endReaders();
  }

  #endReaders(): void {
    for (const reader of this.#readers.keys()) reader.end();
  }

  #publishGroups(changed: readonly GroupView[]): void {
    // One that comes later has listed something newer.
    const readers = [...this.#readers];
    const wanted = new Set(readers.map(([, { namespace }]) => namespace));
    const groups = changed.filter(({ namespace }) => wanted.has(undefined) || wanted.has(namespace));
    if (groups.length === 0) return;
    this.#outgoing.add(this.#sendGroups(groups, readers, ++this.#updates));
  }

  *#sendGroups(groups: readonly GroupView[], readers: [Reader, Interest][], update: number): Generator<void> {
    const { queue, scaleUps } = this.#origins;
    // Updates that have piled up share one walk of the line.
    if (this.#line.asOf < update && groups.some(isInLine))
      this.#line = { asOf: this.#updates, positions: (yield* queue.list(() => false)).positions };
    const [inLine, outOfLine] = [
      { positions: this.#line.positions, scaleUps },
      { positions: new Map(), scaleUps },
    ];
    for (const run of runsOf(groups, JSON_RUN))
      yield send(
        "group",
        run.map((group) => presentGroup(group, isInLine(group) ? inLine : outOfLine)),
        readers,
      );
  }

  async #publishHolds(changed: Update["holds"]): Promise<void> {
    const readers = [...this.#readers].filter(([, { holds }]) => holds);
    if (changed.length === 0 || readers.length === 0) return;
    try {
      const live = new Map((await this.#origins.capacity.holds()).map((hold) => [hold.id, hold]));
      const changes = changed.map(({ id, namespace }): HoldChange => {
        const hold = live.get(id);
        return { id, namespace, hold: hold ? presentHold(hold) : null };
      });
      send("hold", changes, readers);
    } catch {
      // Berth is reading its state anew. They have missed a change, and must list again.
      for (const [reader] of readers) reader.end();
    }
  }
}

function send(name: string, all: readonly { namespace: string }[], to: Iterable<[Reader, Interest]>): void {
  const events = all.map((data) => ({ data, text: `event: ${name}\ndata: ${JSON.stringify(data)}\n\n` }));
  for (const [namespace, readers] of groupBy(to, ([, interest]) => interest.namespace)) {
    const theirs = events.filter(({ data }) => !namespace || data.namespace === namespace);
    if (theirs.length === 0) continue;
    const chunk = Buffer.from(theirs.map(({ text }) => text).join(""));
    for (const [reader] of readers) reader.send(chunk);
  }
}
