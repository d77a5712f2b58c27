import { MINUTE, SECOND } from "../core/base/duration.ts";
import { QueuePace } from "../core/queue/queue-pace.ts";
import { backoff } from "../engine/ports/clock.ts";
import { MOST_POSITION, type ProbeProblem, ResultUri, type TaskReport } from "./report.ts";
import type { TaskRef } from "./settings.ts";
import type { TaskStatus } from "./vendors/vendor.ts";

/** A vendor may take a moment to know a task that it has just accepted. */
const NEW_TASK_MS = 30 * SECOND;
const LOOK_EVERY_MS = { place: SECOND, running: 2 * SECOND, newest: 10 * SECOND, other: MINUTE };

/** What is known of one task, and when to look at it next. */
export class Task implements TaskRef {
  readonly id: string;
  submission: string | undefined;
  problem: ProbeProblem | undefined;
  readonly #front: number;
  readonly #foundAt: number;
  #last: { readonly at: number; readonly status: TaskStatus } | undefined;
  #failures = 0;
  /** Overrides the usual pace. */
  #retryAt: number | undefined;
  #pace = new QueuePace();
  /** The clock that the queue's pace is measured by. It stands still while the device is closed. */
  #openMs = 0;

  constructor({ id, submission }: TaskRef, front: number, now: number) {
    this.id = id;
    this.submission = submission;
    this.#front = front;
    this.#foundAt = now;
  }

  get report(): TaskReport {
    const { state = "queued", position, resultUri } = this.#last?.status ?? {};
    // A position that could not be confirmed must release nobody.
    const placed = position !== undefined && state === "queued" && this.#failures === 0;
    return {
      id: this.id,
      state,
      position: placed ? Math.min(position, MOST_POSITION) : undefined,
      resultUri,
      submission: this.submission,
    };
  }

  get stage(): "waiting" | "front" | "over" {
    const { state, position = Infinity } = this.report;
    if (state === "queued") return position <= this.#front ? "front" : "waiting";
    return state === "running" ? "front" : "over";
  }

  get tried(): boolean {
    return this.#last !== undefined || this.#failures > 0;
  }

  /** The `newest` task is the one that a gang usually waits for. */
  dueAt(newest: boolean): number {
    if (this.#retryAt !== undefined) return this.#retryAt;
    if (!this.#last) return newest ? 0 : this.#foundAt;
    const { state, depth = Infinity, hours } = this.#last.status;
    const behind = hours?.open === false ? Infinity : Math.max(1, depth - this.#front);
    const wanted = state === "running" ? LOOK_EVERY_MS.running : behind * LOOK_EVERY_MS.place;
    return this.#last.at + Math.min(wanted, newest ? LOOK_EVERY_MS.newest : LOOK_EVERY_MS.other);
  }

  hurry(now: number): void {
    this.#retryAt ??= now;
  }

  saw(now: number, status: TaskStatus): void {
    const before = this.#last;
    if (before && isOpen(before.status) && isOpen(status)) this.#openMs += now - before.at;
    if (status.depth === undefined) this.#pace = new QueuePace();
    else this.#pace.observe(this.#openMs, status.depth);
    this.#last = {
      at: now,
      status: { ...status, resultUri: ResultUri.safeParse(status.resultUri).data },
    };
    this.#failures = 0;
    this.#retryAt = undefined;
    this.problem = undefined;
  }

  missed(now: number, problem: ProbeProblem): void {
    this.#retryAt = now + backoff(++this.#failures, 2 * SECOND, 15 * SECOND);
    const tooNew = problem.kind === "unknown-task" && now - this.#foundAt < NEW_TASK_MS;
    this.problem = tooNew ? undefined : problem;
  }

  /** How long until it is at the front. */
  estimateMs(now: number): number | undefined {
    if (!this.#last) return undefined;
    if (this.stage !== "waiting") return 0;
    const { at, status } = this.#last;
    if (status.estimateMs !== undefined) return Math.max(0, at + status.estimateMs - now);
    const workMs = this.#pace.untilMs(this.#openMs, this.#front);
    if (workMs === undefined || !status.hours) return workMs;
    const time = status.hours.after(now, workMs);
    return time === undefined ? undefined : time - now;
  }
}

function isOpen({ hours }: TaskStatus): boolean {
  return hours?.open ?? true;
}
