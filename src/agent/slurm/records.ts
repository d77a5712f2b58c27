import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { z } from "zod";
import type { StatusUpdate } from "../../hub/dispatch/life.ts";
import { lockFolder } from "../../store/database/folder-lock.ts";
import { syncPath } from "../../store/database/sync-files.ts";
import { Submission } from "./submission.ts";
import { Ending } from "./tasks.ts";

/** The state of a task that Slurm forgot before the agent saw it end. */
export const FORGOTTEN = "FORGOTTEN";

const JobRecord = z.object({
  jobId: z.uuid(),
  /** The one submission of this job that may run. */
  slurmId: z.string(),
  /** Kept until the hold is lifted. Until then the job cannot have run, so it is submitted again if Slurm loses it. */
  submission: Submission.optional(),
  /** A job is `withdrawn` once it is safely held, and only waits to be cancelled. */
  order: z.enum(["cancel", "withdraw", "withdrawn"]).optional(),
  started: z.boolean(),
  running: z.boolean(),
  /** By id. Slurm forgets an array's early tasks while the later ones run. */
  tasks: z.record(z.string(), Ending.nullable()),
});
export type JobRecord = Readonly<z.infer<typeof JobRecord>>;

export function hasEnded({ tasks }: JobRecord): boolean {
  return Object.values(tasks).every(Boolean);
}

/** What the hub is to hear of a job. */
export function statusOf(record: JobRecord): StatusUpdate {
  const { slurmId, tasks, running, started, order } = record;
  if (!hasEnded(record))
    return { state: running ? "running" : "queued", message: `It is Slurm job ${slurmId}.` };
  if (order === "withdrawn" && !started) return { state: "withdrawn" };
  const endings = Object.entries(tasks).map(([id, ending]) => ({ id, ...ending! }));
  const failed = endings.find(({ state }) => !["COMPLETED", "CANCELLED", FORGOTTEN].includes(state));
  if (failed) {
    const { id, state, exitCode, signal } = failed;
    const cause = exitCode ? `, with exit code ${exitCode}` : signal ? `, by signal ${signal}` : "";
    return {
      state: "failed",
      message: `Slurm job ${id} ended as ${state}${state === "FAILED" ? cause : ""}.`,
    };
  }
  if (endings.some(({ state }) => state === "CANCELLED"))
    return { state: "cancelled", message: `Slurm job ${slurmId} was cancelled.` };
  const forgotten = endings.find(({ state }) => state === FORGOTTEN);
  if (forgotten)
    return {
      state: "failed",
      message: `Slurm no longer knows how its job ${forgotten.id} ended. It may have succeeded.`,
    };
  return { state: "succeeded", message: `It was Slurm job ${slurmId}.` };
}

/** A file for each job whose end the hub has not heard of. Slurm has nothing like a finalizer, so the agent must remember. */
export class Records {
  readonly #folder: string;
  readonly #byJob = new Map<string, JobRecord>();

  constructor(folder: string) {
    this.#folder = resolve(folder);
  }

  /** The folder is then this process's until it ends. */
  async open(): Promise<void> {
    let path = this.#folder;
    try {
      await mkdir(path, { recursive: true, mode: 0o700 });
      await lockFolder(path);
      for (const name of await readdir(this.#folder)) {
        if (!name.endsWith(".json")) continue;
        path = join(this.#folder, name);
        const record = JobRecord.parse(JSON.parse(await readFile(path, "utf8")));
        this.#byJob.set(record.jobId, record);
      }
    } catch (error) {
      throw new Error(
        `${path}: ${error instanceof z.ZodError ? "is not the record of a job" : (error as Error).message}`,
      );
    }
  }

  get(jobId: string): JobRecord | undefined {
    return this.#byJob.get(jobId);
  }

  all(): JobRecord[] {
    return [...this.#byJob.values()];
  }

  /** Resolves once it is on the disk. */
  async put(record: JobRecord): Promise<JobRecord> {
    const text = JSON.stringify(record);
    if (text === JSON.stringify(this.get(record.jobId))) return record;
    const draft = join(this.#folder, "draft");
    await writeFile(draft, text, { mode: 0o600, flush: true });
    await rename(draft, this.#pathOf(record.jobId));
    await syncPath(this.#folder);
    this.#byJob.set(record.jobId, record);
    return record;
  }

  async delete(jobId: string): Promise<void> {
    await rm(this.#pathOf(jobId), { force: true });
    this.#byJob.delete(jobId);
  }

  #pathOf(jobId: string): string {
    return join(this.#folder, `${jobId}.json`);
  }
}
