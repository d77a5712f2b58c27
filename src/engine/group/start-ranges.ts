import { bisect, ensure } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import type { Estimate, StartRange } from "../../core/match/verdict.ts";
import type { Reason } from "../../core/model/reasons.ts";
import type { Group } from "./group.ts";

/** A range is to hold four true starts in five. It aims higher, since a late start is learned of last. */
const COVERAGE = 0.83;
const ERRORS_KEPT = 1000;
const LEAST_ERRORS = 10;
/** How far each hit or miss moves the share of past errors that a range spans. */
const STEP = 0.003;
/** An error is measured against the wait that was foretold plus this, or the errors of near starts would be huge. */
const PAD_MS = 15 * MINUTE;

/**
 * Estimates of these kinds go wrong in different ways. One at a gate rests on other groups' ends, or on a probe.
 * One over a quota rests on the ends of its own tenant's work.
 */
type Kind = `${"reserved" | "forecast" | "quota" | "gate"}${"" | " assumed"}`;

interface Told {
  readonly at: number;
  readonly scaleMs: number;
  readonly range: StartRange;
}

/**
 * Puts a range around each estimated start, from how far such estimates have been off before.
 * Ranges decide nothing, so what has been learned is not stored.
 */
export class StartRanges {
  readonly #errors = new Map<Kind, Errors>();
  /** The first estimate of each kind that a waiting group was given, which is the one that people plan by. */
  readonly #told = new WeakMap<Group, Map<Kind, Told>>();

  /** The estimate with its range. One that has not moved keeps the range that it had. */
  around(group: Group, estimate: Estimate | undefined, now: number): Estimate | undefined {
    if (!estimate) return undefined;
    const { estimate: before, demands, gate } = group.request;
    const { at, reserved, assumed } = estimate;
    if (before?.range && before.at === at && before.reserved === reserved && before.assumed === assumed)
      return before;
    const verdict = demands[0]?.verdict;
    const reason = verdict?.type === "wait" ? verdict.wait.reason : undefined;
    const kind = kindOf(estimate, demands.length === 0, reason);
    // A time that the user has chosen is no guess.
    if (kind === "gate" && gate?.opensAt === at) return estimate;
    const range = this.#rangeOf(kind, at, now);
    const told = group.attempt ? undefined : ensure(this.#told, group, () => new Map<Kind, Told>());
    if (told && !told.has(kind)) told.set(kind, { at, scaleMs: scaleOf(at, now), range });
    return { ...estimate, range };
  }

  /** For a group that has not been submitted. */
  suppose(estimate: Estimate, reason: Reason | undefined, now: number): StartRange {
    return this.#rangeOf(kindOf({ ...estimate, reserved: false }, false, reason), estimate.at, now);
  }

  noteStart(group: Group, now: number): void {
    for (const [kind, { at, scaleMs, range }] of this.#told.get(group) ?? [])
      this.#errorsOf(kind).add((now - at) / scaleMs, range.earliest <= now && now <= range.latest);
    this.#told.delete(group);
  }

  #rangeOf(kind: Kind, at: number, now: number): StartRange {
    // With no history, a start may come at once or take twice as long, unless limits say that it cannot be late.
    const [early, late] = this.#errorsOf(kind).span ?? [-1, kind === "reserved" || kind === "quota" ? 0 : 1];
    const scaleMs = scaleOf(at, now);
    return {
      earliest: Math.max(Math.min(now, at), Math.floor(at + early * scaleMs)),
      latest: Math.ceil(at + late * scaleMs),
    };
  }

  #errorsOf(kind: Kind): Errors {
    return ensure(this.#errors, kind, () => new Errors());
  }
}

/** The latest errors of one kind of estimate. Those of early starts are negative. */
class Errors {
  readonly #inTurn: number[] = [];
  readonly #sorted: number[] = [];
  /** It rises after a miss and falls after a hit, so that ranges keep up with a workload that changes. */
  #share = COVERAGE;
  #span: readonly [number, number] | undefined;

  /** The narrowest span that holds that share of the errors, and the estimate itself. */
  get span(): readonly [number, number] | undefined {
    if (this.#span || this.#sorted.length < LEAST_ERRORS) return this.#span;
    const sorted = this.#sorted;
    const count = Math.min(sorted.length, Math.ceil(this.#share * (sorted.length + 1)));
    let best: readonly [number, number] = [-Infinity, Infinity];
    for (const [i, last] of sorted.slice(count - 1).entries()) {
      const [early, late] = [Math.min(0, sorted[i] ?? 0), Math.max(0, last)];
      if (late - early < best[1] - best[0]) best = [early, late];
    }
    this.#span = best;
    return best;
  }

  add(error: number, hit: boolean): void {
    const placeOf = (value: number): number => bisect(this.#sorted, (other) => other < value);
    this.#sorted.splice(placeOf(error), 0, error);
    const oldest = this.#inTurn.push(error) > ERRORS_KEPT ? this.#inTurn.shift() : undefined;
    if (oldest !== undefined) this.#sorted.splice(placeOf(oldest), 1);
    this.#share = Math.min(1, Math.max(0.5, this.#share + STEP * (COVERAGE - Number(hit))));
    this.#span = undefined;
  }
}

function kindOf({ reserved, assumed }: Estimate, gated: boolean, reason: Reason | undefined): Kind {
  const forecast = reason === "OverQuota" ? "quota" : "forecast";
  const basis = reserved ? "reserved" : forecast;
  return `${gated ? "gate" : basis}${assumed ? " assumed" : ""}`;
}

function scaleOf(at: number, now: number): number {
  return Math.max(0, at - now) + PAD_MS;
}
