import { formatDuration } from "../core/base/duration.ts";
import { type HubClient, HubRefusal } from "../hub/client.ts";
import type { StatusUpdate } from "../hub/dispatch/life.ts";
import { MOST } from "../hub/limits.ts";
import type { Document } from "../hub/records.ts";
import { Cluster, Job, JobList, type JobState, Taken } from "../hub/schemas.ts";

/** One cluster's side of the hub's API. */
export class HubApi {
  readonly #hub: HubClient;
  readonly #root: string;
  readonly #signal: AbortSignal;

  constructor(hub: HubClient, cluster: string, signal: AbortSignal) {
    this.#hub = hub;
    this.#root = `clusters/${cluster}`;
    this.#signal = signal;
  }

  report(state: Document): Promise<Cluster> {
    return this.#hub.call("PUT", `${this.#root}/state`, Cluster, { body: state, signal: this.#signal });
  }

  take(waitMs: number): Promise<Taken> {
    const body = { wait: formatDuration(Math.min(waitMs, MOST.pollMs)) };
    return this.#hub.call("POST", `${this.#root}/take`, Taken, { body, signal: this.#signal });
  }

  /** Returns the job as the hub now has it, or nothing if this cluster has no say in it any more. */
  reportJob(id: string, { state, message, offer }: StatusUpdate): Promise<Job | undefined> {
    const body = { state, message: message?.slice(0, MOST.messageCharacters), offer };
    return this.#hub
      .call("PUT", `${this.#root}/jobs/${id}`, Job, { body, signal: this.#signal })
      .catch((error) => {
        if (error instanceof HubRefusal && [400, 404, 409].includes(error.status)) return undefined;
        throw error;
      });
  }

  async *jobs(state: JobState): AsyncGenerator<Job> {
    const query = new URLSearchParams({ state, limit: `${MOST.page}` });
    for (;;) {
      const { jobs } = await this.#hub.call("GET", `${this.#root}/jobs?${query}`, JobList, {
        signal: this.#signal,
      });
      yield* jobs;
      const last = jobs.at(-1);
      if (!last || jobs.length < MOST.page) return;
      query.set("before", last.id);
    }
  }
}
