import { Cache } from "./collections.ts";
import type { Demand } from "./demand.ts";
import type { Matcher } from "./match/matcher.ts";
import { MisfitWait, type Wait } from "./reasons.ts";
import type { Timeline } from "./timeline.ts";

/** Tells "busy now" from "never": a group that waiting cannot help must not stand in anybody's way. */
export class Outlook {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #answers = new Cache<{ version: number; wait: Wait | undefined }>();

  constructor(timeline: Timeline, matcher: Matcher) {
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  /** Why the demand would not fit even once every pod that can end has ended, if it would not. */
  hopeless(demand: Demand): Wait | undefined {
    const { lasting, empty } = this.#timeline;
    const particular = this.#matcher.isParticular(demand);
    const answer = this.#answers.get(particular ? demand.identity : demand.shape, () => ({
      version: -1,
      wait: undefined,
    }));
    // Any pod that starts may be the one that an affinity rule was waiting for.
    const current = answer.version === lasting.changes.version && !(demand.sociable && answer.wait);
    if (current) return answer.wait;

    const beside = this.#matcher.misfit(demand, lasting);
    const alone = beside && this.#matcher.misfit(demand, empty);
    answer.version = lasting.changes.version;
    answer.wait = alone ? new MisfitWait(alone, "empty") : beside && new MisfitWait(beside, "lasting");
    return answer.wait;
  }

  sweep(): void {
    this.#answers.sweep();
  }
}
