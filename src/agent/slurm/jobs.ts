import { ensure } from "../../core/base/collections.ts";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Clock } from "../../engine/ports/clock.ts";
import type { Commands } from "./commands.ts";
import { recallEndings } from "./history.ts";
import { FORGOTTEN, hasEnded, type JobRecord, type Records } from "./records.ts";
import { type Submission, submitHeld } from "./submission.ts";
import { type Ending, listTasks, type Task } from "./tasks.ts";

/** slurmctld answers first and saves its state up to 5 seconds later, so a crash can undo what is newer than this. */
const SAVED_AFTER_MS = 6 * SECOND;
/** How long slurmdbd is given to hear of an end, which it may do late after an outage. */
const ACCOUNTING_LAG_MS = 10 * MINUTE;

/**
 * The hub's jobs in Slurm. sbatch cannot be made idempotent, so each job is submitted held, and only the submission
 * that is on record is ever released. Any other, as from an sbatch whose reply was lost, is cancelled unrun.
 * Its calls must not overlap.
 */
export class SlurmJobs {
  readonly #commands: Commands;
  readonly #records: Records;
  readonly #clock: Clock;
  /** With the job's id, it is the comment of each submission. */
  readonly #mark: string;
  /** By job, when it was first seen held, and when it was first missed. */
  readonly #heldAt = new Map<string, number>();
  readonly #missedAt = new Map<string, number>();

  constructor(commands: Commands, records: Records, cluster: string, clock: Clock) {
    this.#commands = commands;
    this.#records = records;
    this.#clock = clock;
    this.#mark = `berth:${cluster}:`;
  }

  async submit(jobId: string, submission: Submission): Promise<JobRecord> {
    const slurmId = await submitHeld(this.#commands, submission, jobId, this.#mark + jobId);
    this.#heldAt.set(jobId, this.#clock.now());
    return this.#records.put({ ...recordOf(jobId, slurmId), submission });
  }

  /** The job as it is now. One that is in Slurm under its id with no record, as from a site's own script, is taken on. */
  async find(jobId: string): Promise<JobRecord | undefined> {
    const tasks = await listTasks(this.#commands, `--name=${jobId}`);
    const found = tasks.find((task) => task.started || !(this.#isStray(task) || task.ending));
    const record = this.#records.get(jobId) ?? (found && recordOf(jobId, found.slurmId));
    return (
      record &&
      this.#observe(
        record,
        tasks.filter(({ slurmId }) => slurmId === record.slurmId),
      )
    );
  }

  async cancel(record: JobRecord): Promise<void> {
    if (hasEnded(record)) return;
    await this.#records.put({ ...record, order: "cancel" });
    await this.#commands.run("scancel", [`--name=${record.jobId}`, record.slurmId]);
  }

  /**
   * Later rounds hold the job, and then either cancel it or find that it has started and let it run.
   * Returns false if it is too late.
   */
  async withdraw(jobId: string): Promise<boolean> {
    const record = this.#records.get(jobId);
    if (!record || record.started || record.order === "cancel") return false;
    if (record.order) return true;
    if (hasEnded(record)) return false;
    this.#heldAt.delete(jobId);
    await this.#records.put({ ...record, order: "withdraw" });
    return true;
  }

  async forget(jobId: string): Promise<void> {
    await this.#records.delete(jobId);
    this.#heldAt.delete(jobId);
    this.#missedAt.delete(jobId);
  }

  /** Reads Slurm's queue once, and takes each job's next step. A step that fails holds up no other. */
  async reconcile(): Promise<void> {
    const listedAt = this.#clock.now();
    const bySlurmId = new Map<string, Task[]>();
    for (const task of await listTasks(this.#commands)) ensure(bySlurmId, task.slurmId, () => []).push(task);
    const failures: unknown[] = [];
    const note = (error: unknown): void => void failures.push(error);
    for (const record of this.#records.all()) {
      const { jobId, slurmId } = record;
      // After a crash slurmctld gives out the ids of the jobs that it lost again.
      const tasks =
        bySlurmId
          .get(slurmId)
          ?.filter(({ name, comment }) => name === jobId || comment === this.#mark + jobId) ?? [];
      if (tasks.length > 0) bySlurmId.delete(slurmId);
      if (!hasEnded(record)) await this.#advance(record, tasks, listedAt).catch(note);
    }
    for (const [slurmId, tasks] of bySlurmId)
      if (tasks.every((task) => this.#isStray(task)))
        await this.#commands.run("scancel", [slurmId]).catch(note);
    if (failures.length > 0) throw failures[0];
  }

  async #advance(earlier: JobRecord, tasks: readonly Task[], listedAt: number): Promise<void> {
    if (tasks.length === 0 && earlier.submission && !earlier.order)
      return void (await this.submit(earlier.jobId, earlier.submission));
    const record = await this.#observe(earlier, tasks);
    const { jobId, slurmId, order, submission } = record;
    const live = tasks.filter(({ ending }) => !ending);
    if (live.length === 0) return this.#recall(record);
    const run = (program: string, ...args: string[]) => this.#commands.run(program, [...args, slurmId]);
    const holdIsSaved = () =>
      listedAt - ensure(this.#heldAt, jobId, () => this.#clock.now()) >= SAVED_AFTER_MS;

    if (order === "cancel" || order === "withdrawn") {
      await run("scancel");
    } else if (order === "withdraw" && live.some(({ hold }) => !hold)) {
      // `scancel --state=PENDING` would look first and cancel afterwards. A hold does no harm to a job that has just started.
      this.#heldAt.delete(jobId);
      await run("scontrol", "uhold");
    } else if (order === "withdraw") {
      if (!holdIsSaved()) return;
      await this.#records.put({ ...record, order: "withdrawn" });
      await run("scancel");
    } else if (submission) {
      if (!holdIsSaved()) return;
      await this.#records.put({ ...record, submission: undefined });
      await run("scontrol", "release");
    } else if (live.some(({ hold, requeued }) => hold === "user" && !requeued)) {
      // A release was lost, or a withdrawal came too late. An administrator's hold is of another kind.
      await run("scontrol", "release");
    }
  }

  #observe(record: JobRecord, tasks: readonly Task[]): Promise<JobRecord> {
    if (tasks.length === 0) return Promise.resolve(record);
    const started = record.started || tasks.some((task) => task.started);
    // The job's own id stands in for its tasks until they have been seen.
    const { [record.slurmId]: _, ...known } = record.tasks;
    return this.#records.put({
      ...record,
      submission: started ? undefined : record.submission,
      order: started && record.order !== "cancel" ? undefined : record.order,
      started,
      running: started && tasks.some(({ pending, requeued }) => !pending || !requeued),
      tasks: { ...known, ...Object.fromEntries(tasks.map(({ id, ending }) => [id, ending ?? null])) },
    });
  }

  /** Settles the tasks that slurmctld forgot before they were seen to end. */
  async #recall(record: JobRecord): Promise<void> {
    const { jobId, slurmId, submission, order } = record;
    const missing = Object.keys(record.tasks).filter((id) => !record.tasks[id]);
    if (missing.length === 0) return;
    const neverRan = submission !== undefined || order === "withdrawn";
    const endings = neverRan ? undefined : await recallEndings(this.#commands, slurmId, jobId);
    const now = this.#clock.now();
    const isLate = missing.some((id) => endings?.get(id) === null);
    if (isLate && now - ensure(this.#missedAt, jobId, () => now) < ACCOUNTING_LAG_MS) return;
    const otherwise: Ending = { state: neverRan ? "CANCELLED" : FORGOTTEN, exitCode: 0, signal: 0 };
    await this.#records.put({
      ...record,
      order: submission && order === "withdraw" ? "withdrawn" : order,
      tasks: {
        ...record.tasks,
        ...Object.fromEntries(missing.map((id) => [id, endings?.get(id) ?? otherwise])),
      },
    });
  }

  /** For a task that is on no record. */
  #isStray({ comment, pending, hold, started }: Task): boolean {
    return comment.startsWith(this.#mark) && pending && hold === "user" && !started;
  }
}

function recordOf(jobId: string, slurmId: string): JobRecord {
  return { jobId, slurmId, started: false, running: false, tasks: { [slurmId]: null } };
}
