import { DAY, SECOND } from "../core/base/duration.ts";
import type { Report } from "./report.ts";
import type { TaskRef } from "./settings.ts";
import { TagSearch } from "./tag-search.ts";
import type { Task } from "./task.ts";
import { Tracker } from "./tracker.ts";
import type { Directory } from "./vendors/directory.ts";
import type { Context } from "./vendors/vendor.ts";
import { Volume } from "./volume.ts";

/** So that a batch in mid-submission releases nobody. */
const SETTLES_MS = 2 * SECOND;

interface Milestones {
  readonly signalled: boolean;
  readonly ended: boolean;
}

/** Gathers what the volume and the vendors say into a report. */
export class Observer {
  readonly #context: Context;
  readonly #volume: Volume;
  readonly #tracker: Tracker;
  readonly #search: TagSearch;
  /** Until the volume names a task. */
  #byTag = true;
  #happened: Milestones = { signalled: false, ended: false };
  #announced = this.#happened;
  /** The newest task when the last of them happened. */
  #awaited: Task | undefined;
  #problem: string | undefined;

  private constructor(context: Context, directory: Directory, volume: Volume, podStartedAt: number) {
    this.#context = context;
    this.#volume = volume;
    this.#tracker = new Tracker(context, directory);
    this.#search = new TagSearch(context, directory, this.#tracker, podStartedAt);
  }

  static async open(context: Context, directory: Directory): Promise<Observer> {
    const volume = new Volume(context.dir, context.clock, (id) => directory.isWhole(id));
    const podStartedAt = (await volume.stagedAt()) ?? context.clock.now() - DAY;
    return new Observer(context, directory, volume, podStartedAt);
  }

  /** Whether the last report has left out a signal that the application has given. */
  get withholdsSignal(): boolean {
    return this.#happened.signalled && !this.#announced.signalled;
  }

  /** Whether a search by tag that was insisted on has yet to answer. */
  get searching(): boolean {
    return this.#byTag && this.#search.owed;
  }

  searchNow(): void {
    this.#search.insist();
  }

  /** The pod's own tasks that have not been seen to start. */
  waiting(): TaskRef[] {
    return this.#tracker.tasks.filter(({ report }) => report.state === "queued");
  }

  /** The tasks of earlier attempts that this pod has not taken over. */
  unadopted(): TaskRef[] {
    const own = new Set(this.#tracker.tasks.map(({ id }) => id));
    return this.#context.earlierTasks.filter(({ id }) => !own.has(id));
  }

  async askVendors(): Promise<void> {
    if (this.#byTag) await this.#search.run();
    await this.#tracker.poll();
  }

  /** Reads the volume, and waits for no vendor. */
  async report(ended: boolean): Promise<Report> {
    const volume = await this.#volume.read(ended);
    this.#tracker.add(volume.tasks);
    this.#byTag &&= volume.tasks.length === 0;
    const search = this.#byTag ? this.#search : undefined;
    const { signalled, ended: final } = this.#announce({ signalled: volume.signalled, ended }, search);

    const quiet = this.#context.clock.now() - this.#tracker.grewAt >= SETTLES_MS;
    const summary = this.#tracker.summary();
    const problem = volume.problem ?? summary.problem ?? search?.problem;
    if (problem && problem.message !== this.#problem) this.#context.log.warn(problem.message);
    this.#problem = problem?.message;
    return {
      ...summary,
      settled: quiet && volume.whole && !search?.growing,
      signalled,
      final: final || undefined,
      problem,
    };
  }

  /**
   * A milestone can release the gang at once, so it is held back until the consumers would get every id, and
   * the newest task's result location. It is never taken back.
   */
  #announce({ signalled, ended }: Milestones, search: TagSearch | undefined): Milestones {
    const before = this.#happened;
    if ((signalled && !before.signalled) || (ended && !before.ended)) {
      this.#happened = { signalled: signalled || before.signalled, ended };
      this.#awaited = undefined;
      search?.insist();
    }
    if (search?.owed) return this.#announced;
    this.#awaited ??= this.#tracker.newest;
    if (this.#awaited?.tried ?? true) this.#announced = this.#happened;
    return this.#announced;
  }
}
