import type { Job } from "../../src/sim/job.ts";

interface Running {
  readonly nodes: number;
  readonly end: number;
  readonly plannedEnd: number;
}

/** So many nodes are free from that time until the next step's. */
interface Step {
  readonly at: number;
  free: number;
}

/** A cluster that is only a count of nodes, for trying policies that the engine does not have. */
export class FlatCluster {
  now = 0;
  free: number;
  readonly #plannedMsOf: (job: Job) => number;
  #running: Running[] = [];
  /** It has the reservations that have been made since time last moved. */
  #plan: Step[] = [];

  constructor(nodes: number, plannedMsOf: (job: Job) => number) {
    this.free = nodes;
    this.#plannedMsOf = plannedMsOf;
    this.advance(0);
  }

  get nextEnd(): number {
    return Math.min(...this.#running.map(({ end }) => end));
  }

  advance(now: number): void {
    this.now = now;
    for (const { nodes, end } of this.#running) if (end <= now) this.free += nodes;
    this.#running = this.#running.filter(({ end }) => end > now);
    this.#plan = this.#freedBy("plannedEnd");
  }

  /** Starts the job if that delays no reservation. */
  tryStart(job: Job): boolean {
    const nodes = job.pods.length;
    if (nodes > this.free || !this.#fits(job, this.now)) return false;
    this.#book(job, this.now);
    this.free -= nodes;
    this.#running.push({ nodes, end: this.now + job.runMs, plannedEnd: this.now + this.#plannedMsOf(job) });
    return true;
  }

  reserve(job: Job): void {
    const first = this.#plan.find(({ at }) => this.#fits(job, at));
    if (first) this.#book(job, first.at);
  }

  /** How long it really takes for what runs now to leave room for the job. */
  leastWaitMs({ pods }: Job): number {
    return (this.#freedBy("end").find(({ free }) => free >= pods.length)?.at ?? Infinity) - this.now;
  }

  #freedBy(end: "end" | "plannedEnd"): Step[] {
    let { free } = this;
    const steps = [{ at: this.now, free }];
    for (const running of this.#running.toSorted((a, b) => a[end] - b[end])) {
      free += running.nodes;
      steps.push({ at: running[end], free });
    }
    return steps;
  }

  #fits(job: Job, from: number): boolean {
    const until = from + this.#plannedMsOf(job);
    return this.#plan.every(({ at, free }) => at < from || at >= until || free >= job.pods.length);
  }

  #book(job: Job, from: number): void {
    const until = from + this.#plannedMsOf(job);
    const last = this.#plan.findLastIndex(({ at }) => at <= until);
    const step = this.#plan[last];
    if (step && step.at < until) this.#plan.splice(last + 1, 0, { at: until, free: step.free });
    for (const some of this.#plan) if (some.at >= from && some.at < until) some.free -= job.pods.length;
  }
}
