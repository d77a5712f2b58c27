import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import type { Clock } from "../../engine/ports/clock.ts";
import type { ProbeProblem, TaskState } from "../report.ts";
import type { Settings } from "../settings.ts";

export const CALL_TIMEOUT_MS = 15 * SECOND;

export interface Context extends Settings {
  readonly clock: Clock;
  readonly log: Logger;
}

/** One look at one task. */
export interface TaskStatus {
  readonly state: TaskState;
  /** A cancellation is under way. The task may yet run, so it counts as queued. */
  readonly cancelling?: boolean;
  readonly resultUri?: string;
  /** Places from the front, where that is certain and the device is taking tasks. It can release a gang. */
  readonly position?: number;
  /** The best guess at the same. It serves only the estimate. */
  readonly depth?: number;
  /** The vendor's own estimate, which then replaces Berth's. */
  readonly estimateMs?: number;
  /** Absent if the device is always open. */
  readonly hours?: Hours;
}

/** When a device takes tasks. */
export interface Hours {
  readonly open: boolean;
  /** The time by which it will have been open for `workMs` more, if that is known. */
  after(now: number, workMs: number): number | undefined;
}

export interface Vendor {
  /** How many looks a probe may take each second. Quotas are shared by a whole account. */
  readonly looksPerSecond: number;
  look(id: string): Promise<TaskStatus>;
  /** Called only for a task that has just been seen to wait. */
  cancel(id: string): Promise<void>;
  /** The ids of the tasks with this pod's tag, oldest first. It may leave out those made before `since`. */
  search?(since: number): Promise<string[]>;
}

/** A failure whose message is fit for a pod's status: it holds no secret and none of the vendor's words. */
export class Fault extends Error {
  readonly kind: ProbeProblem["kind"];

  constructor(kind: ProbeProblem["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export function problemOf(error: unknown): ProbeProblem {
  if (error instanceof Fault) return { kind: error.kind, message: error.message };
  return { kind: "outage", message: `the vendor's reply was not understood (${codeOf(error)})` };
}

/** An error's message may quote a URL, an account or a key. Its code does not. */
export function codeOf(error: unknown): string {
  const { code, name } = error as NodeJS.ErrnoException;
  return String(typeof code === "string" ? code : name).slice(0, 80);
}

export function kindOfStatus(status: number | undefined): ProbeProblem["kind"] {
  if (status === 401 || status === 403) return "credentials";
  return status === 400 || status === 404 ? "unknown-task" : "outage";
}
