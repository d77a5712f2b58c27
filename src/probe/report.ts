import { z } from "zod";

export const REPORT_PATH = "/v1/reports";

export const MOST_TASKS = 1000;
const LONGEST_MESSAGE = 500;
export const MOST_POSITION = 1_000_000;
export const LONGEST_ESTIMATE_SECONDS = 366 * 24 * 3600;
/** Room for a report with every field at its limit, and every character escaped. */
export const MOST_REPORT_BYTES = 3 * 1024 * 1024;

/** Printable ASCII without space or comma, since consumers get the ids as one comma-separated variable. */
export const TaskId = z.string().regex(/^[!-+\--~]{1,256}$/);

export const ResultUri = z
  .string()
  .max(1024)
  .regex(/^[^\p{Cc}\p{Surrogate}]+$/u);

/** `VENDOR.DIGEST`, which is the same for two submissions of the same work to the same device. */
export const Submission = z.string().regex(/^[a-z0-9-]{1,16}\.[0-9a-f]{16}$/);

export const TaskState = z.enum(["queued", "running", "completed", "failed", "cancelled"]);
export type TaskState = z.infer<typeof TaskState>;

export const TaskReport = z.object({
  id: TaskId,
  state: TaskState,
  /** Places from the front: 1 is next. Absent if that is unknown, or if the device is not taking tasks. */
  position: z.int().min(1).max(MOST_POSITION).optional(),
  resultUri: ResultUri.optional(),
  /** Where the hook has noted it. */
  submission: Submission.optional(),
});
export type TaskReport = z.infer<typeof TaskReport>;

export const ProbeProblem = z.object({
  kind: z.enum(["outage", "credentials", "unknown-task"]),
  message: z.string().max(LONGEST_MESSAGE),
});
export type ProbeProblem = z.infer<typeof ProbeProblem>;

/** What a probe has seen. It states facts; the engine decides on release. */
export const Report = z.object({
  /** In order of submission. */
  tasks: z.array(TaskReport).max(MOST_TASKS),
  /** How many more tasks there are than fit in the list. */
  omitted: z.int().min(0).optional(),
  /** False before the first look for tasks, and while more seem to be coming. */
  settled: z.boolean(),
  signalled: z.boolean(),
  /** The application has ended, and the list is complete. */
  final: z.boolean().optional(),
  /** Until every outstanding task is at the front. */
  estimateSeconds: z.number().min(0).max(LONGEST_ESTIMATE_SECONDS).optional(),
  problem: ProbeProblem.optional(),
  /** The vendor's session that the application has opened. */
  session: TaskId.optional(),
  /** Set once the probe has carried out an order to cancel. These are the tasks that it could not cancel, and that still wait. */
  uncancelled: z.array(TaskId).max(MOST_TASKS).optional(),
});
export type Report = z.infer<typeof Report>;

export const ReportReply = z.object({
  /** No consumer waits for the probe, so it may end with its application. */
  done: z.boolean(),
  /** The application's containers have ended. */
  producerExited: z.boolean(),
  /** An order to cancel every task that has not started, those of earlier attempts too. */
  cancel: z.boolean().optional(),
  /** The pod is going and its tasks are to stay in line, so nothing may cancel them on its way out. */
  keep: z.boolean().optional(),
  /** The consumers have ended, so the session may be closed. */
  consumersEnded: z.boolean().optional(),
});
export type ReportReply = z.infer<typeof ReportReply>;
