import { formatDuration, MINUTE } from "../../core/base/duration.ts";
import type { Effort } from "../../core/packing/backtrack.ts";
import { Problem } from "../../http/problem.ts";
import { MOST } from "../limits.ts";
import { Changes, isFinal, type JobRecord, type Stored, type Terms, type TokenRecord } from "../records.ts";
import type { Cluster, Decision } from "../schemas.ts";
import { DEFAULT_SELECTION, type RuleSpec } from "../selection/rules.ts";
import { type Ask, type Candidate, type Choice, select } from "../selection/select.ts";
import { Deadlines } from "./deadlines.ts";
import { Debts } from "./debts.ts";
import { decisionOf, whyNone } from "./decision.ts";
import { Line, type Retried } from "./line.ts";
import { LiveCluster } from "./live-cluster.ts";
import { LiveJob } from "./live-job.ts";
import { type Bar, type Move, Withdrawals } from "./withdrawals.ts";

const STEPS_PER_VERDICT = 20;

export interface HubSettings {
  /** For a job that brings none. */
  readonly selection: readonly RuleSpec[];
  /** Also how long a cluster that declined a job, or let it lapse, is not offered it again. */
  readonly acceptWithinMs: number;
  readonly quietAfterMs: number;
  /** How long a job waits in a cluster before it may be withdrawn. */
  readonly moveAfterMs: number;
}

export const DEFAULT_HUB_SETTINGS: HubSettings = {
  selection: DEFAULT_SELECTION,
  acceptWithinMs: MINUTE,
  quietAfterMs: 2 * MINUTE,
  moveAfterMs: 10 * MINUTE,
};

/**
 * All that the hub knows, and the moves of a job between the line and the clusters. It does no I/O and reads
 * no clock. Requests act on it between `begin` and `end`, and are answered once the changes are committed.
 */
export class Dispatcher {
  readonly settings: HubSettings;
  readonly clusters = new Map<string, LiveCluster>();
  readonly tokens = new Map<string, TokenRecord>();
  readonly jobs = new Map<string, LiveJob>();
  readonly line = new Line((job, changed) => this.retrying(job, changed, () => this.#retry(job, changed)));
  readonly submitterDebts = new Debts<string | null>("your jobs");
  readonly clusterDebts = new Debts<string>("this cluster's states");
  readonly withdrawals: Withdrawals;
  changes = new Changes();
  now: number;
  lastSequence: number;
  /** All that jobs' questions have cost. */
  #steps = 0;
  readonly #random: () => number;
  readonly #offers: Deadlines<LiveJob>;
  readonly #backoffEnds: Deadlines<readonly [LiveJob, LiveCluster]>;

  constructor(stored: Stored, settings: HubSettings, now: number, random: () => number) {
    this.settings = settings;
    this.now = now;
    this.lastSequence = stored.lastSequence;
    this.#random = random;
    this.withdrawals = new Withdrawals(this);
    this.#offers = new Deadlines(settings.acceptWithinMs);
    this.#backoffEnds = new Deadlines(settings.acceptWithinMs);
    for (const token of stored.tokens) this.tokens.set(token.name, token);
    for (const cluster of stored.clusters) this.clusters.set(cluster.name, new LiveCluster(cluster));
    // Nobody could accept while the hub was down, so each offer gets its whole time again.
    for (const { record, terms } of stored.jobs) this.#attach(this.admit(record, terms));
    for (const cluster of this.clusters.values()) this.line.noteChange(cluster);
    const byWait = [...this.jobs.values()].sort(
      (a, b) => (a.record.queuedAt ?? 0) - (b.record.queuedAt ?? 0),
    );
    for (const job of byWait) this.withdrawals.note(job);
  }

  /** When a cycle is needed, even if no request comes. */
  get nextDue(): number {
    const busy = this.line.busy || this.withdrawals.overdue.busy;
    return busy ? this.now : Math.min(this.#offers.next, this.#backoffEnds.next);
  }

  begin(now: number): void {
    this.now = now;
    this.line.beginCycle();
    this.withdrawals.beginCycle();
    for (const [job, cluster] of this.#backoffEnds.takeDue(now)) {
      job.backoffs.delete(cluster.name);
      this.line.noteChange(cluster);
    }
    const why = `it did not accept the job within ${formatDuration(this.settings.acceptWithinMs)}`;
    for (const job of this.#offers.takeDue(now)) this.takeBack(job, why);
  }

  end(): Changes {
    this.line.advance();
    // Room is first for the jobs that have no cluster at all.
    if (!this.line.busy) this.withdrawals.overdue.advance();
    const { changes } = this;
    this.changes = new Changes();
    return changes;
  }

  cluster(name: string): LiveCluster {
    const cluster = this.clusters.get(name);
    if (!cluster) throw new Problem(404, `there is no cluster "${name}"`);
    return cluster;
  }

  statusOf({ secretHash, state }: LiveCluster): Cluster["status"] {
    if (secretHash === null) return "revoked";
    return state && this.now - state.at <= this.settings.quietAfterMs ? "ready" : "quiet";
  }

  admit(record: JobRecord, terms: Terms): LiveJob {
    const job = new LiveJob(record, terms, this.settings.selection);
    this.jobs.set(record.id, job);
    return job;
  }

  /** Changes nothing. */
  decide(ask: Ask, backoffs?: LiveJob["backoffs"], bar?: Bar): Decision {
    const barred: Bar = (cluster) => backoffs?.get(cluster.name) ?? bar?.(cluster);
    return decisionOf(this.select(ask, [...this.clusters.values()], barred), this.now);
  }

  /** @param bar is asked about each cluster that is neither revoked nor quiet */
  select<C extends Candidate>(ask: Ask, clusters: readonly C[], bar: Bar): Choice<C> {
    const barred = (cluster: C): string | undefined => {
      // A pass down the line can outlast a cluster.
      const live = this.clusters.get(cluster.name);
      const status = live ? this.statusOf(live) : "revoked";
      if (status === "revoked") return "its secret is revoked";
      if (status === "ready" || !cluster.state) return bar(cluster);
      return `it has not reported for over ${formatDuration(this.settings.quietAfterMs)}`;
    };
    const { now } = this;
    return this.charging(ask, (effort) =>
      select(ask, clusters, { now, effort, random: this.#random, barred }),
    );
  }

  /** Gives `decide` the steps of one decision, and charges the job's submitter for those that it takes. */
  charging<T>({ submitter }: Ask, decide: (effort: Effort) => T): T {
    const effort = { stepsLeft: MOST.stepsPerDecision };
    const result = decide(effort);
    const steps = MOST.stepsPerDecision - effort.stepsLeft;
    this.#steps += steps;
    this.submitterDebts.charge(submitter, steps, this.now);
    return result;
  }

  /** One job's turn in a line. If its submitter is over its share, it waits for a later report. */
  retrying(job: LiveJob, changed: readonly LiveCluster[], attempt: () => boolean): Retried {
    if (this.submitterDebts.isOver(job.record.submitter, this.now)) return { work: 1, placed: false };
    const before = this.#steps;
    const placed = attempt();
    const verdicts = changed.length + (placed ? this.clusters.size : 0);
    return { work: verdicts + (this.#steps - before) / STEPS_PER_VERDICT, placed };
  }

  /** Offers it to the best cluster, or puts it in the line. */
  place(job: LiveJob, move?: Move): void {
    const preferred = move && this.decide(job.ask, job.backoffs, move.bar);
    const made = preferred?.cluster ? preferred : this.decide(job.ask, job.backoffs);
    const decision = move ? { ...made, cause: move.cause } : made;
    const { cluster, shape } = decision;
    const number = job.record.decisions + 1;
    this.changes.decisions.push({ jobId: job.record.id, number, decision });
    const message = cluster === null ? whyNone(decision) : null;
    this.move(job, { state: cluster === null ? "waiting" : "assigned", cluster, shape, message });
    this.amend(job, { decisions: number });
  }

  /** From a cluster that has certainly not started it. */
  takeBack(job: LiveJob, why: string, move?: Move): void {
    const cluster = this.cluster(job.record.cluster!);
    job.backoffs.set(cluster.name, why);
    this.#backoffEnds.add([job, cluster], this.now);
    this.#detach(job);
    job.record = { ...job.record, state: "waiting", cluster: null };
    this.place(job, move);
  }

  /** For a change of cluster, or an end. */
  move(job: LiveJob, change: Partial<JobRecord>): void {
    this.#detach(job);
    this.amend(job, change);
    if (isFinal(job.record.state)) this.jobs.delete(job.record.id);
    else this.#attach(job);
  }

  /** For any other change. */
  amend(job: LiveJob, change: Partial<JobRecord>): void {
    const record = { ...job.record, ...change, updatedAt: this.now };
    job.record = record.withdrawing && record.state !== "queued" ? { ...record, withdrawing: false } : record;
    this.withdrawals.note(job);
    this.changes.jobs.set(job.record.id, job.record);
    if (job.record.state !== "assigned") this.#offers.remove(job);
  }

  #attach(job: LiveJob): void {
    const { cluster, state } = job.record;
    if (state === "assigned") this.#offers.add(job, this.now);
    if (cluster === null) this.line.add(job);
    else {
      this.cluster(cluster).add(job);
      this.changes.called.add(cluster);
    }
  }

  #detach(job: LiveJob): void {
    this.#offers.remove(job);
    if (job.record.cluster === null) this.line.remove(job);
    else {
      const cluster = this.cluster(job.record.cluster);
      cluster.remove(job);
      this.line.noteChange(cluster);
    }
  }

  #retry(job: LiveJob, changed: readonly LiveCluster[]): boolean {
    const { winner } = this.select(job.ask, changed, ({ name }) => job.backoffs.get(name));
    if (winner) this.place(job);
    return winner !== undefined;
  }
}
