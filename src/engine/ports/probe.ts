export const TASK_STATES = ["queued", "running", "completed", "failed", "cancelled"] as const;

/** A piece of work in an outside queue. */
export interface Task {
  readonly id: string;
  readonly state: (typeof TASK_STATES)[number];
  /** Places from the front, where 1 is next. */
  readonly position?: number;
  readonly resultUri?: string;
  /** The same for two submissions of the same work to the same device. */
  readonly submission?: string;
}

/** What a producer's probe has seen. It comes from a tenant's pod, so it can move nothing but its own group. */
export interface ProbeReport {
  /** In order of submission. */
  readonly tasks: readonly Task[];
  /** Older tasks that were left out, to keep the list within its limit. */
  readonly omitted?: number;
  /** No task has been added for a moment. */
  readonly settled: boolean;
  readonly signalled: boolean;
  /** The probe has heard that the application has exited, and has looked for tasks once more since. */
  readonly final?: boolean;
  /** Until every outstanding task is at the front. */
  readonly estimateSeconds?: number;
  readonly problem?: { readonly kind: string; readonly message: string };
  /** The vendor's session that the application has open. */
  readonly session?: string;
  /** Set once the probe has carried out an order to cancel: the tasks that still wait. */
  readonly uncancelled?: readonly string[];
}

export interface ProbeReply {
  /** No consumer waits for the probe, so it may end with its application. */
  readonly done: boolean;
  readonly producerExited: boolean;
  /** An order to cancel every task that has not started. */
  readonly cancel?: boolean;
  /** The pod is going and its tasks are to stay in line, so nothing may cancel them on its way out. */
  readonly keep?: boolean;
  /** No consumer needs the session any more. */
  readonly consumersEnded?: boolean;
}

/** A report in a few figures. */
export interface Progress {
  readonly reportedAt: number;
  readonly tasks: number;
  readonly outstanding: number;
  /** Failed or cancelled. */
  readonly failed: number;
  /** Of the outstanding task that is furthest back. */
  readonly position: number | undefined;
  /** When every outstanding task should be at the front. */
  readonly frontAt: number | undefined;
  readonly problem: string | undefined;
}

export function isOutstanding({ state }: Task): boolean {
  return state === "queued" || state === "running";
}

export function hasFailed({ state }: Task): boolean {
  return state === "failed" || state === "cancelled";
}

export function progressOf(report: ProbeReport, now: number): Progress {
  const { tasks, omitted = 0, estimateSeconds, problem } = report;
  const outstanding = tasks.filter(isOutstanding);
  const positions = outstanding.flatMap(({ position }) => position ?? []);
  return {
    reportedAt: now,
    tasks: tasks.length + omitted,
    outstanding: outstanding.length,
    failed: tasks.filter(hasFailed).length,
    position: positions.length > 0 ? Math.max(...positions) : undefined,
    frontAt: estimateSeconds === undefined ? undefined : now + Math.round(estimateSeconds * 1000),
    problem: problem?.message,
  };
}
