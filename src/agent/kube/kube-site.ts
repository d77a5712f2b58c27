import type { Logger } from "pino";
import { askForTerms } from "../../api/workload-kind-schemas.ts";
import type { Delivery, Job } from "../../hub/schemas.ts";
import { ApiError } from "../../kube/client/client.ts";
import { BUILT_IN_KINDS, Kinds } from "../../kube/kinds/table.ts";
import { Refusal, type Run, type Site, type SiteState } from "../site.ts";
import type { AskScheduler, StateCollector } from "./state-collector.ts";
import { kindAt, statusUpdateFor } from "./status.ts";
import { type OrderScheduler, withdrawFrom } from "./withdraw.ts";
import { jobIdOf } from "./workload.ts";
import type { Allowed, Held, Workloads } from "./workloads.ts";

/** What no cluster would take. */
const INVALID = [400, 422];
/** Such as a quota, a missing namespace or a policy. */
const REFUSED_HERE = [403, 404, 405, 413];
/** These also show that nothing was made, though another try could succeed. */
const REFUSED_NOW = [401, 409, 429];

export interface KubeSiteOptions {
  readonly allowed: Allowed;
  readonly workloads: Workloads;
  readonly collector: StateCollector;
  readonly askScheduler: AskScheduler;
  readonly orderScheduler: OrderScheduler;
  readonly log: Logger;
}

/** A Kubernetes cluster that Berth schedules. */
export class KubeSite implements Site {
  readonly #options: KubeSiteOptions;
  readonly #workloads: Workloads;
  /** With the site's own, once the scheduler has told them. */
  #kinds = BUILT_IN_KINDS;

  constructor(options: KubeSiteOptions) {
    this.#options = options;
    this.#workloads = options.workloads;
  }

  async open(): Promise<void> {
    const { allowed, collector, log } = this.#options;
    await this.#workloads.open(allowed, log);
    await collector.open(log);
  }

  async describe(): Promise<SiteState> {
    const { allowed, collector } = this.#options;
    await this.#readTerms();
    const state = await collector.collect();
    const { kinds, namespaces } = allowed;
    return {
      ...state,
      berth: { ...state.berth, kinds: [...kinds], namespaces: [...namespaces], withdraws: true },
    };
  }

  allows(job: Job): boolean {
    return this.#workloads.allows(job);
  }

  held(): Run[] {
    return Array.from(this.#workloads.held.values(), (held) => this.#runOf(held));
  }

  async find(job: Job): Promise<Run | undefined> {
    const workload = await this.#workloads.find(job);
    return workload && this.#runOf({ place: job, workload });
  }

  async create(job: Delivery, announce: () => Promise<void>): Promise<Run> {
    let isOnlyTry = false;
    try {
      const workload = await this.#workloads.create(job, kindAt(job, this.#kinds), async () => {
        await announce();
        isOnlyTry = true;
      });
      return this.#runOf({ place: job, workload });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (INVALID.includes(error.status)) throw new Refusal("failed", error.message);
      const isRefused =
        REFUSED_HERE.includes(error.status) || (isOnlyTry && REFUSED_NOW.includes(error.status));
      if (!isRefused) throw error;
      // An earlier try may have landed late, and be the very thing that has used up the quota.
      const landed = await this.find(job);
      if (landed?.jobId === job.id) return landed;
      throw new Refusal("declined", error.message);
    }
  }

  cleanUp(job: Job): Promise<void> {
    return this.#workloads.deleteClaims(job);
  }

  sweep(): Promise<void> {
    return this.#workloads.sweep();
  }

  async #readTerms() {
    const { workloadKinds, schedulerNames } = await askForTerms(this.#options.askScheduler);
    this.#kinds = new Kinds(workloadKinds);
    return { kinds: this.#kinds, schedulerNames };
  }

  async #withdraw(held: Held): Promise<string | undefined> {
    const { askScheduler: ask, orderScheduler: order } = this.#options;
    const objection = await withdrawFrom({ ask, order, ...(await this.#readTerms()) }, held);
    if (!objection) await this.#workloads.markWithdrawn(held);
    return objection;
  }

  #runOf(held: Held): Run {
    return {
      id: held.workload.metadata.uid,
      jobId: jobIdOf(held.workload),
      status: statusUpdateFor(held, this.#kinds),
      cancel: () => this.#workloads.delete(held),
      withdraw: () => this.#withdraw(held),
      release: () => this.#workloads.release(held),
    };
  }
}
