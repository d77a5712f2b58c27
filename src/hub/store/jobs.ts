import type { Write } from "../../store/batch.ts";
import { MOST } from "../limits.ts";
import {
  type Changes,
  type Contents,
  FINAL_STATES,
  type JobFilter,
  type JobRecord,
  type Stored,
} from "../records.ts";
import type { Decision } from "../schemas.ts";
import { type Db, save, type Tables } from "./schema.ts";

const PRUNED_AT_ONCE = 5000;
/** Postgres refuses these, and a message may quote anyone's text. */
const UNSTORABLE = /[\0\p{Cs}]/gu;

type Row = Tables["berth_hub.jobs"];

function toRow({ submittedAt, updatedAt, queuedAt, withdrawnFrom, message, ...rest }: JobRecord): Row {
  return {
    ...rest,
    submitted_at: new Date(submittedAt),
    updated_at: new Date(updatedAt),
    queued_at: queuedAt === null ? null : new Date(queuedAt),
    withdrawn_from: withdrawnFrom,
    message: message?.replace(UNSTORABLE, "\ufffd") ?? null,
  };
}

function toRecord({ submitted_at, updated_at, queued_at, withdrawn_from, ...rest }: Row): JobRecord {
  return {
    ...rest,
    submittedAt: submitted_at.getTime(),
    updatedAt: updated_at.getTime(),
    queuedAt: queued_at?.getTime() ?? null,
    withdrawnFrom: withdrawn_from,
  };
}

/** Verdicts are most of what the hub writes, and as tuples they take half the room. */
function pack({ verdicts, ...rest }: Decision): string {
  const tuples = verdicts.map(({ cluster, outcome, value, message }) => [cluster, outcome, value, message]);
  return JSON.stringify({ ...rest, verdicts: tuples });
}

function unpack(text: string): Decision {
  const { verdicts, ...rest } = JSON.parse(text);
  const verdictOf = ([cluster, outcome, value, message]: unknown[]) => ({
    cluster,
    outcome,
    value: value ?? undefined,
    message: message ?? undefined,
  });
  return { ...rest, verdicts: verdicts.map(verdictOf) };
}

export function saveJobs({ jobs, contents, decisions }: Changes): Write[] {
  const contentRows = Array.from(contents, ([job_id, { terms, cargo }]) => ({
    job_id,
    terms: JSON.stringify(terms),
    cargo: JSON.stringify(cargo),
  }));
  const decisionRows = decisions
    .filter(({ jobId, number }) => number > jobs.get(jobId)!.decisions - MOST.decisionsPerJob)
    .map(({ jobId, number, decision }) => ({
      job_id: jobId,
      slot: number % MOST.decisionsPerJob,
      number,
      decision: pack(decision),
    }));
  return [
    ...save("berth_hub.jobs", ["id"], Array.from(jobs.values(), toRow)),
    ...save("berth_hub.contents", ["job_id"], contentRows),
    ...save("berth_hub.decisions", ["job_id", "slot"], decisionRows),
  ];
}

export async function liveJobs(db: Db): Promise<Stored["jobs"]> {
  const rows = await db
    .selectFrom("berth_hub.jobs as jobs")
    .innerJoin("berth_hub.contents", "job_id", "id")
    .selectAll("jobs")
    .select("terms")
    .where("state", "not in", FINAL_STATES)
    .orderBy("sequence")
    .execute();
  return rows.map(({ terms, ...row }) => ({ record: toRecord(row), terms: JSON.parse(terms) }));
}

export async function findJobs(
  db: Db,
  ids: readonly string[],
  keys: readonly string[],
): Promise<JobRecord[]> {
  const rows = await db
    .selectFrom("berth_hub.jobs")
    .selectAll()
    .where((is) => is("id", "=", is.fn.any(is.val(ids))).or("key", "=", is.fn.any(is.val(keys))))
    .execute();
  return rows.map(toRecord);
}

export async function listJobs(db: Db, { before, limit, ...equal }: JobFilter): Promise<JobRecord[]> {
  const jobs = db.selectFrom("berth_hub.jobs");
  const older =
    before === undefined
      ? jobs
      : jobs.where("sequence", "<", jobs.select("sequence").where("id", "=", before));
  const rows = await older
    .selectAll()
    .where((is) => is.and(equal))

    .orderBy("sequence", "desc")
    .limit(limit)
    .execute();
  return rows.map(toRecord);
}

export async function contentsOf(db: Db, ids: readonly string[]): Promise<Map<string, Contents>> {
  if (ids.length === 0) return new Map();
  const rows = await db.selectFrom("berth_hub.contents").selectAll().where("job_id", "in", ids).execute();
  return new Map(
    rows.map((row) => [row.job_id, { terms: JSON.parse(row.terms), cargo: JSON.parse(row.cargo) }]),
  );
}

export async function decisionsOf(db: Db, id: string): Promise<Decision[]> {
  const rows = await db
    .selectFrom("berth_hub.decisions")
    .select("decision")
    .where("job_id", "=", id)
    .orderBy("number")
    .execute();
  return rows.map(({ decision }) => unpack(decision));
}

/** Some at a time, to stay within a statement's time limit. */
export async function deleteJobsEndedBefore(db: Db, time: number): Promise<void> {
  const some = db
    .selectFrom("berth_hub.jobs")
    .select("id")
    .where("state", "in", FINAL_STATES)
    .where("updated_at", "<", new Date(time))
    .limit(PRUNED_AT_ONCE);
  for (;;) {
    const { numDeletedRows } = await db
      .deleteFrom("berth_hub.jobs")
      .where("id", "in", some)
      .executeTakeFirst();
    if (numDeletedRows < PRUNED_AT_ONCE) return;
  }
}
