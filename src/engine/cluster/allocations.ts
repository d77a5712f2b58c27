import { DAY } from "../../core/base/duration.ts";
import type { Pod } from "../../core/model/specs.ts";
import type { Booking, Entry, Owner } from "../../core/timeline/booking.ts";
import { GRACE_MS } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { ClusterPod } from "../ports/cluster.ts";

/** What the end of a pod's room is planned by. */
export interface RunTime {
  /** When its time limit passes. */
  readonly deadline: number | undefined;
  readonly predictedMs?: number;
}

interface Allocation {
  booking: Booking;
  runTime: RunTime;
}

/** The room of each placed pod and lease, by UID, and when that room is expected back. */
export class Allocations {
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

  /** Takes charge of a booking that the planner has made. */
  adopt(made: Booking, runTime: RunTime, changes?: Partial<Entry>): void {
    const booking = changes ? this.#timeline.amend(made, changes) : made;
    this.#byUid.set(booking.pod.uid, { booking, runTime });
  }

  /** Books a pod that is found on a node, whether or not it fits there. */
  charge(pod: Pod, nodeName: string, owner: Owner, start: number, runTime: RunTime, now: number): void {
    this.release(pod.uid);
    const node = this.#timeline.graph.node(nodeName);
    const end = this.plannedEnd({ pod, start }, runTime, now);
    this.adopt(
      this.#timeline.book({ kind: "allocation", pod, node, owner, start, ...end, leaving: false }),
      runTime,
    );
  }

  /** Follows a change to a booked pod, such as a resize or its deletion. */
  follow(pod: ClusterPod, now: number): void {
    const booked = this.get(pod.uid)?.pod;
    if (!booked) return;
    if (pod.role !== booked.role || pod.labels !== booked.labels || pod.volumes !== booked.volumes)
      this.amend(pod.uid, { pod });
    if (pod.goneBy !== undefined) this.markLeaving(pod.uid, pod.goneBy > now ? pod.goneBy : now + GRACE_MS);
  }

  setDeadline(uid: string, deadline: number): void {
    const allocation = this.#byUid.get(uid);
    if (!allocation || allocation.booking.leaving) return;
    allocation.runTime = { deadline };
    this.amend(uid, { end: deadline, assumed: false });
  }

  markLeaving(uid: string, goneBy: number): void {
    const booking = this.get(uid);
    if (!booking?.leaving || booking.end !== goneBy)
      this.amend(uid, { leaving: true, end: goneBy, assumed: false });
  }

  amend(uid: string, changes: Partial<Entry>): void {
    const allocation = this.#byUid.get(uid);
    if (allocation) allocation.booking = this.#timeline.amend(allocation.booking, changes);
  }

  release(uid: string): void {
    const booking = this.get(uid);
    if (booking) this.#timeline.release(booking);
    this.#byUid.delete(uid);
  }

  /** Gives a new planned end to all that has outlasted its own, and returns the owners. */
  extendOverdue(now: number): Owner[] {
    return this.#timeline.overdue(now).map((booking) => {
      const runTime = this.#byUid.get(booking.pod.uid)?.runTime;
      const end =
        runTime && !booking.leaving ? this.plannedEnd(booking, runTime, now) : { end: now + GRACE_MS };
      this.amend(booking.pod.uid, end);
      return booking.owner;
    });
  }

  /** The end is always after `now`. An expected run time doubles each time that it is overrun. */
  plannedEnd(
    { pod, start }: Pick<Booking, "pod" | "start">,
    { deadline, predictedMs }: RunTime,
    now: number,
  ): Pick<Booking, "end" | "assumed"> {
    if (deadline !== undefined && deadline <= now) return { end: now + GRACE_MS, assumed: false };
    if (deadline === undefined && pod.role.perpetual) return { end: Infinity, assumed: true };
    const limitMs = deadline === undefined ? undefined : deadline - start;
    let expected = predictedMs ?? limitMs ?? this.#assumedMs;
    const longest = limitMs ?? Math.max(DAY, expected);
    if (now - start >= longest) return { end: Infinity, assumed: true };
    while (expected <= now - start) expected *= 2;
    const end = start + Math.min(expected, longest);
    return { end, assumed: end !== deadline };
  }
}
