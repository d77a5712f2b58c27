import type { Owner } from "../../core/timeline/booking.ts";
import type { GroupRecord, GroupState, Outcome, Repairs } from "../ports/records.ts";

/** One try at running a group, from its placement until it ends or is undone. */
export interface Attempt {
  /** Holds the attempt's bookings, but for those of its optional pods. */
  readonly owner: Owner;
  startedAt: number;
  succeeded: number;
  /** While members are missing: until when the others wait for them. */
  waitsUntil?: number;
  /** While members are missing: since when their controller could have made them again. */
  lostAt?: number;
  repairs?: Repairs;
  shieldedUntil?: number;
  /** Set once its pods have had notice of its time limit: when that passes. */
  noticeUntil?: number;
  /** Holds the room of its spares, which can be preempted without the gang. */
  spareOwner?: Owner;
  /** The prologue is being asked. */
  prologuePending?: boolean;
}

/** What the record keeps of the phase in which a group began to end. */
export type LastAttempt = Pick<GroupRecord, "state" | "startedAt" | "succeeded">;

export type Phase =
  /** It lacks pods. One that no workload answers for keeps its place only until `waitsUntil`. */
  | { readonly name: "provisional"; waitsUntil?: number }
  | { readonly name: "queued" }
  | { readonly name: "starting" | "standby" | "running"; readonly attempt: Attempt }
  /** Berth has ended it, and its pods are being deleted. It is `delegated` once its workloads have been told to end. */
  | { readonly name: "stopping"; readonly outcome: Outcome; readonly last: LastAttempt; delegated?: boolean }
  | { readonly name: "ended"; readonly outcome: Outcome; readonly last: LastAttempt; readonly at: number };

type PhaseName = Phase["name"];

/** Where each phase can lead, besides to `stopping` and `ended`. A group that is found bound skips `starting`. */
const NEXT: Record<PhaseName, readonly PhaseName[]> = {
  provisional: ["provisional", "queued", "standby", "running"],
  queued: ["provisional", "starting", "standby", "running"],
  starting: ["provisional", "starting", "standby", "running"],
  standby: ["provisional", "starting"],
  running: ["provisional"],
  stopping: [],
  ended: [],
};

export function canFollow(from: PhaseName, to: PhaseName): boolean {
  if (to === "ended") return from !== "ended";
  return to === "stopping" ? NEXT[from].length > 0 : NEXT[from].includes(to);
}

export function isCancelled(outcome: Outcome): boolean {
  return outcome === "Cancelled" || outcome === "Deleted" || outcome === "Abandoned";
}

export function lastAttemptOf(phase: Phase): LastAttempt {
  if ("last" in phase) return phase.last;
  const attempt = "attempt" in phase ? phase.attempt : undefined;
  return { state: phase.name, startedAt: attempt?.startedAt, succeeded: attempt?.succeeded ?? 0 };
}

/** The state that users see, in which a group that is stopping has not changed yet. */
export function stateOf(phase: Phase): GroupState {
  if (phase.name === "ended") return isCancelled(phase.outcome) ? "cancelled" : "finished";
  return phase.name === "stopping" ? phase.last.state : phase.name;
}

/** @param owner is asked for only if the group has started */
export function phaseOf(record: GroupRecord, owner: () => Owner): Phase {
  const { state, outcome, startedAt, succeeded, waitsUntil } = record;
  if (outcome) return { name: "stopping", outcome, last: { state, startedAt, succeeded } };
  if (startedAt !== undefined && (state === "starting" || state === "standby" || state === "running")) {
    const { lostAt, repairs, shieldedUntil, noticeUntil } = record;
    const kept = { startedAt, succeeded, waitsUntil, lostAt, repairs, shieldedUntil, noticeUntil };
    return { name: state, attempt: { owner: owner(), ...kept } };
  }
  return state === "queued" ? { name: state } : { name: "provisional", waitsUntil };
}
