import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Call {
  /** `METHOD /path`, without the query. */
  readonly route: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export type Reply = readonly [status: number, body?: unknown, headers?: Record<string, string>];

export interface Job {
  readonly id: string;
  /** In the vendor's own words. A test sets it. */
  status: string;
  /** What was submitted. */
  readonly request: unknown;
}

/** What the fakes of the vendors whose ids are UUIDs have in common. */
export abstract class FakeVendor {
  readonly jobs: Job[] = [];
  readonly calls: string[] = [];
  readonly sessions: Record<string, "open" | "closed"> = {};
  /** An HTTP status for every call about jobs. */
  failWith: number | undefined;
  /** The vendor's words for a job that waits, one that runs, and one that is cancelled. */
  abstract readonly words: { readonly queued: string; readonly running: string; readonly cancelled: string };

  readonly #server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "http://fake");
    const route = `${request.method} ${pathname}`;
    const body = await text(request).catch(() => "");
    this.calls.push(route);
    const [status, json = {}, headers]: Reply =
      this.failWith && route.includes("/jobs")
        ? [this.failWith]
        : this.answer({ route, query, headers: request.headers, body });
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
  });

  async listen(): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** With these, the probe talks to nothing else. */
  abstract get env(): Record<string, string>;

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  submit(request: unknown = {}, id: string = randomUUID()): Job {
    this.jobs.push({ id, status: this.words.queued, request });
    return this.jobs.at(-1)!;
  }

  protected abstract answer(call: Call): Reply;

  /** The job that a route names, and the route with `ID` in place of its id. */
  protected jobIn(route: string): [Job | undefined, string] {
    const job = this.jobs.find(({ id }) => route.includes(id));
    return [job, job ? route.replace(job.id, "ID") : route];
  }

  /** As the real ones do, it stops a running job too. */
  protected cancel(job: Job, accepted: number): Reply {
    if (job.status !== this.words.queued && job.status !== this.words.running) return [409];
    job.status = this.words.cancelled;
    return [accepted];
  }
}
