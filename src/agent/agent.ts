import type { Logger } from "pino";
import { MINUTE, SECOND } from "../core/base/duration.ts";
import { backoff, type Clock, sleep } from "../engine/ports/clock.ts";
import type { HubClient } from "../hub/client.ts";
import type { Document } from "../hub/records.ts";
import { LogThrottle } from "../kube/client/log-throttle.ts";
import { HubApi } from "./hub-api.ts";
import { JobRunner } from "./job-runner.ts";
import type { Site } from "./site.ts";

/** While it has runs a poll ends this soon, so that their status can be passed on. */
const BUSY_POLL_MS = SECOND;
const IDLE_POLL_MS = 30 * SECOND;
const AUDIT_MS = MINUTE;
const LONGEST_BACKOFF_MS = 10 * SECOND;

export interface AgentOptions {
  readonly name: string;
  readonly reportEveryMs: number;
  readonly hub: HubClient;
  readonly site: Site;
  /** The operator's keys, which override the agent's. Asked for each report. */
  ownKeys(): Promise<Document & { readonly berth?: Document }>;
  readonly clock: Clock;
  readonly log: Logger;
}

/** Joins one cluster to a hub. */
export class Agent {
  readonly #options: AgentOptions;
  readonly #signal: AbortSignal;
  readonly #hub: HubApi;
  readonly #runner: JobRunner;
  readonly #throttle = new LogThrottle();
  /** Whether the last poll brought work, which the watch may not have shown yet. */
  #hadWork = true;
  #auditAt = 0;

  constructor(options: AgentOptions, signal: AbortSignal) {
    const { name, hub, site, log } = options;
    this.#options = options;
    this.#signal = signal;
    this.#hub = new HubApi(hub, name, signal);
    this.#runner = new JobRunner(this.#hub, site, log);
  }

  /** Until the signal aborts. Rejects only at the start, if the cluster will not let it work. */
  async run(): Promise<void> {
    const { name, site, reportEveryMs, log } = this.#options;
    await site.open();
    log.info(`serving the hub as cluster ${name}`);
    await Promise.all([
      this.#repeat("report the state", reportEveryMs, () => this.#report()),
      this.#repeat("work for the hub", 0, () => this.#work()),
    ]);
  }

  /** A cluster whose scheduler is down reports nothing, and so goes quiet. */
  async #report(): Promise<void> {
    const [collected, own] = [await this.#options.site.describe(), await this.#options.ownKeys()];
    const berth = { ...collected.berth, ...own.berth };
    const { problem } = await this.#hub.report({ ...collected, ...own, berth });
    if (problem) throw new Error(`the hub cannot read it: ${problem}`);
  }

  /** One step at a time, so that the hub hears of each job in order. A step that fails holds up no other. */
  async #work(): Promise<void> {
    const [runner, { site }] = [this.#runner, this.#options];
    const {
      jobs,
      cancel,
      withdraw = [],
    } = await this.#hub.take(this.#hadWork || site.held().length > 0 ? BUSY_POLL_MS : IDLE_POLL_MS);
    this.#hadWork = jobs.length > 0;
    const failures: unknown[] = [];
    const note = (error: unknown): void => void failures.push(error);
    for (const job of cancel) await runner.cancel(job).catch(note);
    for (const job of jobs) await runner.start(job).catch(note);
    let unanswered = false;
    for (const job of withdraw) if ((await runner.withdraw(job).catch(note)) === false) unanswered = true;
    await site.sweep?.().catch(note);
    for (const run of site.held()) await runner.follow(run).catch(note);
    const now = this.#options.clock.now();
    if (now >= this.#auditAt) {
      await runner.audit();
      this.#auditAt = now + AUDIT_MS;
    }
    if (failures.length > 0) throw failures[0];
    // The hub asks for a withdrawal until it has its answer, so the next poll would not wait.
    if (unanswered) await sleep(this.#options.clock, BUSY_POLL_MS, this.#signal);
  }

  async #repeat(what: string, restMs: number, round: () => Promise<void>): Promise<void> {
    const { clock, log } = this.#options;
    for (let failures = 0; !this.#signal.aborted; ) {
      try {
        await round();
        failures = 0;
      } catch (error) {
        const message = `cannot ${what}: ${(error as Error).message}`;
        if (!this.#signal.aborted && this.#throttle.allows(message)) log.warn(message);
        failures++;
      }
      await sleep(
        clock,
        failures > 0 ? backoff(failures, SECOND / 2, LONGEST_BACKOFF_MS) : restMs,
        this.#signal,
      );
    }
  }
}
