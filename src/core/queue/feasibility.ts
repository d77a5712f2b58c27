import { Cache } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import { MisfitWait } from "../match/misfit-wait.ts";
import type { Wait } from "../model/reasons.ts";
import type { Placement } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { viewOf } from "../timeline/view.ts";

interface Answer {
  /** Of the lasting room. */
  version: number;
  wait: Wait | undefined;
  /** The placement that showed it to fit. Checking that again is far cheaper than finding another. */
  witness: Placement;
}

/** Tells "busy now" from "never": a group that waiting cannot help must not stand in anybody's way. */
export class Feasibility {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #answers = new Cache<Answer>();
  readonly #grows: boolean;

  constructor(timeline: Timeline, matcher: Matcher, grows: boolean) {
    this.#grows = grows;
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  /** Why the demand would not fit even once every pod that can end has ended, if it would not. */
  hopeless(demand: Demand): Wait | undefined {
    const { lasting, empty } = this.#timeline;
    const ruled = this.#matcher.dependsOnPodRules(demand);
    const key = ruled ? demand.identity : demand.commonShape;
    const answer = this.#answers.get(key, () => ({ version: -1, wait: undefined, witness: [] }));
    // Any pod that starts may be the one that an affinity rule was waiting for.
    if (answer.version === lasting.changes.version && !(demand.hasPodRules && answer.wait))
      return answer.wait;
    answer.version = lasting.changes.version;
    if (answer.witness.length > 0 && this.#matcher.verify(demand, viewOf(lasting), answer.witness))
      return undefined;

    const beside = this.#matcher.within(demand, lasting);
    const alone = beside.kind === "fit" ? beside : this.#matcher.within(demand, empty);
    answer.witness = beside.kind === "fit" ? beside.placement : [];
    if (alone.kind !== "fit") answer.wait = new MisfitWait(alone, "empty", this.#grows);
    else answer.wait = beside.kind === "fit" ? undefined : new MisfitWait(beside, "lasting", this.#grows);
    return answer.wait;
  }

  sweep(): void {
    this.#answers.sweep();
  }
}
