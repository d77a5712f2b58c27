import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Group, GroupDetail } from "../../src/api/schemas.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { type Build, Command, type Exit } from "./command.ts";
import { waitFor } from "./wait-for.ts";

export interface BerthOptions {
  /** The contents of its `--config` file. */
  config?: object;
  /** Without one, it has an embedded database of its own. */
  databaseUrl?: string;
  auth?: "none" | "kubernetes";
  shadow?: boolean;
  flags?: string[];
  build?: Build;
}

/** `berth serve` in a process of its own, which keeps its address and its database across restarts. */
export class Berth {
  readonly url: string;
  /** The present run. */
  process: Command;
  readonly #args: readonly string[];
  readonly #folder: string;
  readonly #build: Build | undefined;

  /** Resolves once it is scheduling. The caller must `stop` it. */
  static async start(cluster: { kubeconfig: string }, options?: BerthOptions): Promise<Berth> {
    const berth = await Berth.launch(cluster, options);
    await berth.ready().catch((error) => berth.stop().then(() => Promise.reject(error)));
    return berth;
  }

  /** Like `start`, but does not wait. */
  static async launch(
    { kubeconfig }: { kubeconfig: string },
    { config = {}, databaseUrl, auth = "none", shadow, flags = [], build }: BerthOptions = {},
  ): Promise<Berth> {
    const folder = await mkdtemp(join(tmpdir(), "berth-serve-"));
    const address = `127.0.0.1:${await freePort()}`;
    await writeFile(join(folder, "config.yaml"), stringify(config));
    return new Berth(
      `http://${address}`,
      folder,
      [
        "serve",
        `--kubeconfig=${kubeconfig}`,
        `--config=${join(folder, "config.yaml")}`,
        `--listen=${address}`,
        `--auth=${auth}`,
        databaseUrl ? `--database-url=${databaseUrl}` : `--data-dir=${join(folder, "data")}`,
        ...(shadow ? ["--shadow"] : []),
        ...flags,
      ],
      build,
    );
  }

  private constructor(url: string, folder: string, args: readonly string[], build?: Build) {
    this.url = url;
    this.#folder = folder;
    this.#args = args;
    this.process = new Command(args, {}, [], build);
    this.#build = build;
  }

  async ready(): Promise<void> {
    const settled = async () => !this.process.running || (await this.status("/readyz")) === 200;
    await waitFor("berth to be ready", settled, { timeoutMs: 60_000 }).catch((error) => {
      throw new Error(`${error.message}\n${this.process.output}`);
    });
    if (!this.process.running) throw new Error(`berth serve has ended:\n${this.process.output}`);
  }

  get configFile(): string {
    return join(this.#folder, "config.yaml");
  }

  get dataDir(): string {
    return join(this.#folder, "data");
  }

  /** The value of a metric that has no labels. */
  async metric(name: string): Promise<number> {
    const text = await (await fetch(`${this.url}/metrics`)).text();
    return Number(new RegExp(`^${name} (.*)$`, "m").exec(text)?.[1]);
  }

  async status(path: string): Promise<number> {
    return (await fetch(this.url + path, { method: "HEAD" })).status;
  }

  async get<T>(path: string): Promise<T> {
    const response = await fetch(this.url + path);
    if (!response.ok) throw new Error(`GET ${path}: ${response.status} ${await response.text()}`);
    return (await response.json()) as T;
  }

  /** In the order of the line. */
  async groups(query = ""): Promise<Group[]> {
    return (await this.get<{ groups: Group[] }>(`/v1/groups?${query}`)).groups;
  }

  /** Waits until the group exists and has these values. */
  group(name: string, wanted: Partial<Group> = {}): Promise<GroupDetail> {
    const path = `/v1/groups/${wanted.namespace ?? "default"}/${name}`;
    return waitFor(`group ${name} to be ${JSON.stringify(wanted)}`, () => this.get<GroupDetail>(path), {
      until: (group) => Object.entries(wanted).every(([key, value]) => group[key as keyof Group] === value),
    });
  }

  /** Waits until the group's history has such a message. */
  recalls(name: string, message: RegExp): Promise<GroupDetail> {
    return waitFor(
      `the history of ${name} to say ${message}`,
      () => this.get<GroupDetail>(`/v1/groups/default/${name}`),
      {
        until: ({ history }) => history.some((entry) => message.test(entry.message)),
      },
    );
  }

  /** Runs a command such as `queue` against this Berth. */
  ask(...args: string[]): Promise<Exit> {
    return new Command([...args, `--server=${this.url}`]).exited;
  }

  kill(signal?: NodeJS.Signals): Promise<Exit> {
    return this.process.kill(signal);
  }

  /** Kills it, if it still runs, and resolves once it is scheduling again. */
  async restart(): Promise<void> {
    await this.kill();
    this.process = new Command(this.#args, {}, [], this.#build);
    await this.ready();
  }

  /** Kills it and removes its files. */
  async stop(): Promise<void> {
    await this.kill();
    await rm(this.#folder, { recursive: true, force: true });
  }
}
