import type { Job } from "../../job.ts";

/** What a run's time limit may be by now. Berth may or may not have granted what it has not answered. */
export class Limit {
  readonly #job: Job;
  readonly #stated: number[];
  #askedMs = 0;
  #grantedMs = 0;

  constructor(job: Job) {
    this.#job = job;
    this.#stated = [job.limitMs ?? Infinity];
  }

  get longestMs(): number {
    return Math.max(...this.#stated) + this.#askedMs;
  }

  /** No task is told to stop sooner after its start. It may have had its notice before an extension. */
  get shortestTaskMs(): number {
    const { timing: { minTimeMs = Infinity, noticeMs = 0 } = {}, stopMs = 0 } = this.#job;
    return Math.min(minTimeMs, ...this.#stated) - Math.min(noticeMs, stopMs);
  }

  /** The same for a gang. An edit takes the place of its extensions, and so may a shorter start. */
  get shortestMs(): number {
    const stand = this.#stated.length === 1 && this.#job.timing?.minTimeMs === undefined;
    return this.shortestTaskMs + (stand ? this.#grantedMs : 0);
  }

  ask(ms: number): void {
    this.#askedMs += ms;
  }

  grant(ms: number): void {
    this.#grantedMs += ms;
  }

  edit(limitMs: number): void {
    this.#stated.push(limitMs);
  }
}
