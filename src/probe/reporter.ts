import { readFile } from "node:fs/promises";
import { Agent, request } from "undici";
import { MINUTE, SECOND } from "../core/base/duration.ts";
import { backoff } from "../engine/ports/clock.ts";
import { REPORT_PATH, type Report, ReportReply } from "./report.ts";
import { type Context, codeOf } from "./vendors/vendor.ts";

const HEARTBEAT_MS = 5 * SECOND;
const TIMEOUT_MS = 5 * SECOND;
const FORGOTTEN = { statuses: [403, 404, 410], afterMs: 2 * MINUTE };

/** Sends reports to Berth: on every change, and now and then without one. No failure is thrown. */
export class Reporter {
  producerExited = false;
  /** How many reports in a row have not arrived. */
  failures = 0;
  /** Why the probe may end. */
  dismissal: string | undefined;
  forgotten = false;
  readonly #context: Context;
  readonly #agent: Agent;
  #sent: string | undefined;
  #nextAt = 0;
  #refusedSince: number | undefined;

  constructor(context: Context) {
    this.#context = context;
    // Berth is inside the cluster, so this agent takes no proxy, whatever NO_PROXY says.
    this.#agent = new Agent({ connect: { ca: context.berth.ca }, maxResponseSize: 64 * 1024 });
  }

  /** The next report is sent at once, whatever has come of the last. */
  hurry(): void {
    this.#nextAt = 0;
    this.failures = 0;
  }

  /** Returns the reply, if the report was due and has arrived. */
  async offer(report: Report): Promise<ReportReply | undefined> {
    const { clock, log } = this.#context;
    // An estimate changes by the second, so its value waits for the heartbeat.
    const facts = JSON.stringify({ ...report, estimateSeconds: report.estimateSeconds !== undefined });
    const startedAt = clock.now();
    if (startedAt < this.#nextAt && (this.failures > 0 || facts === this.#sent)) return undefined;

    const outcome = await this.#send(report);
    if ("failure" in outcome) {
      this.#failed(outcome.failure, startedAt);
      return undefined;
    }
    if (this.failures > 0) log.info("Berth takes reports again");
    this.#sent = facts;
    this.#nextAt = startedAt + HEARTBEAT_MS;
    this.failures = 0;
    this.#refusedSince = undefined;
    this.producerExited ||= outcome.producerExited;
    if (outcome.done) this.dismissal = "Berth needs no more reports";
    return outcome;
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  #failed(failure: number | string, now: number): void {
    if (this.failures++ % 10 === 0)
      this.#context.log.warn(`cannot report to Berth (${failure}); trying again`);
    this.#nextAt = now + backoff(this.failures, SECOND, 8 * SECOND);
    // A new leader may not know the pod yet, so only an unbroken run of refusals counts.
    const refused = FORGOTTEN.statuses.some((status) => status === failure);
    this.#refusedSince = refused ? (this.#refusedSince ?? now) : undefined;
    this.forgotten = now - (this.#refusedSince ?? now) >= FORGOTTEN.afterMs;
    if (this.forgotten) this.dismissal = "Berth no longer knows this pod";
  }

  async #send(report: Report): Promise<ReportReply | { failure: number | string }> {
    const { url, tokenFile } = this.#context.berth;
    try {
      // Read each time, since the kubelet rotates it.
      const token = (await readFile(tokenFile, "utf8")).trim();
      const { statusCode, body } = await request(url.replace(/\/+$/, "") + REPORT_PATH, {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify(report),
        dispatcher: this.#agent,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const text = await body.text();
      return statusCode === 200 ? ReportReply.parse(JSON.parse(text)) : { failure: statusCode };
    } catch (error) {
      return { failure: codeOf(error) };
    }
  }
}
