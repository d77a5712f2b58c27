import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Estimate } from "../../core/match/verdict.ts";
import type { Reason } from "../../core/model/reasons.ts";
import type { WaitingPod } from "../../engine/ports/view.ts";
import { conditionFor, hasHardlyMoved, type ScheduledCondition, saysMuchTheSame } from "./condition.ts";

/** Whenever a pod ends or starts, every group that waits for room has new counts, or passes from one of these to the other. */
const FOR_ROOM: ReadonlySet<Reason> = new Set(["Resources", "Reserved"]);
/** A line of so few groups is cheap to keep exact. */
const SHORT_LINE = 10;
/** What is said of the free room is put right once it has been wrong for this long on end. A gang's pods end one by one. */
const LASTING_MS = { reserved: SECOND, behind: 10 * MINUTE };
/** The part of the time left by which forecasts go back and forth as jobs end. */
const FORECAST_NOISE = 0.5;

type Waiting = Pick<WaitingPod, "wait" | "estimate">;

/** What a group's pods have been told. */
interface Sentence {
  readonly condition: ScheduledCondition;
  /** The part that says why they wait. */
  readonly cause: string;
  readonly estimate: Estimate | undefined;
  wrongSince?: number;
}

/** Keeps to what each group that waits for room was last told, until there is news that a person would care about. */
export class Sentences {
  readonly #byGroup = new Map<number, Sentence>();
  readonly #provisions: boolean;

  /** @param provisions Berth asks for nodes by ProvisioningRequest */
  constructor(provisions: boolean) {
    this.#provisions = provisions;
  }

  /** What a pod of the group should say now. @param told what it says, which an earlier leader may have written */
  for(
    groupId: number,
    waiting: Waiting,
    told: ScheduledCondition | undefined,
    now: number,
  ): ScheduledCondition {
    const { wait, estimate } = waiting;
    const fresh = conditionFor(waiting, this.#provisions);
    const isAsGood = told?.reason === fresh.reason && saysMuchTheSame(told.message, fresh.message, now);
    if (!FOR_ROOM.has(wait.reason)) {
      this.forget(groupId);
      // Every report of a probe moves a task's figures a little.
      return wait.reason === "WaitingForTask" && isAsGood ? told : fresh;
    }

    const last = this.#byGroup.get(groupId);
    if (last?.condition.reason === fresh.reason && this.#stands(last, waiting, now)) return last.condition;
    const condition = !last && isAsGood && !estimate?.reserved ? told : fresh;
    this.#byGroup.set(groupId, { condition, cause: wait.message, estimate });
    return condition;
  }

  forget(groupId: number): void {
    this.#byGroup.delete(groupId);
  }

  #stands(last: Sentence, { wait: { message }, estimate }: Waiting, now: number): boolean {
    if (isNews(last.estimate, estimate, now)) return false;
    if (this.#byGroup.size <= SHORT_LINE) return last.cause === message && last.estimate?.at === estimate?.at;
    const isRight = saysMuchTheSame(last.cause, message, now) && (estimate || !last.estimate);
    last.wrongSince = isRight ? undefined : (last.wrongSince ?? now);
    return now - (last.wrongSince ?? now) < LASTING_MS[estimate?.reserved ? "reserved" : "behind"];
  }
}

function isNews(was: Estimate | undefined, is: Estimate | undefined, now: number): boolean {
  if (!was) return is !== undefined;
  // A forecast is missing whenever there was no time to make it, which does not make the last one wrong.
  if (!is) return was.reserved || was.at < now;
  if (was.reserved !== is.reserved || was.assumed !== is.assumed) return true;
  const breaksAPromise = was.reserved && !was.assumed && is.at > was.at;
  return breaksAPromise || !hasHardlyMoved(was.at, is.at, now, was.reserved ? undefined : FORECAST_NOISE);
}
