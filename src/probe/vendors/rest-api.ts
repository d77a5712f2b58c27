import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { PATHS } from "../layout.ts";
import { Network } from "./network.ts";
import { CALL_TIMEOUT_MS, type Context, codeOf, Fault, kindOfStatus } from "./vendor.ts";

const RENEW_EARLY_MS = 5 * MINUTE;

const TokenReply = z.object({ access_token: z.string(), expires_in: z.number() });

export interface Login {
  /** What every path is appended to. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  /** Without this it serves until the vendor refuses it. */
  readonly renewAt?: number;
}

interface Call {
  readonly method: "GET" | "POST" | "PUT";
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

interface Reply {
  readonly status: number;
  readonly cookies: readonly string[];
  readonly text: string;
}

/** A vendor's REST API. `logIn` reads the credentials afresh, since the kubelet replaces a mounted Secret in place. */
export class RestApi {
  readonly #context: Context;
  readonly #name: string;
  readonly #logIn: () => Promise<Login>;
  readonly #network: Network;
  #login: Promise<Login> | undefined;
  #renewAt = 0;

  constructor(context: Context, name: string, logIn: () => Promise<Login>) {
    this.#context = context;
    this.#name = name;
    this.#logIn = logIn;
    this.#network = new Network(context.variables);
  }

  async url(path: string): Promise<string> {
    return (await this.#current()).url + path;
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return schema.parse(JSON.parse(await this.call("GET", path)));
  }

  async call(method: Call["method"], path: string, json?: object): Promise<string> {
    const { url, headers } = await this.#current();
    const { status, text } = await this.#send(this.#name, url + path, {
      method,
      headers: json ? { ...headers, "content-type": "application/json" } : headers,
      body: json && JSON.stringify(json),
    });
    if (status === 401) this.#renewAt = 0;
    if (status >= 300) throw new Fault(kindOfStatus(status), `${this.#name} answered ${status}`);
    return text;
  }

  /** Trades a form for an OAuth access token. */
  async token(
    service: string,
    url: string,
    form: Record<string, string>,
  ): Promise<{ token: string; renewAt: number }> {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const { text } = await this.authenticate(service, url, { headers, body: `${new URLSearchParams(form)}` });
    const { access_token: token, expires_in: seconds } = TokenReply.parse(JSON.parse(text));
    return { token, renewAt: this.#context.clock.now() + seconds * SECOND - RENEW_EARLY_MS };
  }

  async authenticate(service: string, url: string, call: Omit<Call, "method">): Promise<Reply> {
    const reply = await this.#send(service, url, { ...call, method: "POST" });
    const kind = [400, 401, 403].includes(reply.status) ? "credentials" : "outage";
    if (reply.status >= 300) throw new Fault(kind, `${service} answered ${reply.status}`);
    return reply;
  }

  async #send(service: string, url: string, call: Call): Promise<Reply> {
    try {
      const headers = { accept: "application/json", "user-agent": "berth-probe", ...call.headers };
      const reply = await this.#network.request(url, {
        ...call,
        headers,
        signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
      });
      const cookies = [reply.headers["set-cookie"] ?? []].flat();
      return { status: reply.statusCode, cookies, text: await reply.body.text() };
    } catch (error) {
      throw new Fault("outage", `${service} cannot be reached (${codeOf(error)})`);
    }
  }

  #current(): Promise<Login> {
    if (this.#login && this.#context.clock.now() < this.#renewAt) return this.#login;
    // Calls that come meanwhile share this attempt.
    this.#renewAt = Infinity;
    this.#login = this.#logIn();
    this.#login.then(
      ({ renewAt = Infinity }) => (this.#renewAt = renewAt),
      () => (this.#renewAt = 0),
    );
    return this.#login;
  }
}

/** The URL that the hook saw the application submit to. Many scripts name it themselves, and set no variable. */
export function notedEndpoint({ dir }: Context, vendor: string): Promise<string | undefined> {
  return readFile(join(dir, PATHS.endpointsDir, vendor), "utf8").then(
    (text) => text.trim() || undefined,
    () => undefined,
  );
}

/** Reads a file of credentials. Its path may be shown, but none of its text. */
export async function readSecret<T>(path: string, parse: (text: string) => T): Promise<T> {
  try {
    return parse(await readFile(path, "utf8"));
  } catch (error) {
    throw new Fault("credentials", `${path.slice(-300)} cannot be read (${codeOf(error)})`);
  }
}

export function withoutSlash(url: string): string {
  return url.replace(/\/+$/, "");
}

/** Accepts the statuses that a table of states has. */
export function keyOf<Key extends string>(table: Readonly<Record<Key, unknown>>): z.ZodType<Key> {
  return z.enum(Object.keys(table) as Key[]);
}
