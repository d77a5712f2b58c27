import { z } from "zod";
import { SECOND } from "../../core/base/duration.ts";
import { TAG_KEY } from "../layout.ts";
import type { TaskState } from "../report.ts";
import { findAccount } from "./ibm-account.ts";
import { keyOf, type Login, RestApi } from "./rest-api.ts";
import { TtlCache } from "./ttl-cache.ts";
import { type Context, type Hours, problemOf, type TaskStatus, type Vendor } from "./vendor.ts";

const API_VERSION = "2026-04-15";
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

const Status = keyOf(STATES);
const Job = z.union([
  z.object({ backend: z.string().nullish(), status: Status }),
  z
    .object({ backend: z.string().nullish(), state: z.object({ status: Status }) })
    .transform(({ backend, state }) => ({ backend, status: state.status })),
]);
const Jobs = z.object({ jobs: z.array(z.object({ id: z.string() })).nullish() });
const Backend = z.object({
  state: z.boolean().nullish(),
  status: z.string().nullish(),
  length_queue: z.int().nullish(),
});
type Backend = z.infer<typeof Backend>;

/** IBM never says when a pause will end. */
const PAUSED: Hours = { open: false, after: () => undefined };

/** IBM Quantum, which gives no position: only a job's status, and the length of its backend's queue. */
export class Ibm implements Vendor {
  readonly looksPerSecond = 2;
  readonly #context: Context;
  readonly #api: RestApi;
  readonly #backends: TtlCache<Backend | undefined>;
  readonly #guesses = new Map<string, { length: number; depth: number }>();

  constructor(context: Context) {
    this.#context = context;
    this.#api = new RestApi(context, "IBM Quantum", () => this.#logIn());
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
    const name = job.backend;
    const backend = name && (await this.#backends.get(name, STATUS_MAX_AGE_MS, () => this.#backend(name)));
    if (!backend) return seen;
    const open = takesJobs(backend);
    if (open === false) return { ...seen, hours: PAUSED };
    if (backend.length_queue == null) return seen;
    // The order is by fair share, so a job is certainly next only if it is alone.
    if (open && backend.length_queue === 1) return { ...seen, position: 1, depth: 1 };
    return { ...seen, depth: this.#guess(id, backend.length_queue) };
  }

  async cancel(id: string): Promise<void> {
    await this.#api.call("POST", `/jobs/${encodeURIComponent(id)}/cancel`);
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

  async #logIn(): Promise<Login> {
    const { apiKey, crn, apiUrl, iamUrl } = await findAccount(this.#context.variables);
    const form = { grant_type: "urn:ibm:params:oauth:grant-type:apikey", apikey: apiKey };
    const { token, renewAt } = await this.#api.token(
      "IBM Cloud's token service",
      `${iamUrl}/identity/token`,
      form,
    );
    const headers = { authorization: `Bearer ${token}`, "service-crn": crn, "ibm-api-version": API_VERSION };
    return { url: apiUrl, headers, renewAt };
  }
}

/** Unknown if the backend gives neither field. */
function takesJobs({ state, status }: Backend): boolean | undefined {
  if (state === false) return false;
  return status ? /^(active|online)$/i.test(status) : (state ?? undefined);
}
