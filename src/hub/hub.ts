import { SetMap } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import { backoff, type Clock, sleep } from "../engine/ports/clock.ts";
import { Deposed } from "../engine/ports/store.ts";
import { Problem } from "../http/problem.ts";
import { Dispatcher, type HubSettings } from "./dispatch/dispatcher.ts";
import { MOST } from "./limits.ts";
import type { HubStore, JobRecord } from "./records.ts";

const CALLS_PER_CYCLE = 64;

/** Names a job, which may have ended and so be only in the store. */
type Subject = { readonly id: string } | { readonly key: string };

interface Call {
  readonly about: Subject | undefined;
  /** Acts, and returns the way to answer. */
  act(dispatcher: Dispatcher, job: JobRecord | undefined): () => void;
  reject(error: unknown): void;
}

/** Puts requests to the dispatcher one at a time, and answers each batch after one commit. */
export class Hub {
  readonly #settings: HubSettings;
  readonly #clock: Clock;
  readonly #calls: Call[] = [];
  readonly #listeners = new SetMap<string, () => void>();
  #running:
    | { readonly dispatcher: Dispatcher; readonly store: HubStore; readonly term: AbortSignal }
    | undefined;
  #wake = (): void => {};

  constructor(settings: HubSettings, clock: Clock) {
    this.#settings = settings;
    this.#clock = clock;
  }

  get ready(): boolean {
    return this.term !== undefined;
  }

  /** While this process has the state. Aborts when it stops leading. */
  get term(): AbortSignal | undefined {
    return this.#running?.term.aborted ? undefined : this.#running?.term;
  }

  /** For a glance, which may see what is not committed yet. */
  get dispatcher(): Dispatcher {
    if (!this.#running) throw unavailable();
    return this.#running.dispatcher;
  }

  get now(): number {
    return this.#clock.now();
  }

  /** Reads the store, past the batches. */
  async read<T>(query: (store: HubStore) => Promise<T>): Promise<T> {
    if (!this.#running) throw unavailable();
    return query(this.#running.store).catch((cause) => Promise.reject(unavailable(cause)));
  }

  /** @param act may throw a `Problem`, but only before it changes anything */
  call<T>(act: (dispatcher: Dispatcher, job: JobRecord | undefined) => T, about?: Subject): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!this.#running) throw unavailable();
      if (this.#calls.length >= MOST.backlog) throw new Problem(503, "the hub has too many requests");
      const attempt: Call["act"] = (dispatcher, job) => {
        try {
          const result = act(dispatcher, job);
          return () => resolve(result);
        } catch (error) {
          if (error instanceof Problem) return () => reject(error);
          throw error;
        }
      };
      this.#calls.push({ about, act: attempt, reject });
      this.#wake();
    });
  }

  /** Tells of each commit that has news for a cluster, and of a failure. Returns the way to stop. */
  listen(cluster: string, listener: () => void): () => void {
    if (this.#listeners.get(cluster).size >= MOST.pollsPerCluster)
      throw new Problem(429, `a cluster may have ${MOST.pollsPerCluster} polls open at once`);
    this.#listeners.add(cluster, listener);
    return () => this.#listeners.delete(cluster, listener);
  }

  /** Until the signal aborts. A failure is handled like a crash. Rejects only with `Deposed`. */
  async run(store: HubStore, onFailure: (error: unknown) => void, signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.#wake());
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        const dispatcher = new Dispatcher(await store.load(), this.#settings, this.#clock.now(), Math.random);
        this.#running = { dispatcher, store, term: signal };
        while (!signal.aborted) {
          await this.#cycle(dispatcher, store);
          failures = 1;
          if (!signal.aborted) await this.#rest(dispatcher.nextDue);
        }
      } catch (error) {
        if (error instanceof Deposed) throw error;
        onFailure(error);
      } finally {
        this.#running = undefined;
        for (const call of this.#calls.splice(0)) call.reject(unavailable());
        this.#tell([...this.#listeners.keys()]);
      }
      await sleep(this.#clock, backoff(failures, SECOND / 4, 5 * SECOND), signal);
    }
  }

  async #cycle(dispatcher: Dispatcher, store: HubStore): Promise<void> {
    const calls = this.#calls.slice(0, CALLS_PER_CYCLE);
    const subjects = calls.flatMap(({ about }) => about ?? []);
    const ids = subjects.flatMap((it) => ("id" in it && !dispatcher.jobs.has(it.id) ? it.id : []));
    const keys = subjects.flatMap((it) => ("key" in it ? it.key : []));
    const found = ids.length + keys.length > 0 ? await store.find(ids, keys) : [];

    dispatcher.begin(this.#clock.now());
    const answers = calls.map(({ act, about }) => act(dispatcher, about && latest(dispatcher, found, about)));
    const changes = dispatcher.end();
    if (!changes.empty) await store.commit(changes);
    // A cluster acts on a refusal too, so a leader that has been paused must not answer from what it remembers.
    else if (calls.length > 0) await store.confirm();

    this.#calls.splice(0, calls.length);
    for (const answer of answers) answer();
    this.#tell(changes.called);
  }

  async #rest(until: number): Promise<void> {
    if (this.#calls.length === 0 && until > this.#clock.now()) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        cancel = this.#clock.at(until, resolve);
      });
      cancel?.();
    }
    // Requests that have already arrived join the batch.
    await this.#clock.breathe();
  }

  #tell(clusters: Iterable<string>): void {
    for (const cluster of clusters) for (const listener of this.#listeners.get(cluster)) listener();
  }
}

/** An earlier call of the same batch may have made the job, or changed it. */
function latest({ jobs, changes }: Dispatcher, found: readonly JobRecord[], about: Subject) {
  const id =
    "id" in about ? about.id : [...found, ...changes.jobs.values()].find(({ key }) => key === about.key)?.id;
  if (id === undefined) return undefined;
  return changes.jobs.get(id) ?? jobs.get(id)?.record ?? found.find((job) => job.id === id);
}

function unavailable(cause?: unknown): Problem {
  return new Problem(503, "the hub is starting, or has lost its database; try again", { cause });
}
