import type { Logger } from "pino";
import type { Word } from "../hub/exchange/life.ts";
import { isFinal } from "../hub/records.ts";
import type { Delivery, Job } from "../hub/schemas.ts";
import { ApiError } from "../kube/client/client.ts";
import type { Uplink } from "./uplink.ts";
import { jobIdOf, type Workload, wordOn } from "./workload.ts";
import type { Held, Workloads } from "./workloads.ts";

/** What no cluster would take. */
const INVALID = [400, 422];
/** Such as a quota, a missing namespace or a policy. */
const REFUSED_HERE = [403, 404, 405, 413];

/**
 * Carries jobs into the cluster, and their status back. It stores nothing: the hub knows what was accepted and
 * the cluster what was created, and each step can be repeated, so it may be killed between any two.
 */
export class Courier {
  readonly #hub: Uplink;
  readonly #workloads: Workloads;
  readonly #log: Logger;
  /** By UID, what the hub last heard of each held workload. */
  readonly #told = new Map<string, Word["state"]>();

  constructor(hub: Uplink, workloads: Workloads, log: Logger) {
    this.#hub = hub;
    this.#workloads = workloads;
    this.#log = log;
  }

  async start(job: Delivery): Promise<void> {
    const { id, kind, namespace, name } = job;
    if (!this.#workloads.allows(job)) {
      const message = `it takes no ${kind} in namespace ${namespace}`;
      // One that was accepted under other settings may have been created.
      return this.#say(job, { state: job.state === "assigned" ? "declined" : "failed", message });
    }
    const present = await this.#workloads.find(job);
    if (present && jobIdOf(present) === id) return this.follow({ place: job, workload: present });
    if (present)
      return this.#say(job, { state: "declined", message: `${kind} ${namespace}/${name} already exists` });
    if (!(await this.#hub.tell(id, { state: "accepted" }))) return;

    let workload: Workload;
    try {
      workload = await this.#workloads.create(job);
    } catch (error) {
      // After any other failure it may exist, so the job stays accepted, and comes again.
      if (!(error instanceof ApiError)) throw error;
      if (INVALID.includes(error.status)) return this.#say(job, { state: "failed", message: error.message });
      if (!REFUSED_HERE.includes(error.status)) throw error;
      // An earlier try may have landed late, and be the very thing that has used up the quota.
      const landed = await this.#find(job);
      if (!landed) return this.#say(job, { state: "declined", message: error.message });
      workload = landed;
    }
    this.#log.info({ job: id }, `created ${kind} ${namespace}/${name}`);
    await this.follow({ place: job, workload });
  }

  async cancel(job: Job): Promise<void> {
    if (!this.#workloads.allows(job))
      return this.#say(job, {
        state: "failed",
        message: "Its cluster's agent may no longer reach it, to cancel it.",
      });
    const workload = await this.#find(job);
    const word = workload && wordOn(workload);
    if (word && isFinal(word.state)) return this.#say(job, word);
    if (workload) await this.#workloads.delete({ place: job, workload });
    await this.#say(job, { state: "cancelled" });
  }

  /** Tells the hub of any change, and lets go of a workload once the hub knows that it has ended. */
  async follow(held: Held): Promise<void> {
    const { uid } = held.workload.metadata;
    const word = wordOn(held.workload);
    if (this.#told.get(uid) !== word.state) {
      const job = await this.#hub.tell(jobIdOf(held.workload) ?? uid, word);
      // Its creation was still in flight when it was cancelled.
      if (job?.state === "cancelled" && !isFinal(word.state)) await this.#workloads.delete(held);
      this.#told.set(uid, word.state);
    }
    if (isFinal(word.state)) await this.#workloads.release(held);
  }

  /** Finds the jobs whose workloads were forced out unseen. They may have run, so they fail. */
  async audit(): Promise<void> {
    for (const uid of this.#told.keys()) if (!this.#workloads.held.has(uid)) this.#told.delete(uid);
    const held = new Set(Array.from(this.#workloads.held.values(), ({ workload }) => jobIdOf(workload)));
    for (const state of ["queued", "running"] as const) {
      for await (const job of this.#hub.jobs(state)) {
        if (held.has(job.id) || !this.#workloads.allows(job)) continue;
        const workload = await this.#find(job);
        const word = workload
          ? wordOn(workload)
          : ({ state: "failed", message: "It vanished from its cluster." } as const);
        if (word.state !== state) await this.#say(job, word);
      }
    }
  }

  async #find(job: Job): Promise<Workload | undefined> {
    const workload = await this.#workloads.find(job);
    return workload && jobIdOf(workload) === job.id ? workload : undefined;
  }

  async #say({ id }: Job, word: Word): Promise<void> {
    await this.#hub.tell(id, word);
    this.#log.info({ job: id }, [word.state, word.message].filter(Boolean).join(": "));
  }
}
