import type { Logger } from "pino";
import type { StatusUpdate } from "../hub/dispatch/life.ts";
import { MOST } from "../hub/limits.ts";
import { isFinal } from "../hub/records.ts";
import type { Delivery, Job } from "../hub/schemas.ts";
import { ApiError } from "../kube/client/client.ts";
import type { Kinds } from "../kube/kinds/table.ts";
import type { HubApi } from "./hub-api.ts";
import { statusUpdateFor } from "./status.ts";
import { jobIdOf, type Workload } from "./workload.ts";
import type { Held, Workloads } from "./workloads.ts";

/** What no cluster would take. */
const INVALID = [400, 422];
/** Such as a quota, a missing namespace or a policy. */
const REFUSED_HERE = [403, 404, 405, 413];

/**
 * Carries jobs into the cluster, and their status back. It stores nothing: the hub knows what was accepted and
 * the cluster what was created, and each step can be repeated, so it may be killed between any two.
 */
export class JobRunner {
  readonly #hub: HubApi;
  readonly #workloads: Workloads;
  readonly #kinds: () => Kinds;
  readonly #log: Logger;
  /** By UID, the state of each held workload that was last reported to the hub. */
  readonly #reportedStates = new Map<string, StatusUpdate["state"]>();

  constructor(hub: HubApi, workloads: Workloads, kinds: () => Kinds, log: Logger) {
    this.#hub = hub;
    this.#workloads = workloads;
    this.#kinds = kinds;
    this.#log = log;
  }

  async start(job: Delivery): Promise<void> {
    const { id, kind, namespace, name } = job;
    if (!this.#workloads.allows(job)) {
      const message = `it takes no ${kind} in namespace ${namespace}`;
      // One that was accepted under other settings may have been created.
      return this.#report(job, { state: job.state === "assigned" ? "declined" : "failed", message });
    }
    const present = await this.#workloads.find(job);
    if (present && jobIdOf(present) === id) return this.follow({ place: job, workload: present });
    if (present)
      return this.#report(job, { state: "declined", message: `${kind} ${namespace}/${name} already exists` });
    if (!(await this.#hub.reportJob(id, { state: "accepted" }))) return;

    let workload: Workload;
    try {
      workload = await this.#workloads.create(job);
    } catch (error) {
      // After any other failure it may exist, so the job stays accepted, and comes again.
      if (!(error instanceof ApiError)) throw error;
      if (INVALID.includes(error.status)) return this.#giveUp(job, "failed", error);
      if (!REFUSED_HERE.includes(error.status)) throw error;
      // An earlier try may have landed late, and be the very thing that has used up the quota.
      const landed = await this.#find(job);
      if (!landed) return this.#giveUp(job, "declined", error);
      workload = landed;
    }
    this.#log.info({ job: id }, `created ${kind} ${namespace}/${name}`);
    await this.follow({ place: job, workload });
  }

  async cancel(job: Job): Promise<void> {
    if (!this.#workloads.allows(job))
      return this.#report(job, {
        state: "failed",
        message: "Its cluster's agent may no longer reach it, to cancel it.",
      });
    const workload = await this.#find(job);
    const update = workload && statusUpdateFor({ place: job, workload }, this.#kinds());
    if (update && isFinal(update.state)) return this.#report(job, update);
    if (workload) await this.#workloads.delete({ place: job, workload });
    else await this.#workloads.deleteClaims(job);
    await this.#report(job, { state: "cancelled" });
  }

  /** Tells the hub of any change, and lets go of a workload once the hub knows that it has ended. */
  async follow(held: Held): Promise<void> {
    const { uid } = held.workload.metadata;
    const update = statusUpdateFor(held, this.#kinds());
    if (this.#reportedStates.get(uid) !== update.state) {
      const job = await this.#hub.reportJob(jobIdOf(held.workload) ?? uid, update);
      // Its creation was still in flight when it was cancelled.
      if (job?.state === "cancelled" && !isFinal(update.state)) await this.#workloads.delete(held);
      this.#reportedStates.set(uid, update.state);
    }
    if (isFinal(update.state)) await this.#workloads.release(held);
  }

  /** Finds the jobs whose workloads were forced out unseen. They may have run, so they fail. */
  async audit(): Promise<void> {
    for (const uid of this.#reportedStates.keys())
      if (!this.#workloads.held.has(uid)) this.#reportedStates.delete(uid);
    const held = new Set(Array.from(this.#workloads.held.values(), ({ workload }) => jobIdOf(workload)));
    for (const state of ["queued", "running"] as const) {
      for await (const job of this.#hub.jobs(state)) {
        if (held.has(job.id) || !this.#workloads.allows(job)) continue;
        const workload = await this.#find(job);
        const update = workload
          ? statusUpdateFor({ place: job, workload }, this.#kinds())
          : ({ state: "failed", message: "It vanished from its cluster." } as const);
        if (update.state !== state) await this.#report(job, update);
      }
    }
  }

  async #giveUp(job: Delivery, state: "failed" | "declined", { message }: ApiError): Promise<void> {
    if (job.claims) await this.#workloads.deleteClaims(job);
    await this.#report(job, { state, message: message.slice(0, MOST.messageCharacters) });
  }

  async #find(job: Job): Promise<Workload | undefined> {
    const workload = await this.#workloads.find(job);
    return workload && jobIdOf(workload) === job.id ? workload : undefined;
  }

  async #report({ id }: Job, update: StatusUpdate): Promise<void> {
    await this.#hub.reportJob(id, update);
    this.#log.info({ job: id }, [update.state, update.message].filter(Boolean).join(": "));
  }
}
