import { ensure } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import type { Misfit } from "../match/misfit.ts";
import { MisfitWait } from "../match/misfit-wait.ts";
import type { Refusal, Shortfall } from "../match/verdict.ts";
import type { Reason, Wait } from "../model/reasons.ts";
import type { Census } from "../timeline/census.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** How many pods of a role could start now, if they had to keep clear of the reservations until then. */
interface Count {
  readonly until: number;
  readonly pods: number;
}

export function shortfallIn(misfit: Misfit | undefined, { present }: Timeline): Shortfall | undefined {
  const { role, needed } = misfit?.kind === "room" || misfit?.kind === "reserved" ? misfit : {};
  return role && needed ? { role, needed, census: present.census(role) } : undefined;
}

/**
 * Most of a long line lacks room just as it did in the last pass. One count for each role shows that, so those demands
 * are not judged again. Their sentence is written from the counts as they are when it is read.
 */
export class Shortfalls {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #counts = new Map<Census, Count[]>();
  readonly #refusals = new WeakMap<Census, Map<number, Refusal>>();
  #revision = -1;
  #now = -Infinity;

  constructor(timeline: Timeline, matcher: Matcher) {
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  /** Whether what the demand lacked, it lacks still. If so, its verdict stands. */
  keepsOut(demand: Demand, verdict: Refusal, now: number): boolean {
    const { shortfall } = verdict;
    const known = verdict.wait instanceof StandingShortfall;
    if (!shortfall || (!known && shortfall.role.nodeRules.pool) || !this.#lacks(shortfall, demand, now))
      return false;
    if (!known) demand.verdict = this.#refusalFor(shortfall);
    return true;
  }

  #refusalFor(shortfall: Shortfall): Refusal {
    const byNeeded = ensure(this.#refusals, shortfall.census, () => new Map<number, Refusal>());
    return ensure(byNeeded, shortfall.needed, () => ({
      type: "wait",
      wait: new StandingShortfall(shortfall, this.#timeline),
      hopeless: false,
      until: Infinity,
      shortfall,
    }));
  }

  #lacks({ role, needed, census }: Shortfall, demand: Demand, now: number): boolean {
    const { revision, reserved } = this.#timeline;
    if (census.refresh().total < needed) return true;
    if (reserved.size === 0) return false;
    if (revision !== this.#revision || now !== this.#now) this.#counts.clear();
    this.#revision = revision;
    this.#now = now;

    const until = demand.leastUntil(now);
    const counts = ensure(this.#counts, census, () => []);
    for (const count of counts) {
      // The longer the stay, the less room. Pods with no limit are apart, since they may use room that is far off.
      if ((count.until === Infinity) !== (until === Infinity)) continue;
      if (count.pods < needed ? count.until <= until : count.until >= until) return count.pods < needed;
    }
    const pods = this.#matcher.count(role, now, until);
    counts.push({ until, pods });
    return pods < needed;
  }
}

class StandingShortfall implements Wait {
  readonly moreNodesHelp = true;
  readonly #shortfall: Shortfall;
  readonly #timeline: Timeline;

  constructor(shortfall: Shortfall, timeline: Timeline) {
    this.#shortfall = shortfall;
    this.#timeline = timeline;
  }

  get reason(): Reason {
    return this.#shortfall.census.refresh().total < this.#shortfall.needed ? "Resources" : "Reserved";
  }

  get message(): string {
    const { role, needed, census } = this.#shortfall;
    const misfit: Misfit =
      census.refresh().total < needed
        ? { kind: "room", role, needed, fits: census.total, refusals: census.refusals() }
        : { kind: "reserved", firm: this.#timeline.firm > 0 };
    return new MisfitWait(misfit, "present").message;
  }
}
