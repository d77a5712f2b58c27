import type { Logger } from "pino";
import { inSlices } from "../../runtime/time-slices.ts";
import { LogThrottle } from "./log-throttle.ts";

export interface Versioned {
  metadata: { uid: string; resourceVersion: string };
}

export interface Watcher<T> {
  /** Added or changed. Objects of built-in kinds lack `kind` and `apiVersion` when they come from a list. */
  put(object: T): void;
  /** Gone. For an object made again under the same name, this comes before the `put` of the new one. */
  remove(uid: string): void;
  /** After each complete list. */
  synced?(): void;
}

/** Remembers which version of each object a watcher has, and tells it only the differences. */
export class Mirror<T extends Versioned> {
  readonly #versions = new Map<string, string>();
  readonly #throttle = new LogThrottle();
  readonly #watcher: Watcher<T>;
  readonly #log: Logger;
  readonly #stopped: AbortSignal;

  constructor(watcher: Watcher<T>, log: Logger, stopped: AbortSignal) {
    this.#watcher = watcher;
    this.#log = log;
    this.#stopped = stopped;
  }

  put(object: T): void {
    if (this.#has(object)) return;
    const { uid, resourceVersion } = object.metadata;
    this.#versions.set(uid, resourceVersion);
    this.#tell(() => this.#watcher.put(object), uid);
  }

  remove(uid: string): void {
    if (this.#versions.delete(uid)) this.#tell(() => this.#watcher.remove(uid), uid);
  }

  /** Brings the watcher to the contents of a list. If the list breaks off, nothing is removed. */
  async replace(pages: AsyncIterable<T[]> | Iterable<T[]>): Promise<void> {
    const vanished = new Set(this.#versions.keys());
    const changed: T[] = [];
    for await (const page of pages) {
      for (const object of page) {
        vanished.delete(object.metadata.uid);
        if (!this.#has(object)) changed.push(object);
      }
      // Removals go first, so changes are held back only while there may be some.
      if (vanished.size === 0) await inSlices(changed.splice(0), (object) => this.put(object));
    }
    await inSlices(vanished, (uid) => this.remove(uid));
    await inSlices(changed, (object) => this.put(object));
    this.#tell(() => this.#watcher.synced?.());
  }

  #has({ metadata }: T): boolean {
    return this.#versions.get(metadata.uid) === metadata.resourceVersion;
  }

  /** A version that made the watcher throw counts as delivered: sending it again would only throw again. */
  #tell(deliver: () => void, uid?: string): void {
    this.#stopped.throwIfAborted();
    try {
      deliver();
    } catch (err) {
      if (this.#throttle.allows(String(err)))
        this.#log.error({ err, uid }, "skipped a change that could not be handled");
    }
  }
}
