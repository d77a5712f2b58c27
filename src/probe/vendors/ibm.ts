import { z } from "zod";
import { SECOND } from "../../core/base/duration.ts";
import { TAG_KEY } from "../layout.ts";
import type { TaskState } from "../report.ts";
import { IbmApi } from "./ibm-api.ts";
import { TtlCache } from "./ttl-cache.ts";
import { type Context, type Hours, problemOf, type TaskStatus, type Vendor } from "./vendor.ts";

const PAGE = 200;
const MOST_PAGES = 25;
/** Only the looks of one round share an answer, since an older one may not count a new job yet. */
const STATUS_MAX_AGE_MS = SECOND;

const STATES = {
  Queued: "queued",
  Running: "running",
  Completed: "completed",
  Failed: "failed",
  Cancelled: "cancelled",
  "Cancelled - Ran too long": "failed",
} as const satisfies Record<string, TaskState>;

const Job = z.object({ backend: z.string(), status: z.enum(Object.keys(STATES) as (keyof typeof STATES)[]) });
const Jobs = z.object({ jobs: z.array(z.object({ id: z.string() })).nullish() });
const Backend = z.object({ state: z.boolean(), status: z.string(), length_queue: z.int() });
type Backend = z.infer<typeof Backend>;

/** IBM never says when a pause will end. */
const PAUSED: Hours = { open: false, after: () => undefined };

/** IBM Quantum, which gives no position: only a job's status, and the length of its backend's queue. */
export class Ibm implements Vendor {
  readonly looksPerSecond = 2;
  readonly #context: Context;
  readonly #api: IbmApi;
  readonly #backends: TtlCache<Backend | undefined>;
  readonly #guesses = new Map<string, { length: number; depth: number }>();

  constructor(context: Context) {
    this.#context = context;
    this.#api = new IbmApi(context);
    this.#backends = new TtlCache(context.clock);
  }

  async look(id: string): Promise<TaskStatus> {
    const path = `/jobs/${encodeURIComponent(id)}`;
    const job = await this.#api.get(`${path}?exclude_params=true`, Job);
    const seen = { state: STATES[job.status], resultUri: await this.#api.url(`${path}/results`) };
    if (seen.state !== "queued") {
      this.#guesses.delete(id);
      return seen;
    }
    const backend = await this.#backends.get(job.backend, STATUS_MAX_AGE_MS, () =>
      this.#backend(job.backend),
    );
    if (!backend) return seen;
    if (!backend.state || backend.status !== "active") return { ...seen, hours: PAUSED };
    // The order is by fair share, so a job is certainly next only if it is alone.
    if (backend.length_queue === 1) return { ...seen, position: 1, depth: 1 };
    return { ...seen, depth: this.#guess(id, backend.length_queue) };
  }

  async search(): Promise<string[]> {
    const tags = `${TAG_KEY}:${this.#context.podUid}`;
    const ids: string[] = [];
    for (let page = 0; page < MOST_PAGES && ids.length === page * PAGE; page++) {
      const query = { tags, sort: "ASC", exclude_params: "true", limit: `${PAGE}`, offset: `${ids.length}` };
      const { jobs } = await this.#api.get(`/jobs?${new URLSearchParams(query)}`, Jobs);
      ids.push(...(jobs ?? []).map(({ id }) => id));
    }
    return ids;
  }

  /** As if the job had joined at the back, and moved up whenever the queue got shorter. Never at the front. */
  #guess(id: string, length: number): number {
    const last = this.#guesses.get(id) ?? { length, depth: length };
    const depth = Math.max(this.#context.front + 1, last.depth - Math.max(0, last.length - length));
    this.#guesses.set(id, { length, depth });
    return depth;
  }

  #backend(name: string): Promise<Backend | undefined> {
    return this.#api.get(`/backends/${encodeURIComponent(name)}/status`, Backend).catch((error) => {
      this.#context.log.warn(`the queue's length is unknown: ${problemOf(error).message}`);
      return undefined;
    });
  }
}
