import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { GPU } from "../../test/support/manifests.ts";
import type { Fleet } from "./fleet.ts";
import type { Workload } from "./workload.ts";

const HELD = { count: 2, gpus: 2 };
const MOST_HOLDS = 6;
/** Longer than a take-over, so that most holds outlive the leader that granted them. */
const KEEP_MS = 20_000;

interface Reply {
  /** Zero if there was none. */
  readonly status: number;
  readonly body?: { id: string; holds: { id: string }[] };
}

/** Uses the API through one replica after another, and remembers all that it has been told. */
export class Customer {
  readonly violations = new Set<string>();
  /** Each group that the event stream has shown, as its name and when it was made. */
  readonly groups = new Set<string>();
  readonly holds = { granted: 0, confirmed: 0, claimed: 0, released: 0 };
  /** When each was granted, by id. */
  readonly #kept = new Map<string, number>();
  readonly #released = new Set<string>();
  readonly #fleet: Fleet;
  readonly #workload: Workload;
  readonly #token: string;

  constructor(fleet: Fleet, workload: Workload, token: string) {
    this.#fleet = fleet;
    this.#workload = workload;
    this.#token = token;
  }

  async listen(signal: AbortSignal): Promise<void> {
    const follow = async (): Promise<void> => {
      const parser = createParser({
        onEvent: ({ event, data }) => {
          const { name, createdAt } = JSON.parse(data);
          if (event === "group") this.groups.add(`${name} ${createdAt}`);
        },
      });
      const { ok, body } = await this.#fetch("/v1/events", { signal });
      for await (const text of body!.pipeThrough(new TextDecoderStream())) parser.feed(text);
      if (!ok) await sleep(250);
    };
    while (!signal.aborted) await follow().catch(() => sleep(250));
  }

  /** Takes holds, checks that they last, and then has a gang claim them or releases them, by turns. */
  async hold(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      if (this.#kept.size < MOST_HOLDS) await this.#take();
      if (await this.#confirm()) await this.#spendOne(Date.now() - KEEP_MS);
      await sleep(500);
    }
    if (!(await this.#confirm())) this.violations.add("the holds could not be read after the last take-over");
    while (this.#kept.size > 0) await this.#spendOne(Infinity);
  }

  /** Releases those whose grant or release went unanswered, or whose gang started elsewhere. Returns how many. */
  async releaseRest(): Promise<number> {
    const { holds } = (await this.#ask("GET", "/v1/holds")).body!;
    for (const { id } of holds) await this.#ask("DELETE", `/v1/holds/${id}`);
    return holds.length;
  }

  async #take(): Promise<void> {
    const shapes = [{ name: "held", roles: [{ count: HELD.count, requests: { [GPU]: HELD.gpus } }] }];
    const terms = { namespace: "default", shapes, ttl: "1h", timeLimit: "20m" };
    const { status, body } = await this.#ask("POST", "/v1/holds", terms);
    if (status !== 201) return;
    this.#kept.set(body!.id, Date.now());
    this.holds.granted++;
  }

  async #confirm(): Promise<boolean> {
    const { status, body } = await this.#ask("GET", "/v1/holds");
    if (status !== 200) return false;
    const live = new Set(body!.holds.map(({ id }) => id));
    for (const id of this.#kept.keys()) if (!live.has(id)) this.violations.add(`lost hold: ${id}`);
    for (const id of live) if (this.#released.has(id)) this.violations.add(`released hold is back: ${id}`);
    this.holds.confirmed += this.#kept.size;
    return true;
  }

  async #spendOne(grantedBefore: number): Promise<void> {
    const [id] = [...this.#kept].find(([, at]) => at < grantedBefore) ?? [];
    if (!id) return;
    this.#kept.delete(id);
    if (this.holds.claimed <= this.holds.released) {
      this.holds.claimed++;
      await this.#workload.submit(HELD.count, { gpus: HELD.gpus, annotations: { "berth.dev/hold": id } });
    } else if ((await this.#ask("DELETE", `/v1/holds/${id}`)).status === 204) {
      this.holds.released++;
      this.#released.add(id);
    }
  }

  async #ask(method: string, path: string, body?: object): Promise<Reply> {
    const init = { method, body: body && JSON.stringify(body), signal: AbortSignal.timeout(15_000) };
    try {
      const response = await this.#fetch(path, init);
      const text = await response.text();
      if (![200, 201, 204, 409, 503].includes(response.status))
        this.violations.add(`${method} ${path} answered ${response.status}: ${text}`);
      return { status: response.status, body: text ? JSON.parse(text) : undefined };
    } catch {
      return { status: 0 };
    }
  }

  #fetch(path: string, init: RequestInit): Promise<Response> {
    const type = init.body ? { "content-type": "application/json" } : undefined;
    return fetch(this.#fleet.next().url + path, {
      ...init,
      headers: { authorization: `Bearer ${this.#token}`, ...type },
    });
  }
}
