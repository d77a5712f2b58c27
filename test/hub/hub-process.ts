import type { Credential, Job, JobDetail } from "../../src/hub/schemas.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Command, type Exit } from "../support/command.ts";
import { waitFor } from "../support/wait-for.ts";

export const ADMIN = "an-admin-secret-for-tests";

export interface Reply<T> {
  readonly status: number;
  readonly body: T & { readonly detail?: string };
}

/** `berth hub` in a process of its own, which keeps its address and its database across restarts. */
export class HubProcess {
  readonly url: string;
  /** The present run. */
  process: Command;
  readonly #args: readonly string[];

  /** Resolves once it is ready. The caller must `kill` it. */
  static async start(...flags: string[]): Promise<HubProcess> {
    const hub = new HubProcess(`127.0.0.1:${await freePort()}`, flags);
    await hub.ready().catch((error) => hub.kill().then(() => Promise.reject(error)));
    return hub;
  }

  private constructor(address: string, flags: readonly string[]) {
    this.url = `http://${address}`;
    this.#args = ["hub", `--listen=${address}`, ...flags];
    this.process = new Command(this.#args, { BERTH_HUB_SECRET: ADMIN });
  }

  async ready(): Promise<void> {
    const settled = async () => !this.process.running || (await fetch(`${this.url}/readyz`)).ok;
    await waitFor("the hub to be ready", settled, { timeoutMs: 60_000 });
    if (!this.process.running) throw new Error(`berth hub has ended:\n${this.process.output}`);
  }

  kill(signal?: NodeJS.Signals): Promise<Exit> {
    return this.process.kill(signal);
  }

  async restart(): Promise<void> {
    await this.kill();
    this.process = new Command(this.#args, { BERTH_HUB_SECRET: ADMIN });
    await this.ready();
  }

  /** @param route such as `GET jobs`, under `/v1` */
  async call<T = object>(token: string, route: string, body?: unknown, headers?: object): Promise<Reply<T>> {
    const [method, path] = route.split(" ");
    const json = body !== undefined && { "content-type": "application/json" };
    const response = await fetch(`${this.url}/v1/${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, ...json, ...headers },
      body: JSON.stringify(body),
    });
    return { status: response.status, body: JSON.parse((await response.text()) || "{}") };
  }

  /** Like `call`, but throws on a refusal. */
  async must<T = object>(token: string, route: string, body?: unknown, headers?: object): Promise<T> {
    const reply = await this.call<T>(token, route, body, headers);
    if (reply.status >= 300) throw new Error(`${route}: ${reply.status} ${reply.body.detail}`);
    return reply.body;
  }

  /** Returns its secret. */
  async addCluster(name: string, state?: object): Promise<string> {
    const { secret } = await this.must<Credential>(ADMIN, "POST clusters", { name });
    if (state) await this.must(secret, `PUT clusters/${name}/state`, state);
    return secret;
  }

  async addToken(name: string, ...namespaces: string[]): Promise<string> {
    return (await this.must<Credential>(ADMIN, "POST tokens", { name, namespaces })).secret;
  }

  submit(job: object, token = ADMIN): Promise<Job> {
    return this.must(token, "POST jobs", job);
  }

  /** Waits until the job has these values. */
  job({ id }: { id: string }, wanted: Partial<Job> = {}): Promise<JobDetail> {
    return waitFor(
      `a job to be ${JSON.stringify(wanted)}`,
      () => this.must<JobDetail>(ADMIN, `GET jobs/${id}`),
      {
        until: (job) => Object.entries(wanted).every(([key, value]) => job[key as keyof Job] === value),
        timeoutMs: 60_000,
      },
    );
  }

  /** Runs a command such as `jobs` against this hub. */
  ask(...args: string[]): Promise<Exit> {
    return new Command(args, { BERTH_HUB: this.url, BERTH_HUB_SECRET: ADMIN }).exited;
  }
}
