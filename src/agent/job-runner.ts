import type { Logger } from "pino";
import type { StatusUpdate } from "../hub/dispatch/life.ts";
import { isFinal } from "../hub/records.ts";
import type { Delivery, Job } from "../hub/schemas.ts";
import type { HubApi } from "./hub-api.ts";
import { Refusal, type Run, type Site } from "./site.ts";

/** The hub keeps this as the job's message, and so remembers it for the agent. */
const ANNOUNCED = "Its cluster is creating it, and has only one try.";
const UNANSWERED =
  "Its creation got no answer, and its cluster does not have it. It cannot be created suspended, so another try could run it twice. " +
  "If it still appears, the agent deletes it, though it may have started by then. You may submit it again.";

/**
 * Carries jobs into the cluster, and their status back. It stores nothing: the hub knows what was accepted and
 * the cluster what was created, and each step can be repeated, so it may be killed between any two.
 */
export class JobRunner {
  readonly #hub: HubApi;
  readonly #site: Site;
  readonly #log: Logger;
  /** By its id, the state of each held run that was last reported to the hub. */
  readonly #reportedStates = new Map<string, StatusUpdate["state"]>();
  /** The jobs whose announcement got no answer, so that their one try is still to come. */
  readonly #untried = new Set<string>();

  constructor(hub: HubApi, site: Site, log: Logger) {
    this.#hub = hub;
    this.#site = site;
    this.#log = log;
  }

  async start(job: Delivery): Promise<void> {
    const { id, kind, namespace, name } = job;
    if (!this.#site.allows(job)) {
      const message = `it takes no ${kind} in namespace ${namespace}`;
      // One that was accepted under other settings may have been created.
      return this.#report(job, { state: job.state === "assigned" ? "declined" : "failed", message });
    }
    const present = await this.#site.find(job);
    if (present?.jobId === id && present.status.state !== "withdrawn") return this.follow(present);
    if (job.message === ANNOUNCED && !this.#untried.has(id))
      return this.#refuse(job, new Refusal("failed", UNANSWERED));
    if (present)
      return this.#refuse(job, new Refusal("declined", `${kind} ${namespace}/${name} already exists`));
    if (!(await this.#hub.reportJob(id, { state: "accepted" }))) return;

    let run: Run;
    try {
      run = await this.#site.create(job, () => this.#announce(job));
    } catch (error) {
      // After any other failure it may exist, so the job stays accepted, and comes again.
      if (!(error instanceof Refusal)) throw error;
      return this.#refuse(job, error);
    }
    this.#log.info({ job: id }, `created ${kind} ${namespace}/${name}`);
    await this.follow(run);
  }

  async cancel(job: Job): Promise<void> {
    if (!this.#site.allows(job))
      return this.#report(job, {
        state: "failed",
        message: "Its cluster's agent may no longer reach it, to cancel it.",
      });
    const run = await this.#find(job);
    if (run && isFinal(run.status.state)) return this.#report(job, run.status);
    await (run ? run.cancel() : this.#site.cleanUp(job));
    await this.#report(job, { state: "cancelled" });
  }

  /** Returns false if the site needs more time, so that the hub has no answer yet. */
  async withdraw(job: Job): Promise<boolean> {
    let run = this.#site.allows(job) ? await this.#find(job) : undefined;
    if (!run || run.status.state === "queued") {
      const objection = run?.withdraw ? await run.withdraw() : "Its cluster's agent cannot withdraw it.";
      if (objection) {
        await this.#report(job, { state: "kept", message: objection });
        return true;
      }
      run = await this.#find(job);
    }
    if (!run || run.status.state === "queued") return false;
    await this.follow(run);
    if (run.status.state === "withdrawn") this.#log.info({ job: job.id }, "withdrawn");
    return true;
  }

  /** Tells the hub of any change, and lets go of a run once the hub knows that it has ended. */
  async follow(run: Run): Promise<void> {
    const { id, status } = run;
    const withdrawn = status.state === "withdrawn";
    if (this.#reportedStates.get(id) !== status.state) {
      if (withdrawn) await run.cancel();
      const job = await this.#hub.reportJob(run.jobId ?? id, status);
      // Its creation was still in flight when it was cancelled, or given up on.
      const unwanted = job?.state === "cancelled" || job?.message === UNANSWERED;
      if (unwanted && !isFinal(status.state)) await run.cancel();
      this.#reportedStates.set(id, status.state);
    }
    if (isFinal(status.state) || withdrawn) await run.release();
  }

  /** Finds the jobs whose runs were forced out unseen. They may have run, so they fail. */
  async audit(): Promise<void> {
    const held = this.#site.held();
    const [runIds, jobIds] = [new Set(held.map(({ id }) => id)), new Set(held.map(({ jobId }) => jobId))];
    for (const id of this.#reportedStates.keys()) if (!runIds.has(id)) this.#reportedStates.delete(id);
    for (const state of ["queued", "running"] as const) {
      for await (const job of this.#hub.jobs(state)) {
        if (jobIds.has(job.id) || !this.#site.allows(job)) continue;
        const run = await this.#find(job);
        const update = run?.status ?? { state: "failed", message: "It vanished from its cluster." };
        if (update.state !== state) await this.#report(job, update);
      }
    }
  }

  async #announce({ id }: Job): Promise<void> {
    this.#untried.add(id);
    const job = await this.#hub.reportJob(id, { state: "accepted", message: ANNOUNCED });
    this.#untried.delete(id);
    if (!job) throw new Error(`job ${id} is no longer this cluster's to start`);
  }

  /** Any earlier try may have made the job's claims. */
  async #refuse(job: Delivery, { state, message }: Refusal): Promise<void> {
    if (job.claims) await this.#site.cleanUp(job);
    await this.#report(job, { state, message });
  }

  async #find(job: Job): Promise<Run | undefined> {
    const run = await this.#site.find(job);
    return run?.jobId === job.id ? run : undefined;
  }

  async #report({ id, offer }: Job & Pick<Delivery, "offer">, update: StatusUpdate): Promise<void> {
    await this.#hub.reportJob(id, { ...update, offer });
    this.#log.info({ job: id }, [update.state, update.message].filter(Boolean).join(": "));
  }
}
