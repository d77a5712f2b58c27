import { DAY, SECOND } from "../core/duration.ts";
import type { Report } from "./report.ts";
import { TagSearch } from "./tag-search.ts";
import { Tracker } from "./tracker.ts";
import { Directory } from "./vendors/directory.ts";
import type { Context } from "./vendors/vendor.ts";
import { Volume } from "./volume.ts";

/** So that a batch in mid-submission releases nobody. */
const SETTLES_MS = 2 * SECOND;

/** Gathers what the volume and the vendors say into a report. */
export class Observer {
  readonly #context: Context;
  readonly #volume: Volume;
  readonly #tracker: Tracker;
  readonly #search: TagSearch;
  /** Until the volume names a task. */
  #byTag = true;
  #signalled = false;
  #ended = false;
  /** What has been reported of the two above. It is never taken back. */
  #told = { signalled: false, final: false };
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

    // Either can release the gang, so it is held back until the list of tasks has caught up with it.
    if ((volume.signalled && !this.#signalled) || (ended && !this.#ended)) search?.insist();
    this.#signalled ||= volume.signalled;
    this.#ended = ended;
    if (!search?.owed) this.#told = { signalled: this.#signalled, final: ended };

    const quiet = this.#context.clock.now() - this.#tracker.grewAt >= SETTLES_MS;
    const summary = this.#tracker.summary();
    const problem = volume.problem ?? summary.problem ?? search?.problem;
    if (problem && problem.message !== this.#problem) this.#context.log.warn(problem.message);
    this.#problem = problem?.message;
    return {
      ...summary,
      settled: quiet && volume.whole && !search?.growing,
      signalled: this.#told.signalled,
      final: this.#told.final || undefined,
      problem,
    };
  }
}
