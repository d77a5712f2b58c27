import { NO_CLAIMS } from "../../core/model/devices.ts";
import type { Pod } from "../../core/model/specs.ts";
import type { Booking, Entry, Owner } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { ClusterPod } from "../ports/cluster.ts";
import type { BlindSpell, PlannedEnd, RunTime } from "./planned-end.ts";
import { plannedEnd } from "./planned-end.ts";

/** What the planner reads of a booked pod, and can change. */
const PLANNED_BY = ["role", "labels", "volumes", "unhealthy"] as const;

interface Allocation {
  booking: Booking;
  runTime: RunTime;
}

/** The room of each placed pod and lease, by UID, and when that room is expected back. */
export class Allocations {
  lastBlindSpell: BlindSpell | undefined;
  /** Told of each UID whose room has come or gone. */
  onChange: ((uid: string) => void) | undefined;
  readonly #byUid = new Map<string, Allocation>();
  readonly #timeline: Timeline;
  readonly #assumedMs: number;

  constructor(timeline: Timeline, assumedMs: number) {
    this.#timeline = timeline;
    this.#assumedMs = assumedMs;
  }

  get(uid: string): Booking | undefined {
    return this.#byUid.get(uid)?.booking;
  }

  deadlineOf(uid: string): number | undefined {
    return this.#byUid.get(uid)?.runTime.deadline;
  }

  /** The cluster has accepted its deletion. */
  isBeingRemoved(uid: string): boolean {
    return this.#byUid.get(uid)?.runTime.leaving?.accepted === true;
  }

  /** Takes charge of a booking that the planner has made. */
  adopt(made: Booking, runTime: RunTime, changes?: Partial<Entry>): void {
    const booking = changes ? this.#timeline.amend(made, changes) : made;
    this.#byUid.set(booking.pod.uid, { booking, runTime });
    this.onChange?.(booking.pod.uid);
  }

  /** Books a pod that is found on a node, whether or not it fits there. */
  charge(
    pod: Pod,
    nodeName: string,
    owner: Owner,
    start: number,
    runTime: RunTime,
    now: number,
    devices = NO_CLAIMS,
  ): void {
    this.release(pod.uid);
    const node = this.#timeline.graph.node(nodeName);
    const end = this.plannedEnd({ pod, start }, runTime, now);
    this.adopt(
      this.#timeline.book({ kind: "allocation", pod, node, devices, owner, start, ...end, leaving: false }),
      runTime,
    );
  }

  /** Follows a change to a booked pod, such as a resize or its deletion. */
  follow(pod: ClusterPod, now: number): void {
    const booked = this.get(pod.uid)?.pod;
    if (!booked) return;
    if (PLANNED_BY.some((field) => pod[field] !== booked[field])) this.amend(pod.uid, { pod });
    if (pod.goneBy !== undefined) this.expectGone(pod.uid, pod.goneBy, now);
  }

  /** The cluster is removing it. */
  expectGone(uid: string, goneBy: number, now: number): void {
    this.#leave(uid, { goneBy, accepted: true }, now);
  }

  setDeadline(uid: string, deadline: number): void {
    const allocation = this.#byUid.get(uid);
    if (!allocation || allocation.booking.leaving) return;
    allocation.runTime = { deadline };
    const end = deadline + (allocation.booking.pod.role.graceMs ?? 0);
    this.amend(uid, { end, assumed: false, unlimited: false });
  }

  liftDeadline(uid: string, now: number): void {
    const allocation = this.#byUid.get(uid);
    if (!allocation || allocation.booking.leaving) return;
    allocation.runTime = { deadline: undefined };
    this.amend(uid, this.plannedEnd(allocation.booking, allocation.runTime, now));
  }

  /**
   * Berth has decided to end it.
   * @param graceMs how long it gets, if not its own grace period
   */
  markLeaving(uid: string, now: number, graceMs?: number): void {
    const booking = this.get(uid);
    if (!booking || booking.leaving) return;
    this.#leave(uid, { goneBy: now + (graceMs ?? booking.pod.role.graceMs ?? 0), accepted: false }, now);
  }

  /** For a lease that is ending: it goes when the last of these pods does. True if any of them is still leaving. */
  leaveWith(uid: string, pods: readonly string[], now: number): boolean {
    let last: Allocation | undefined;
    for (const allocation of pods.map((pod) => this.#byUid.get(pod)))
      if (allocation?.runTime.leaving && allocation.booking.end > (last?.booking.end ?? -Infinity))
        last = allocation;
    if (last?.runTime.leaving) this.#leave(uid, last.runTime.leaving, now);
    return last !== undefined;
  }

  amend(uid: string, changes: Partial<Entry>): void {
    const allocation = this.#byUid.get(uid);
    if (allocation) allocation.booking = this.#timeline.amend(allocation.booking, changes);
  }

  release(uid: string): void {
    const booking = this.get(uid);
    if (!booking) return;
    this.#timeline.release(booking);
    this.#byUid.delete(uid);
    this.onChange?.(uid);
  }

  /** Gives a new planned end to all that has outlasted its own, and returns the owners. */
  extendOverdue(now: number): Owner[] {
    return this.#timeline.overdue(now).map((booking) => {
      const runTime = this.#byUid.get(booking.pod.uid)?.runTime;
      if (runTime) this.amend(booking.pod.uid, this.plannedEnd(booking, runTime, now));
      return booking.owner;
    });
  }

  plannedEnd(booking: Pick<Booking, "pod" | "start">, runTime: RunTime, now: number): PlannedEnd {
    return plannedEnd(booking, runTime, this.#assumedMs, now, this.lastBlindSpell);
  }

  #leave(uid: string, leaving: NonNullable<RunTime["leaving"]>, now: number): void {
    const allocation = this.#byUid.get(uid);
    if (!allocation) return;
    const { booking } = allocation;
    allocation.runTime = { ...allocation.runTime, leaving };
    const planned = this.plannedEnd(booking, allocation.runTime, now);
    if (!booking.leaving || booking.end !== planned.end) this.amend(uid, { ...planned, leaving: true });
  }
}
