import type { Demand } from "../match/demand.ts";
import type { Refusal, Verdict } from "../match/verdict.ts";
import type { Reason } from "../model/reasons.ts";
import type { Booking } from "../timeline/booking.ts";
import { compareStanding } from "../timeline/booking.ts";
import { isSameSlot, type Promised } from "./promises.ts";

/** A demand that waits for one of these might have started, but for a reservation. */
const KEPT_OUT = new Set<Reason>(["Reserved", "WaitingForPool", "OverQuota", "PlacementRules", "Preempting"]);

/** Finds out whether a pass has changed something that the demands earlier in it were judged by. */
export class Unrest {
  readonly #promises: ReadonlyMap<Demand, Promised>;
  #keptOut = false;
  #gaveWay = false;
  #changed = false;
  /** Tenants' turns and standby gangs' places depend on who has started, and on who has a reservation. */
  #turnsMove = false;
  /** A demand has been refused for where or when it would go, and any start can change that. */
  #mayMove = false;

  constructor(promises: ReadonlyMap<Demand, Promised>) {
    this.#promises = promises;
  }

  get callsForPass(): boolean {
    return this.#gaveWay || (this.#changed && this.#turnsMove);
  }

  /** For a demand that has been passed over, perhaps because of a reservation. */
  noteKeptOut(): void {
    this.#keptOut = true;
  }

  /** @param promised the room that the demand had before its turn */
  note(demand: Demand, before: Verdict | undefined, verdict: Verdict, promised: Promised | undefined): void {
    const { owner, standby } = demand.spec;
    this.#mayMove ||= verdict.type === "wait" && verdict.hopeless && isForItsSlot(demand, verdict);
    // Most of a long line.
    if (this.#keptOut && verdict.type === "wait" && before?.type === "wait" && !owner.account && !standby)
      return;
    const has = verdict.type === "wait" && !owner.account ? undefined : this.#promises.get(demand);
    const moved = promised ? !isSameSlot(promised, has) : has !== undefined;
    if (promised && moved) this.#gaveWay ||= this.#keptOut || promised.cause === "preemption";
    this.#gaveWay ||= before?.type === "preempt" && (verdict.type === "wait" || verdict.type === "reserve");
    this.#gaveWay ||= verdict.type === "start" && (this.#mayMove || verdict.bookings.some(outlastsGuess));
    // A demand ahead may have been waiting only for pods to leave, and now has a borrower to evict.
    this.#gaveWay ||= verdict.type === "start" && owner.preemptible && this.#promises.size > 0;
    this.#changed ||= moved || verdict.type === "start";
    this.#turnsMove ||= owner.account !== undefined || standby === true;
    this.#keptOut ||= verdict.type !== "start" && KEPT_OUT.has(verdict.wait.reason);
  }
}

/** A reservation with no limit must keep clear of later ones for ever, and a start leaves it room only for its guessed time. */
function outlastsGuess({ node, end, unlimited }: Booking): boolean {
  if (node.reservations < 2) return false;
  const reservations = [...node.bookings].filter(({ kind }) => kind === "reservation");
  return reservations.some(
    (guess) =>
      guess.unlimited &&
      reservations.some(
        ({ start, owner }) =>
          start >= guess.end && (unlimited || start < end) && compareStanding(owner, guess.owner) < 0,
      ),
  );
}

/** A producer would strand its consumers there, or the slot is behind a maintenance, and so is not reserved. */
function isForItsSlot({ spec }: Demand, { wait: { reason } }: Refusal): boolean {
  return reason === "Reserved" || (reason === "WaitingForStandby" && spec.laterPodSet !== undefined);
}
