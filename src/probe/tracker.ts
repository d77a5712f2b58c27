import { SECOND } from "../core/base/duration.ts";
import { backoff } from "../engine/ports/clock.ts";
import { LONGEST_ESTIMATE_SECONDS, MOST_TASKS, type Report } from "./report.ts";
import type { TaskRef } from "./settings.ts";
import { Task } from "./task.ts";
import type { Directory } from "./vendors/directory.ts";
import { type Context, problemOf } from "./vendors/vendor.ts";

/** Follows a pod's tasks at their vendors. */
export class Tracker {
  /** When the last new task was found. */
  grewAt = -Infinity;
  newest: Task | undefined;
  readonly #context: Context;
  readonly #directory: Directory;
  readonly #tasks = new Map<string, Task>();
  #nextRoundAt = 0;
  #badRounds = 0;

  constructor(context: Context, directory: Directory) {
    this.#context = context;
    this.#directory = directory;
  }

  get tasks(): Task[] {
    return [...this.#tasks.values()];
  }

  /** Returns whether any was new. */
  add(tasks: readonly TaskRef[]): boolean {
    const { clock, front, log } = this.#context;
    const fresh = tasks.filter(({ id }) => !this.#tasks.has(id));
    for (const task of fresh) this.#tasks.set(task.id, new Task(task, front, clock.now()));
    // A search by tag may have found a task a moment before the hook noted it.
    for (const { id, submission } of tasks) {
      const known = this.#tasks.get(id);
      if (known) known.submission ??= submission;
    }
    const newest = fresh.at(-1);
    if (newest === undefined) return false;
    this.grewAt = clock.now();
    this.newest = this.#tasks.get(newest.id);
    log.info({ found: fresh.length, total: this.#tasks.size }, "following new tasks");
    return true;
  }

  /** At most once a second, looks at the tasks that are longest overdue, as many as the vendor's rate allows. */
  async poll(): Promise<void> {
    const { clock } = this.#context;
    if (clock.now() < this.#nextRoundAt) return;
    const round = await this.#due(clock.now());
    if (round.length === 0) return;
    await Promise.all(round.map((task) => this.#look(task)));
    const bad = round.some(({ problem }) => problem && problem.kind !== "unknown-task");
    this.#badRounds = bad ? this.#badRounds + 1 : 0;
    this.#nextRoundAt = clock.now() + backoff(this.#badRounds + 1, SECOND, 15 * SECOND);
  }

  summary(): Pick<Report, "tasks" | "omitted" | "estimateSeconds" | "problem"> {
    const all = this.tasks;
    const listed = shortlist(all);
    return {
      tasks: listed.map(({ report }) => report),
      omitted: all.length - listed.length || undefined,
      estimateSeconds: estimateSeconds(this.#outstanding(), this.#context.clock.now()),
      problem: all.find(({ problem }) => problem)?.problem,
    };
  }

  async #due(now: number): Promise<Task[]> {
    const outstanding = this.#outstanding();
    const due = outstanding
      .map((task) => ({ task, at: task.dueAt(task === outstanding.at(-1)) }))
      .filter(({ at }) => at <= now)
      .sort((a, b) => a.at - b.at);
    const round: Task[] = [];
    // While the vendor is failing, one look is enough to tell when it is back.
    let most = this.#badRounds > 0 ? 1 : Infinity;
    for (const { task } of due) {
      const vendor = await this.#directory.vendorOf(task).catch(() => undefined);
      most = Math.min(most, vendor?.looksPerSecond ?? most);
      if (round.length >= most) break;
      round.push(task);
    }
    return round;
  }

  async #look(task: Task): Promise<void> {
    const { clock } = this.#context;
    const before = task.stage;
    try {
      const status = await (await this.#directory.vendorOf(task)).look(task.id);
      task.saw(clock.now(), status);
    } catch (error) {
      return task.missed(clock.now(), problemOf(error));
    }
    if (task.stage === before || task.stage === "waiting") return;
    // Older tasks have most likely got at least as far.
    for (const older of this.#tasks.values()) {
      if (older === task) break;
      if (older.stage === "waiting") older.hurry(clock.now());
    }
  }

  #outstanding(): Task[] {
    return this.tasks.filter(({ stage }) => stage !== "over");
  }
}

/** If some must go, those that hold the gang back stay longest, and the newest of each stage. */
function shortlist(all: readonly Task[]): readonly Task[] {
  if (all.length <= MOST_TASKS) return all;
  const byNeed = ["over", "front", "waiting"].flatMap((stage) => all.filter((task) => task.stage === stage));
  const kept = new Set(byNeed.slice(-MOST_TASKS));
  return all.filter((task) => kept.has(task));
}

function estimateSeconds(outstanding: readonly Task[], now: number): number | undefined {
  let longestMs: number | undefined;
  for (const task of outstanding) {
    const ms = task.estimateMs(now);
    if (ms === undefined) return undefined;
    longestMs = Math.max(longestMs ?? 0, ms);
  }
  return longestMs && Math.min(Math.ceil(longestMs / SECOND), LONGEST_ESTIMATE_SECONDS);
}
