import { DAY, SECOND } from "../core/base/duration.ts";
import type { Report } from "./report.ts";
import { TagSearch } from "./tag-search.ts";
import type { Task } from "./task.ts";
import { Tracker } from "./tracker.ts";
import { Directory } from "./vendors/directory.ts";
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

  static async open(context: Context): Promise<Observer> {
    const directory = new Directory(context);
    const volume = new Volume(context.dir, context.clock, (id) => directory.isWhole(id));
    const podStartedAt = (await volume.stagedAt()) ?? context.clock.now() - DAY;
    return new Observer(context, directory, volume, podStartedAt);
  }

  async askVendors(): Promise<void> {
    if (this.#byTag) await this.#search.run();
    await this.#tracker.poll();
  }

  /** Reads the volume, and waits for no vendor. */
  async report(ended: boolean): Promise<Report> {
    const volume = await this.#volume.read(ended);
    this.#tracker.add(volume.ids);
    this.#byTag &&= volume.ids.length === 0;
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
