import { setTimeout as sleep } from "node:timers/promises";
import type { V1OwnerReference } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { ensure, SetMap } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import { TimeSlice } from "../../runtime/time-slices.ts";
import { ApiError, type KubeClient } from "../client/client.ts";
import { LogThrottle } from "../client/log-throttle.ts";
import { type Lack, type Watch, type Watcher, watch } from "../client/watch.ts";
import { kindIdOf } from "../kinds/kind.ts";
import type { Metadata } from "../objects/wire.ts";
import { isSame } from "./same.ts";

export interface Collection {
  /** Across namespaces. */
  readonly path: string;
  /** A CRD that may not be installed. */
  readonly optional?: boolean;
  /** Berth may lack the right to read it. */
  readonly dispensable?: boolean;
}

/** A kind of object that pods and nodes are read together with. */
export interface Source<Raw extends { metadata: Metadata }, Kept> extends Collection {
  /** Its API version and kind, if it is found through owner references. One that is deleted is kept while its pods remain. */
  readonly ownerKind?: string;
  /** The part that matters. Readers hear of a change only if this changes. */
  keep(object: Raw): Kept;
  /** What `all` finds it under, if not the empty string. */
  shelf?(object: Raw): string;
}

export type AnySource = Source<never, unknown>;

/** A source that is not followed. What it holds is worked out from other objects, and published. */
export function derived<Kept>(name: string): Source<never, Kept> {
  return { path: name, keep: (object) => object };
}

/** By path: the collections that count as empty because they cannot be read. */
export const LACKS = derived<Lack>("lacks");

export interface Lookup {
  /** `namespace` is empty for an object that has none. */
  get<T>(source: Source<never, T>, namespace: string, name: string): T | undefined;
  all<T>(source: Source<never, T>, shelf?: string): T[];
  /** What is kept of the object that a reference names, if its kind is followed. */
  owner(namespace: string, reference: V1OwnerReference): unknown;
  /** The config's `topologyLevels`, which Volcano's tiers stand for. */
  readonly levels?: readonly string[];
}

export const NOTHING_KNOWN: Lookup = { get: () => undefined, all: () => [], owner: () => undefined };

/** Hears of every version of the objects that are found through owner references, before any reader does. */
export interface OwnerWatcher {
  put(kind: string, object: { metadata: Metadata }): void;
  remove(uid: string): void;
  /** An owner was looked for, and is not there or may not be read. */
  unreadable(uid: string): void;
}

export interface Reader {
  /** Something that it looked up has changed. */
  reread(): void;
}

export interface Reading<T> {
  readonly value: T;
  /** False while an owner is being fetched. The reader is called again when it is known. */
  readonly complete: boolean;
  /** Whether anything was looked up. */
  readonly dependent: boolean;
}

interface Entry {
  readonly kept: unknown;
  readonly shelf: string;
  /** The UID of an owner that the watch does not have. It is kept only for its readers. */
  unwatched: string | undefined;
}

/** Pods may be waiting for a CRD that is absent, so it is looked for often: after a second, and a watch's backoff. */
const TIMING = { absentRetryMs: SECOND };

/** Fewer than are read in a slice. */
const READERS_PER_PAUSE = 20;

/** Watches the objects that pods refer to, notes who looked at what, and has them read again when it changes. */
export class Catalog {
  /** For one who reads once, and need not hear of changes. */
  readonly glance: Lookup & { levels?: readonly string[] } = {
    get: <K>(source: AnySource, namespace: string, name: string) =>
      this.#entries.get(topicOf(source, `${namespace}/${name}`))?.kept as K | undefined,
    all: <K>(source: AnySource, shelf = "") =>
      Array.from(this.#shelves.get(shelfOf(source, shelf)), ({ kept }) => kept as K),
    owner: (_namespace, reference) => {
      const source = this.#ownerSources.get(kindIdOf(reference));
      return source && this.#entries.get(topicOf(source, reference.uid))?.kept;
    },
  };
  /** Set it before any owners are followed. */
  owners: OwnerWatcher | undefined;
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #throttle = new LogThrottle();
  /** By topic: a source's path, and then a name, a UID or a shelf. */
  readonly #entries = new Map<string, Entry>();
  readonly #shelves = new SetMap<string, Entry>();
  readonly #readers = new SetMap<string, Reader>();
  readonly #topics = new Map<Reader, ReadonlySet<string>>();
  readonly #fetching = new Map<string, Promise<void>>();
  readonly #ownerSources = new Map<string, AnySource>();
  readonly #outdated = new Set<Reader>();
  #batch: Promise<void> | undefined;
  #heldBack: (() => void)[] | undefined;

  constructor(client: KubeClient, log: Logger, levels?: readonly string[]) {
    this.glance.levels = levels;
    this.#client = client;
    this.#log = log;
  }

  follow(source: AnySource): Watch {
    if (source.ownerKind) this.#ownerSources.set(source.ownerKind, source);
    const topics = new Map<string, string>();
    const put = (object: { metadata: Metadata }): void => {
      const { uid, namespace = "", name } = object.metadata;
      const topic = topicOf(source, source.ownerKind ? uid : `${namespace}/${name}`);
      topics.set(uid, topic);
      if (source.ownerKind) this.owners?.put(source.ownerKind, object);
      this.#set(source, topic, object, undefined);
    };
    const remove = (uid: string): void => {
      const topic = topics.get(uid);
      if (topic === undefined) return;
      topics.delete(uid);
      if (source.ownerKind) this.owners?.remove(uid);
      const entry = this.#entries.get(topic);
      if (entry && source.ownerKind && this.#readers.get(topic).size > 0) entry.unwatched = uid;
      else this.#drop(topic);
    };
    return this.watch(source, { put, remove });
  }

  /** For a collection that its watcher keeps in its own way. */
  watch<T extends { metadata: Metadata }>(
    { path, optional, dispensable }: Collection,
    watcher: Watcher<T>,
  ): Watch {
    const onList = (lack: Lack | undefined): void => this.publish(LACKS, "", path, lack);
    return watch(this.#client, path, watcher, {
      log: this.#log,
      optional,
      dispensable,
      onList,
      timing: TIMING,
    });
  }

  /** Sets or removes one entry of a derived source. */
  publish<T>(
    source: Source<never, T>,
    namespace: string,
    name: string,
    kept: T | undefined,
    shelf = "",
  ): void {
    const topic = topicOf(source, `${namespace}/${name}`);
    if (kept === undefined) this.#drop(topic);
    else this.#store(topic, { kept, shelf: shelfOf(source, shelf), unwatched: undefined });
  }

  /** Has a reader called with the next batch. */
  outdate(reader: Reader): void {
    this.#outdated.add(reader);
    this.#batch ??= Promise.resolve().then(() => this.#rereadAll());
  }

  /** Holds back what is told while a batch is being read, so that the engine never sees half a gang changed. */
  betweenBatches<T>(tell: (news: T) => void): (news: T) => void {
    return (news) => (this.#heldBack ? void this.#heldBack.push(() => tell(news)) : tell(news));
  }

  /** Resolves once the batch that is due, if any, has been read and told. */
  async batchRead(): Promise<void> {
    await this.#batch;
  }

  /** Resolves once no owner is being fetched, and no reader is outdated. */
  async settled(): Promise<void> {
    while (this.#fetching.size > 0 || this.#batch)
      await Promise.all([...this.#fetching.values(), this.#batch]);
  }

  read<T>(reader: Reader, translate: (lookup: Lookup) => T): Reading<T> {
    const topics = new Set<string>();
    let complete = true;
    const entryAt = (topic: string): Entry | undefined => topics.add(topic) && this.#entries.get(topic);
    const value = translate({
      levels: this.glance.levels,
      get: <K>(source: AnySource, namespace: string, name: string) =>
        entryAt(topicOf(source, `${namespace}/${name}`))?.kept as K | undefined,
      all: <K>(source: AnySource, shelf = "") => {
        topics.add(shelfOf(source, shelf));
        return this.glance.all(source, shelf) as K[];
      },
      owner: (namespace, reference) => {
        const source = this.#ownerSources.get(kindIdOf(reference));
        if (!source) return undefined;
        const entry = entryAt(topicOf(source, reference.uid));
        if (!entry) this.#fetch(source, namespace, reference);
        complete &&= entry !== undefined;
        return entry?.kept;
      },
    });
    this.#subscribe(reader, topics);
    return { value, complete, dependent: topics.size > 0 };
  }

  forget(reader: Reader): void {
    this.#subscribe(reader, new Set());
    this.#outdated.delete(reader);
  }

  #subscribe(reader: Reader, topics: ReadonlySet<string>): void {
    for (const topic of topics) this.#readers.add(topic, reader);
    for (const topic of this.#topics.get(reader) ?? []) {
      if (topics.has(topic)) continue;
      this.#readers.delete(topic, reader);
      const unwatched = this.#entries.get(topic)?.unwatched;
      if (unwatched === undefined || this.#readers.get(topic).size > 0) continue;
      this.owners?.remove(unwatched);
      this.#drop(topic);
    }
    if (topics.size > 0) this.#topics.set(reader, topics);
    else this.#topics.delete(reader);
  }

  /** A pod can be seen before its owner, whose marks it must not be judged without. */
  #fetch(source: AnySource, namespace: string, { name, uid }: { name: string; uid: string }): void {
    const topic = topicOf(source, uid);
    const path = source.path.replace(
      /\/[^/]+$/,
      (plural) => `/namespaces/${namespace}${plural}/${encodeURIComponent(name)}`,
    );
    const wanted = (): boolean =>
      !this.#entries.has(topic) && this.#readers.get(topic).size > 0 && !this.#client.closed.aborted;
    void ensure(this.#fetching, topic, async () => {
      const found = await this.#getWhile(wanted, path, source.dispensable ? [403, 404] : [404]);
      this.#fetching.delete(topic);
      if (!wanted()) return;
      const owner = found?.metadata.uid === uid ? found : undefined;
      if (owner && source.ownerKind) this.owners?.put(source.ownerKind, owner);
      else this.owners?.unreadable(uid);
      // Until the watch has delivered it, the watch will not report its deletion.
      this.#set(source, topic, owner, uid);
    });
  }

  /** Nothing if it is not there. An outage does not say so: taken for that, it would let a gang's pods go singly. */
  async #getWhile(
    wanted: () => boolean,
    path: string,
    absent: readonly number[],
  ): Promise<{ metadata: Metadata } | undefined> {
    let failures = 0;
    do {
      try {
        return await this.#client.get(path);
      } catch (error) {
        if (!wanted() || (error instanceof ApiError && absent.includes(error.status))) return undefined;
        const message = `cannot read a pod's owner, and will keep trying: ${(error as Error).message}`;
        if (this.#throttle.allows(message)) this.#log.warn({ path }, message);
      }
      await sleep(backoff(++failures, 100, 10 * SECOND), undefined, { ref: false });
    } while (wanted());
    return undefined;
  }

  #set(
    source: AnySource,
    topic: string,
    object: { metadata: Metadata } | undefined,
    unwatched: string | undefined,
  ): void {
    const kept = object && source.keep(object as never);
    const shelf = shelfOf(source, (object && source.shelf?.(object as never)) ?? "");
    this.#store(topic, { kept, shelf, unwatched });
  }

  #store(topic: string, entry: Entry): void {
    const { kept, shelf, unwatched } = entry;
    const old = this.#entries.get(topic);
    if (old?.shelf === shelf && isSame(old.kept, kept)) {
      old.unwatched = unwatched;
      return;
    }
    this.#drop(topic);
    this.#entries.set(topic, entry);
    this.#shelves.add(shelf, entry);
    this.#announce(topic, shelf);
  }

  #drop(topic: string): void {
    const entry = this.#entries.get(topic);
    if (!entry) return;
    this.#entries.delete(topic);
    this.#shelves.delete(entry.shelf, entry);
    this.#announce(topic, entry.shelf);
  }

  #announce(...topics: string[]): void {
    for (const topic of topics) for (const reader of this.#readers.get(topic)) this.outdate(reader);
  }

  async #rereadAll(): Promise<void> {
    const slice = new TimeSlice();
    const heldBack: (() => void)[] = [];
    // Changes that keep coming must not hold back all news for ever, so only so many pauses are made.
    let pauses = Math.ceil(this.#outdated.size / READERS_PER_PAUSE);
    this.#heldBack = heldBack;
    for (const reader of this.#outdated) {
      this.#outdated.delete(reader);
      try {
        reader.reread();
      } catch (err) {
        if (this.#throttle.allows(String(err)))
          this.#log.error({ err }, "skipped a change that could not be handled");
      }
      if (slice.over && pauses-- > 0) await slice.next();
    }
    this.#batch = this.#heldBack = undefined;
    for (const tell of heldBack) tell();
  }
}

function topicOf({ path }: AnySource, key: string): string {
  return `${path} ${key}`;
}

function shelfOf({ path }: AnySource, shelf: string): string {
  return `${path}#${shelf}`;
}
