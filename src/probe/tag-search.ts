import { MINUTE, SECOND } from "../core/base/duration.ts";
import { type ProbeProblem, TaskId } from "./report.ts";
import type { Tracker } from "./tracker.ts";
import type { Directory } from "./vendors/directory.ts";
import { type Context, problemOf } from "./vendors/vendor.ts";

const GAP_MS = { first: 10 * SECOND, usual: 30 * SECOND, growing: 2 * SECOND, retry: 10 * SECOND };
/** For the difference between clocks, and for a task that the vendor lists late. */
const OVERLAP_MS = 10 * MINUTE;
/** How long a gang waits for a vendor that is down to say whether there is any task at all. */
const PATIENCE_MS = 2 * MINUTE;

/** Finds tasks by the pod's tag, for a pod that has written no id to the volume. */
export class TagSearch {
  /** The last search found new tasks, so there may be more. */
  growing = false;
  /** Why the search that was insisted on has failed. Others are only a precaution, so theirs is no problem. */
  problem: ProbeProblem | undefined;
  readonly #context: Context;
  readonly #directory: Directory;
  readonly #tracker: Tracker;
  #since: number;
  #dueAt: number;
  #insistence: { readonly at: number } | undefined;

  constructor(context: Context, directory: Directory, tracker: Tracker, podStartedAt: number) {
    this.#context = context;
    this.#directory = directory;
    this.#tracker = tracker;
    this.#since = podStartedAt;
    this.#dueAt = context.clock.now() + GAP_MS.first;
  }

  /** True from `insist` until a search that began after it has given its answer. */
  get owed(): boolean {
    return this.#insistence !== undefined;
  }

  insist(): void {
    this.#insistence = { at: this.#context.clock.now() };
    this.#dueAt = 0;
  }

  async run(): Promise<void> {
    const { clock, log } = this.#context;
    const startedAt = clock.now();
    if (startedAt < this.#dueAt) return;
    const insistence = this.#insistence;
    const problem = await this.#search();
    if (problem) log.warn(`cannot search by tag: ${problem.message}`);
    else this.#since = startedAt;
    if (insistence !== this.#insistence) return;

    if (insistence || !problem) this.problem = problem;
    const again = insistence && problem?.kind === "outage" && clock.now() - insistence.at < PATIENCE_MS;
    if (!again) this.#insistence = undefined;
    this.#dueAt = clock.now() + (again ? GAP_MS.retry : this.growing ? GAP_MS.growing : GAP_MS.usual);
  }

  async #search(): Promise<ProbeProblem | undefined> {
    const outcomes = await Promise.allSettled(
      this.#directory.candidates().map(async (vendor) => (await vendor).search?.(this.#since - OVERLAP_MS)),
    );
    const ids = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" && outcome.value) || []);
    this.growing = this.#tracker.add(ids.flatMap((id) => (TaskId.safeParse(id).success ? { id } : [])));
    const failed = outcomes.find((outcome) => outcome.status === "rejected");
    return failed && ids.length === 0 ? problemOf(failed.reason) : undefined;
  }
}
