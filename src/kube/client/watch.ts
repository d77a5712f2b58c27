import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { TimeSlice } from "../../runtime/time-slices.ts";
import { ApiError, type KubeClient } from "./client.ts";
import { jsonLines } from "./json-lines.ts";
import { LogThrottle } from "./log-throttle.ts";
import { Mirror, type Versioned, type Watcher } from "./mirror.ts";
import { pagesOf, withQuery } from "./pages.ts";

export type { Watcher };

export interface Watch {
  /** Resolves when the first complete list has been delivered. It never rejects, even after `stop`. */
  readonly ready: Promise<void>;
  /** Its stream has been cut, and it has no new one yet. */
  isCut(): boolean;
  /** Lists again at once. Resolves when that list has been delivered, or the watch is stopped. */
  relist(): Promise<void>;
  stop(): void;
}

export interface WatchOptions {
  log: Logger;
  /** The resource is a CRD that may not be installed: a 404 counts as an empty list. */
  optional?: boolean;
  /** Berth can do without it: until it has been listed, a lasting 403 is warned of once, and counts as an empty list. */
  dispensable?: boolean;
  /** Told after each list, and of why it was empty if that is for one of those two reasons. */
  onList?(lack: Lack | undefined): void;
  timing?: Partial<typeof TIMING>;
}

export type Lack = "absent" | "forbidden";

const TIMING = {
  /** A stream that is quiet for this long is taken for dead. */
  silenceMs: MINUTE,
  firstRetryMs: 100,
  longestRetryMs: 10 * SECOND,
  /** How often to look for an optional resource that is absent. */
  absentRetryMs: 30 * SECOND,
  /** An API server that has just started refuses everybody until it has read the roles, so a 403 must last this long. */
  refusalMs: 3 * SECOND,
};

/** A stream that ends sooner does not reset the backoff, or a server that hangs up at once would spin us. */
const STEADY_MS = SECOND;

type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: T }
  | { type: "ERROR"; object: { code: number } };

/** Keeps `watcher` in step with the collection at `path`, through any outage, until it or the client is stopped. */
export function watch<T extends Versioned>(
  client: KubeClient,
  path: string,
  watcher: Watcher<T>,
  options: WatchOptions,
): Watch {
  const stopping = new AbortController();
  const stopped = AbortSignal.any([stopping.signal, client.closed]);
  const loop = new WatchLoop(client, path, watcher, options, stopped);
  const ready = new Promise<void>((resolve) => void loop.run(resolve));
  return { ready, isCut: () => loop.cut, relist: () => loop.relist(), stop: () => stopping.abort() };
}

class WatchLoop<T extends Versioned> {
  cut = false;
  readonly #client: KubeClient;
  readonly #path: string;
  readonly #optional: boolean;
  readonly #onList: WatchOptions["onList"];
  readonly #timing: typeof TIMING;
  readonly #log: Logger;
  readonly #stopped: AbortSignal;
  readonly #mirror: Mirror<T>;
  readonly #throttle = new LogThrottle();
  /** Where the stream resumes. Without one, the next step is a list. */
  #resourceVersion: string | undefined;
  #dispensable: boolean;
  /** Those who wait for a list that has yet to begin. */
  readonly #awaitingList: (() => void)[] = [];
  /** Breaks off the stream or the pause that is under way. */
  #interruption = new AbortController();
  #retries = 0;
  #warned = false;
  #forbidden = false;
  /** Since when it has been refused with 403, and has had no stream. */
  #refusedSince: number | undefined;

  constructor(
    client: KubeClient,
    path: string,
    watcher: Watcher<T>,
    options: WatchOptions,
    stopped: AbortSignal,
  ) {
    this.#client = client;
    this.#path = path;
    this.#optional = options.optional ?? false;
    this.#dispensable = options.dispensable ?? false;
    this.#onList = options.onList;
    this.#timing = { ...TIMING, ...options.timing };
    this.#log = options.log.child({ watch: path });
    this.#stopped = stopped;
    this.#mirror = new Mirror(watcher, this.#log, stopped);
  }

  async run(onListed: () => void): Promise<void> {
    this.#stopped.addEventListener("abort", () => this.#interruption.abort(), { once: true });
    while (!this.#stopped.aborted) {
      const awaiting = this.#awaitingList.length;
      if (awaiting > 0) this.#resourceVersion = undefined;
      this.#interruption = new AbortController();
      try {
        this.#resourceVersion ??= await this.#list();
        onListed();
        for (const resolve of this.#awaitingList.splice(0, awaiting)) resolve();
        if (this.#resourceVersion === undefined) await this.#pause(this.#timing.absentRetryMs);
        else await this.#follow(this.#resourceVersion);
      } catch (error) {
        const unreached = !(error instanceof ApiError || this.#interruption.signal.aborted);
        this.cut ||= unreached && this.#resourceVersion !== undefined;
        if (cannotResume(error)) this.#resourceVersion = undefined;
        if (!this.#interruption.signal.aborted) this.#report(error);
      }
      await this.#backOff();
    }
    for (const resolve of this.#awaitingList) resolve();
  }

  async relist(): Promise<void> {
    if (this.#stopped.aborted) return;
    this.#retries = 0;
    this.#interruption.abort();
    await new Promise<void>((resolve) => this.#awaitingList.push(resolve));
  }

  /** Gives the list's resourceVersion, or nothing if the resource is optional and absent. */
  async #list(): Promise<string | undefined> {
    try {
      let version: string | undefined;
      const pages = pagesOf<T>(this.#client, this.#path, this.#stopped);
      const items = async function* (): AsyncGenerator<T[]> {
        for await (const page of pages) {
          version ??= page.metadata.resourceVersion;
          yield page.items ?? [];
        }
      };
      await this.#mirror.replace(items());
      this.#dispensable = false;
      this.cut = false;
      this.#onList?.(undefined);
      return version;
    } catch (error) {
      if (this.#refusalOf(error) === "lasting" && this.#dispensable) this.#doWithout(error);
      else if (!this.#isAbsent(error)) throw error;
      await this.#mirror.replace([]);
      this.cut = false;
      this.#onList?.(this.#isAbsent(error) ? "absent" : "forbidden");
      return undefined;
    }
  }

  async #follow(resourceVersion: string): Promise<void> {
    const { silenceMs } = this.#timing;
    // Bookmarks are not promised. With the server ending each stream in time, silence is always a fault.
    const timeoutSeconds = `${Math.ceil((0.75 * silenceMs) / SECOND)}`;
    const url = withQuery(this.#path, {
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion,
      timeoutSeconds,
    });
    const stream = await this.#client.stream(url, silenceMs, this.#interruption.signal);
    if (this.#warned) this.#log.info("watching again");
    this.#warned = false;
    this.#refusedSince = undefined;
    this.cut = false;

    const openedAt = performance.now();
    try {
      // A burst comes in chunks that are all at hand, so awaiting them lets no other work run.
      const slice = new TimeSlice();
      for await (const event of jsonLines<WatchEvent<T>>(stream)) {
        this.#apply(event);
        if (slice.over) await slice.next();
      }
    } finally {
      if (performance.now() - openedAt >= STEADY_MS) this.#retries = 0;
    }
  }

  #apply({ type, object }: WatchEvent<T>): void {
    if (type === "ERROR") throw new ApiError(object.code, JSON.stringify(object));
    if (type === "DELETED") this.#mirror.remove(object.metadata.uid);
    else if (type !== "BOOKMARK") this.#mirror.put(object);
    this.#resourceVersion = object.metadata.resourceVersion;
  }

  #refusalOf(error: unknown): "brief" | "lasting" | undefined {
    const refused = error instanceof ApiError && error.status === 403;
    this.#refusedSince = refused ? (this.#refusedSince ?? performance.now()) : undefined;
    if (this.#refusedSince === undefined) return undefined;
    return performance.now() - this.#refusedSince < this.#timing.refusalMs ? "brief" : "lasting";
  }

  #report(error: unknown): void {
    if (this.#refusalOf(error) === "brief") return;
    if (this.#isAbsent(error) || (error instanceof ApiError && error.status === 410)) {
      this.#log.debug(`listing again: ${this.#describe(error)}`);
      return;
    }
    const message = `cannot watch ${this.#path}, and will keep trying: ${this.#describe(error)}`;
    if (!this.#throttle.allows(message)) return;
    this.#log.warn(message);
    this.#warned = true;
  }

  /** A site may withhold a right for good, so this is not said again. */
  #doWithout(refusal: unknown): void {
    if (this.#forbidden) return;
    this.#forbidden = true;
    this.#warned = true;
    this.#log.warn(
      `Berth has no right to read ${this.#path}. Until it is given get, list and watch there, it goes by what ` +
        `pods and their marks say without those objects: ${causeOf(refusal)}`,
    );
  }

  #describe(error: unknown): string {
    const silent = (error as NodeJS.ErrnoException).code === "UND_ERR_BODY_TIMEOUT";
    return silent ? `silent for ${formatDuration(this.#timing.silenceMs)}` : causeOf(error);
  }

  #isAbsent(error: unknown): boolean {
    return this.#optional && error instanceof ApiError && error.status === 404;
  }

  #backOff(): Promise<void> {
    const { firstRetryMs, longestRetryMs } = this.#timing;
    const ceilingMs = Math.min(firstRetryMs * 2 ** this.#retries++, longestRetryMs);
    return this.#pause(ceilingMs * (0.5 + Math.random() / 2));
  }

  /** Cut short by a stop or a call for a list, which the loop then sees. */
  #pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#interruption.signal }).catch(() => {});
  }
}

/**
 * 404: the resource is gone. 410: our version is too old. 504: it is too new, as after a restore of etcd.
 * After a 500 or a garbled line, resuming could meet the same event for ever.
 */
function cannotResume(error: unknown): boolean {
  return error instanceof ApiError
    ? [404, 410, 500, 504].includes(error.status)
    : error instanceof SyntaxError;
}
