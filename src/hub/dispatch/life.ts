import { Problem } from "../../http/problem.ts";
import { MOST } from "../limits.ts";
import { type Contents, isFinal, type JobRecord } from "../records.ts";
import type { Dispatcher } from "./dispatcher.ts";

// A job's life: waiting ⇄ assigned → accepted → queued ⇄ running → succeeded, failed or cancelled.
// Once it is accepted, only its cluster's word that it never started can send it elsewhere.

export interface Submission
  extends Contents,
    Pick<JobRecord, "id" | "namespace" | "name" | "kind" | "submitter" | "key" | "digest"> {}

export const REPORTED_STATES = [
  "accepted",
  "declined",
  "queued",
  "running",
  "succeeded",
  "failed",
  "cancelled",
  "withdrawn",
  "kept",
] as const;

/** What a cluster says of one of its jobs. */
export interface StatusUpdate {
  readonly state: (typeof REPORTED_STATES)[number];
  readonly message?: string;
  /** The offer that it answers. A refusal that arrives late must not move a job that has come back and started. */
  readonly offer?: number;
}

export interface Work {
  readonly jobs: readonly JobRecord[];
  readonly cancel: readonly JobRecord[];
  readonly withdraw: readonly JobRecord[];
}

/** @param earlier the job that already has its idempotency key, if one has */
export function submit(dispatcher: Dispatcher, submission: Submission, earlier?: JobRecord): JobRecord {
  const { terms, cargo, ...identity } = submission;
  if (earlier?.digest === identity.digest) return earlier;
  if (earlier) throw new Problem(422, `this Idempotency-Key was used for another job, ${earlier.id}`);
  // Room that has just come free is for those who were waiting.
  dispatcher.line.advance();
  if (dispatcher.jobs.size >= MOST.unfinished)
    throw new Problem(429, `the hub has ${MOST.unfinished} unfinished jobs, which is its limit`);
  if (dispatcher.line.countOf(identity.submitter) >= MOST.waitingPerSubmitter)
    throw new Problem(429, `${MOST.waitingPerSubmitter} of your jobs are waiting, which is the limit`);

  const { now } = dispatcher;
  const unplaced = { state: "waiting", cluster: null, shape: null, message: null, decisions: 0 } as const;
  const times = { sequence: ++dispatcher.lastSequence, submittedAt: now, updatedAt: now, queuedAt: null };
  const orders = { cancelling: false, withdrawing: false, withdrawnFrom: [] };
  const job = dispatcher.admit({ ...identity, ...unplaced, ...times, ...orders }, terms);
  dispatcher.changes.contents.set(identity.id, { terms, cargo });
  dispatcher.place(job);
  return job.record;
}

export function cancel(dispatcher: Dispatcher, record: JobRecord): JobRecord {
  const job = dispatcher.jobs.get(record.id);
  if (!job) return record;
  if (record.cluster === null || record.state === "assigned") {
    dispatcher.move(job, { state: "cancelled", cluster: null, shape: null, message: null });
  } else {
    dispatcher.amend(job, { cancelling: true });
    dispatcher.changes.called.add(record.cluster);
  }
  return job.record;
}

/** What a cluster has yet to act on. It hears of each until it has. */
export function workFor(dispatcher: Dispatcher, cluster: string, limit: number): Work {
  const work: Record<keyof Work, JobRecord[]> = { jobs: [], cancel: [], withdraw: [] };
  const { jobs, withdraws } = dispatcher.cluster(cluster);
  for (const { record, undelivered } of jobs) {
    const asked = record.withdrawing && withdraws && work.withdraw;
    const list = record.cancelling ? work.cancel : undelivered ? work.jobs : asked;
    if (list && list.length < limit) list.push(record);
  }
  return work;
}

export function applyUpdate(
  dispatcher: Dispatcher,
  cluster: string,
  record: JobRecord,
  update: StatusUpdate,
): JobRecord {
  const { state, message = null } = update;
  const refusal = record.cluster === cluster ? whyRefused(record, update) : "is not assigned to this cluster";
  if (refusal) throw new Problem(409, `job ${record.id} ${refusal}`);
  const job = dispatcher.jobs.get(record.id);
  // An end stands, and the reply says which it was.
  if (!job) return record;

  const { now } = dispatcher;
  if (state === "declined" || state === "withdrawn") {
    if (record.cancelling) dispatcher.move(job, { state: "cancelled", message, cancelling: false });
    else if (state === "withdrawn") dispatcher.withdrawals.complete(job);
    else dispatcher.takeBack(job, `it declined the job${message ? `: ${message}` : ""}`);
  } else if (state === "kept") {
    const why = `Its cluster was asked to give it up, and kept it. ${message ?? ""}`.trim();
    if (record.withdrawing) dispatcher.amend(job, { withdrawing: false, queuedAt: now, message: why });
  } else if (isFinal(state)) {
    dispatcher.move(job, { state, message, cancelling: false });
  } else if (state === "accepted") {
    // A cluster may count on its note, so a repeat that arrives late must not erase it.
    dispatcher.amend(job, { state, message: message ?? record.message });
  } else {
    const queuedAt = state === "running" ? null : record.state === "accepted" ? now : record.queuedAt;
    dispatcher.amend(job, { state, message, queuedAt });
  }
  return job.record;
}

function whyRefused(record: JobRecord, update: StatusUpdate): string | undefined {
  const { state, cancelling, cluster, withdrawnFrom, decisions } = record;
  if ((update.offer ?? decisions) !== decisions) return "has been placed again since that offer";
  if (update.state === "withdrawn" && state !== "queued") return `is ${state}, and not queued`;
  // A cluster gives a job up at most once, so this is a late repeat, and the job has come back since.
  if (update.state === "withdrawn" && withdrawnFrom.includes(cluster!))
    return "has been withdrawn from it before";
  if (update.state !== "accepted" && update.state !== "declined")
    return state === "assigned" ? "must be accepted first" : undefined;
  if (state !== "assigned" && state !== "accepted") return `is already ${state}`;
  return cancelling && update.state === "accepted" ? "is being cancelled" : undefined;
}
