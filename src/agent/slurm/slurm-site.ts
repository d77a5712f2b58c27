import type { Logger } from "pino";
import { z } from "zod";
import { SECOND } from "../../core/base/duration.ts";
import { type Clock, sleep } from "../../engine/ports/clock.ts";
import type { Delivery, Job } from "../../hub/schemas.ts";
import { LogThrottle } from "../../kube/client/log-throttle.ts";
import type { Run, Site, SiteState } from "../site.ts";
import type { Commands } from "./commands.ts";
import { SlurmJobs } from "./jobs.ts";
import { type JobRecord, Records, statusOf } from "./records.ts";
import { choosePartitions, collectState, type Offer } from "./state.ts";
import { submissionFor } from "./submission.ts";

/** While it has jobs, it reads Slurm's queue at least this often. */
const BUSY_POLL_MS = 3 * SECOND;
const JobId = z.uuid();

export interface SlurmSiteOptions {
  readonly cluster: string;
  readonly namespaces: readonly string[];
  /** Without them, the default one. */
  readonly partitions: readonly string[] | undefined;
  readonly gpuResource: string;
  readonly dataDir: string;
  readonly pollMs: number;
  readonly commands: Commands;
  readonly clock: Clock;
  readonly log: Logger;
}

/** A Slurm cluster, whose jobs are batch scripts. */
export class SlurmSite implements Site {
  readonly #options: SlurmSiteOptions;
  readonly #signal: AbortSignal;
  readonly #records: Records;
  readonly #jobs: SlurmJobs;
  readonly #throttle = new LogThrottle();
  #offer: Offer;
  #lastStep: Promise<unknown> = Promise.resolve();

  constructor(options: SlurmSiteOptions, signal: AbortSignal) {
    const { commands, dataDir, cluster, clock, gpuResource } = options;
    this.#options = options;
    this.#signal = signal;
    this.#records = new Records(dataDir);
    this.#jobs = new SlurmJobs(commands, this.#records, cluster, clock);
    this.#offer = { partitions: [], gpuResource };
  }

  async open(): Promise<void> {
    const { commands, partitions } = this.#options;
    await this.#records.open();
    this.#offer = { ...this.#offer, partitions: await choosePartitions(commands, partitions) };
    void this.#watch();
  }

  async describe(): Promise<SiteState> {
    const { commands, namespaces } = this.#options;
    const state = await collectState(commands, this.#offer);
    return {
      ...state,
      berth: { ...state.berth, kinds: ["payload"], namespaces: [...namespaces], withdraws: true },
    };
  }

  /** The id goes into a file's name and Slurm's options, and the hub is not this cluster's to trust. */
  allows({ id, kind, namespace }: Job): boolean {
    return kind === "payload" && this.#options.namespaces.includes(namespace) && JobId.safeParse(id).success;
  }

  held(): Run[] {
    return this.#records.all().map((record) => this.#runOf(record));
  }

  async find({ id }: Job): Promise<Run | undefined> {
    const record = await this.#inTurn(() => this.#jobs.find(id));
    return record && this.#runOf(record);
  }

  async create(job: Delivery): Promise<Run> {
    const submission = submissionFor(job, this.#offer);
    return this.#runOf(await this.#inTurn(() => this.#jobs.submit(job.id, submission)));
  }

  /** A submission that is on no record is held, and the next round cancels it. */
  async cleanUp(): Promise<void> {}

  /** It goes on while the hub is away, so that no end passes unseen. */
  async #watch(): Promise<void> {
    const { clock, pollMs } = this.#options;
    for (let polledAt = -Infinity; !this.#signal.aborted; ) {
      if (this.#records.all().length > 0 || clock.now() - polledAt >= pollMs) {
        polledAt = clock.now();
        await this.#reconcile();
      }
      await sleep(clock, Math.min(pollMs, BUSY_POLL_MS), this.#signal);
    }
  }

  #reconcile(): Promise<void> {
    return this.#inTurn(() => this.#jobs.reconcile()).catch((error) => {
      const message = `cannot follow Slurm's jobs: ${error.message}`;
      if (this.#throttle.allows(message)) this.#options.log.warn(message);
    });
  }

  /** Takes the withdrawal's next step. Returns why the job stays, if it does. */
  async #withdraw(jobId: string): Promise<string | undefined> {
    if (!(await this.#inTurn(() => this.#jobs.withdraw(jobId)))) return "It has started, or ended.";
    await this.#reconcile();
    return undefined;
  }

  #runOf(seen: JobRecord): Run {
    const { jobId, slurmId } = seen;
    const withRecord = (step: (record: JobRecord) => Promise<void>) => () =>
      this.#inTurn(async () => {
        const record = this.#records.get(jobId);
        if (record) await step(record);
      });
    return {
      id: `${jobId} ${slurmId}`,
      jobId,
      status: statusOf(seen),
      cancel: withRecord((record) => this.#jobs.cancel(record)),
      withdraw: () => this.#withdraw(jobId),
      release: withRecord(() => this.#jobs.forget(jobId)),
    };
  }

  #inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#lastStep.then(step);
    this.#lastStep = result.catch(() => {});
    return result;
  }
}
