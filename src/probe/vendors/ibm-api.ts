import { request } from "undici";
import { z } from "zod";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { type Account, findAccount } from "./ibm-account.ts";
import { CALL_TIMEOUT_MS, type Context, codeOf, Fault, kindOfStatus } from "./vendor.ts";

const API_VERSION = "2026-04-15";
const RENEW_EARLY_MS = 5 * MINUTE;

const TokenReply = z.object({ access_token: z.string(), expires_in: z.number() });

interface Login {
  readonly account: Account;
  readonly token: string;
  readonly renewAt: number;
}

/** IBM Quantum's REST API, with the exchange of an API key for tokens. */
export class IbmApi {
  readonly #context: Context;
  #login: Promise<Login> | undefined;
  #renewAt = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  async url(path: string): Promise<string> {
    return (await this.#current()).account.apiUrl + path;
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    const { account, token } = await this.#current();
    const headers = {
      authorization: `Bearer ${token}`,
      "service-crn": account.crn,
      "ibm-api-version": API_VERSION,
    };
    const { status, text } = await send("IBM Quantum", account.apiUrl + path, { headers });
    if (status === 401) this.#renewAt = 0;
    if (status !== 200) throw new Fault(kindOfStatus(status), `IBM Quantum answered ${status}`);
    return schema.parse(JSON.parse(text));
  }

  #current(): Promise<Login> {
    if (this.#login && this.#context.clock.now() < this.#renewAt) return this.#login;
    // Calls that come meanwhile share this attempt.
    this.#renewAt = Infinity;
    this.#login = this.#logIn();
    this.#login.then(
      ({ renewAt }) => (this.#renewAt = renewAt),
      () => (this.#renewAt = 0),
    );
    return this.#login;
  }

  /** The account is read each time, since the kubelet replaces a mounted Secret in place. */
  async #logIn(): Promise<Login> {
    const account = await findAccount(this.#context.variables);
    const form = { grant_type: "urn:ibm:params:oauth:grant-type:apikey", apikey: account.apiKey };
    const { status, text } = await send("IBM Cloud's token service", `${account.iamUrl}/identity/token`, {
      method: "POST",
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: `${new URLSearchParams(form)}`,
    });
    const kind = [400, 401, 403].includes(status) ? "credentials" : "outage";
    if (status !== 200) throw new Fault(kind, `IBM Cloud's token service answered ${status}`);
    const { access_token: token, expires_in: seconds } = TokenReply.parse(JSON.parse(text));
    return { account, token, renewAt: this.#context.clock.now() + seconds * SECOND - RENEW_EARLY_MS };
  }
}

/** It follows no redirect, which could carry the key elsewhere. */
async function send(
  service: string,
  url: string,
  options: { method?: string; headers: Record<string, string>; body?: string },
): Promise<{ status: number; text: string }> {
  try {
    const headers = { accept: "application/json", "user-agent": "berth-probe", ...options.headers };
    const reply = await request(url, { ...options, headers, signal: AbortSignal.timeout(CALL_TIMEOUT_MS) });
    return { status: reply.statusCode, text: await reply.body.text() };
  } catch (error) {
    throw new Fault("outage", `${service} cannot be reached (${codeOf(error)})`);
  }
}
