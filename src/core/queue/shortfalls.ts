import { ensure } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import type { Misfit } from "../match/misfit.ts";
import { MisfitWait } from "../match/misfit-wait.ts";
import type { Refusal, Shortfall } from "../match/verdict.ts";
import type { Reason, Wait } from "../model/reasons.ts";
import type { Role } from "../model/specs.ts";
import type { Census } from "../timeline/census.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** How many pods of a role could start now, if they had to keep clear of the reservations until then. */
interface Count {
  readonly until: number;
  readonly pods: number;
}

export function shortfallIn(misfit: Misfit | undefined): Shortfall | undefined {
  const { role, needed } = misfit?.kind === "room" || misfit?.kind === "reserved" ? misfit : {};
  return role && needed ? { role, needed } : undefined;
}

/**
 * Most of a long line lacks room just as it did in the last pass. One count for each role shows that, so those demands
 * are not judged again. Their sentence is written from the counts as they are when it is read.
 */
export class Shortfalls {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #counts = new WeakMap<Census, RoomCount>();

  constructor(timeline: Timeline, matcher: Matcher) {
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  /** Whether what the demand lacked, it lacks still. If so, its verdict stands. */
  keepsOut(demand: Demand, verdict: Refusal, now: number): boolean {
    if (verdict instanceof StandingRefusal) return verdict.holds(now, demand.leastUntil(now));
    const { shortfall } = verdict;
    if (!shortfall || shortfall.role.nodeRules.pool) return false;
    const refusal = this.#refusalFor(shortfall);
    const holds = refusal.holds(now, demand.leastUntil(now));
    if (holds) demand.verdict = refusal;
    return holds;
  }

  #refusalFor(shortfall: Shortfall): StandingRefusal {
    const { role, needed } = shortfall;
    const census = this.#timeline.present.census(role);
    const count = ensure(this.#counts, census, () => new RoomCount(this.#timeline, this.#matcher, role));
    return ensure(
      count.refusals,
      needed,
      () => new StandingRefusal(shortfall, count, new StandingShortfall(shortfall, this.#timeline)),
    );
  }
}

/** The verdict that all demands share which lack room for so many pods of one role. */
export class StandingRefusal implements Refusal {
  readonly type = "wait";
  readonly hopeless = false;
  readonly until = Infinity;
  readonly shortfall: Shortfall;
  readonly wait: Wait;
  readonly #count: RoomCount;

  constructor(shortfall: Shortfall, count: RoomCount, wait: Wait) {
    this.shortfall = shortfall;
    this.wait = wait;
    this.#count = count;
  }

  /** @param until the pods must keep clear of the reservations that begin before this */
  holds(now: number, until: number): boolean {
    return this.#count.isBelow(this.shortfall.needed, now, until);
  }
}

/** How many pods of one role could start now. What it has counted stands until the timeline changes. */
class RoomCount {
  /** By the pods needed. */
  readonly refusals = new Map<number, StandingRefusal>();
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #role: Role;
  #total = 0;
  #counts: Count[] = [];
  #revision = -1;
  #now = -Infinity;

  constructor(timeline: Timeline, matcher: Matcher, role: Role) {
    this.#timeline = timeline;
    this.#matcher = matcher;
    this.#role = role;
  }

  isBelow(needed: number, now: number, until: number): boolean {
    const { revision, reserved, present } = this.#timeline;
    if (revision !== this.#revision || now !== this.#now) {
      this.#total = present.census(this.#role).total;
      this.#counts = [];
      this.#revision = revision;
      this.#now = now;
    }
    if (this.#total < needed || reserved.size === 0) return this.#total < needed;
    for (const count of this.#counts) {
      // The longer the stay, the less room. Pods with no limit are apart, since they may use room that is far off.
      if ((count.until === Infinity) !== (until === Infinity)) continue;
      if (count.pods < needed ? count.until <= until : count.until >= until) return count.pods < needed;
    }
    const pods = this.#matcher.count(this.#role, now, until);
    this.#counts.push({ until, pods });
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
    const { role, needed } = this.#shortfall;
    return this.#timeline.present.census(role).total < needed ? "Resources" : "Reserved";
  }

  get message(): string {
    const { role, needed } = this.#shortfall;
    const census = this.#timeline.present.census(role);
    const misfit: Misfit =
      census.total < needed
        ? { kind: "room", role, needed, fits: census.total, refusals: census.refusals() }
        : { kind: "reserved", firm: this.#timeline.firm > 0 };
    return new MisfitWait(misfit, "present").message;
  }
}
