import type { ClusterRecord, Document } from "../records.ts";
import type { ClusterModel } from "../selection/cluster-model.ts";
import type { Candidate } from "../selection/select.ts";
import { State } from "../selection/state.ts";
import type { LiveJob } from "./live-job.ts";

/** A registered cluster: what it last said, and what the hub has given it since. */
export class LiveCluster implements Candidate, ClusterRecord {
  readonly name: string;
  readonly registeredAt: number;
  secretHash: string | null;
  state: State | undefined;
  /** Its unfinished jobs, in the order that it was given them. */
  readonly jobs = new Set<LiveJob>();
  readonly #unreported = new Set<LiveJob>();
  #model: ClusterModel | undefined;

  constructor({ name, registeredAt, secretHash, state }: ClusterRecord) {
    this.name = name;
    this.registeredAt = registeredAt;
    this.secretHash = secretHash;
    this.state = state && new State(state.document, state.at);
  }

  get assigned(): number {
    return this.jobs.size;
  }

  get withdraws(): boolean {
    const report = this.state?.report;
    return typeof report === "object" && report.withdraws === true;
  }

  get unreported(): number {
    return this.#unreported.size;
  }

  /** Its reported plan, with the jobs that the report does not show. */
  get model(): ClusterModel | undefined {
    if (this.#model) return this.#model;
    this.#model = this.state?.toModel();
    if (this.#model) for (const job of this.#unreported) this.#expect(job);
    return this.#model;
  }

  /** What its present state has cost. */
  get steps(): number {
    return this.#model?.steps ?? 0;
  }

  /** A state is taken to show every job that the cluster had called queued before sending it. */
  report(document: Document, now: number): void {
    this.state = new State(document, now);
    this.#model = undefined;
    for (const job of this.#unreported) if (!job.undelivered) this.#unreported.delete(job);
  }

  add(job: LiveJob): void {
    this.jobs.add(job);
    if (!job.undelivered && job.record.updatedAt <= (this.state?.at ?? 0)) return;
    this.#unreported.add(job);
    this.#expect(job);
  }

  remove(job: LiveJob): void {
    this.jobs.delete(job);
    this.#unreported.delete(job);
    this.#model?.forget(job);
  }

  #expect(job: LiveJob): void {
    const { need } = job;
    if (need) this.#model?.expect(job, need);
  }
}
