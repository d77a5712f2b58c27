import { DAY } from "../core/base/duration.ts";
import type { Pod } from "../core/model/specs.ts";
import { type Booking, type Entry, GRACE_MS, makeOwner, type Owner } from "../core/timeline/booking.ts";
import type { Timeline } from "../core/timeline/timeline.ts";
import type { Group } from "./group.ts";
import type { ClusterPod } from "./ports/cluster.ts";

export interface Allocation {
  booking: Booking;
  /** When its time limit passes. */
  deadline: number | undefined;
  /** Missing for other schedulers' pods. */
  readonly group: Group | undefined;
  /** Its group has no more use for this room, and so does not keep it for a replacement. */
  forfeit?: boolean;
}

interface Terms extends Omit<Allocation, "booking"> {
  readonly owner: Owner;
  readonly start: number;
}

/** The room of each placed pod, by UID, and when that room is expected back. */
export class Allocations {
  readonly #byPod = new Map<string, Allocation>();
  readonly #timeline: Timeline;
  readonly #assumedMs: number;

  constructor(timeline: Timeline, assumedMs: number) {
    this.#timeline = timeline;
    this.#assumedMs = assumedMs;
  }

  get(uid: string): Allocation | undefined {
    return this.#byPod.get(uid);
  }

  /** Takes charge of a booking that the planner has made. A pool's goes by its lease's id. */
  adopt(booking: Booking, group: Group, uid = booking.pod.uid): void {
    const allocation = { booking, deadline: group.deadline, group };
    if (uid !== booking.pod.uid) this.#amend(allocation, { pod: { ...booking.pod, uid } });
    this.#byPod.set(uid, allocation);
  }

  /** Books a pod for a group's present attempt, or else for nobody, without asking the planner. */
  chargeFor(group: Group | undefined, pod: Pod, nodeName: string, now: number): void {
    const owner =
      group?.owner ?? makeOwner({ priority: 0, sequence: 0, evictable: false, preemptible: false });
    this.charge(
      pod,
      nodeName,
      { owner, start: group?.startedAt ?? now, deadline: group?.deadline, group },
      now,
    );
  }

  /** Books a pod that is found on a node, whether or not it fits there. */
  charge(pod: Pod, nodeName: string, { owner, start, deadline, group }: Terms, now: number): void {
    this.release(pod.uid);
    const booking = this.#timeline.book({
      kind: "allocation",
      pod,
      node: this.#timeline.graph.node(nodeName),
      volumes: undefined,
      owner,
      start,
      ...this.#planned({ pod, start }, { deadline, group }, now),
      leaving: false,
    });
    this.#byPod.set(pod.uid, { booking, deadline, group });
  }

  /** Follows a change to a booked pod, such as a resize or its deletion. */
  follow(allocation: Allocation, pod: ClusterPod, now: number): void {
    const { role, labels, volumes } = allocation.booking.pod;
    if (pod.role !== role || pod.labels !== labels || pod.volumes !== volumes)
      this.#amend(allocation, { pod });
    if (pod.goneBy !== undefined)
      this.markLeaving(allocation, pod.goneBy > now ? pod.goneBy : now + GRACE_MS);
  }

  /** Brings what a group has had all along under the time limit that has just begun to run. */
  limit(group: Group): void {
    for (const { pod, leaving } of [...group.owner!.bookings]) {
      const allocation = this.#byPod.get(pod.uid);
      if (!allocation || leaving) continue;
      allocation.deadline = group.deadline;
      if (group.deadline !== undefined) this.#amend(allocation, { end: group.deadline, assumed: false });
    }
  }

  markLeaving(allocation: Allocation, goneBy: number): void {
    const { leaving, end } = allocation.booking;
    if (!leaving || end !== goneBy) this.#amend(allocation, { leaving: true, end: goneBy, assumed: false });
  }

  dismiss(allocation: Allocation, now: number): void {
    allocation.forfeit = true;
    this.markLeaving(allocation, now + GRACE_MS);
  }

  /** Keeps the room of a pod that has gone, for as long as its group would have had it. */
  vacate(allocation: Allocation, now: number): void {
    this.#amend(allocation, {
      kind: "vacancy",
      leaving: false,
      ...this.#planned(allocation.booking, allocation, now),
    });
  }

  release(uid: string): void {
    const allocation = this.#byPod.get(uid);
    if (!allocation) return;
    this.#timeline.release(allocation.booking);
    this.#byPod.delete(uid);
  }

  /** Gives a new planned end to all that has outlasted its own, and returns those. */
  extendOverdue(now: number): Allocation[] {
    return this.#timeline.overdue(now).map((booking) => {
      const allocation = this.#byPod.get(booking.pod.uid)!;
      this.#amend(
        allocation,
        booking.leaving ? { end: now + GRACE_MS } : this.#planned(booking, allocation, now),
      );
      return allocation;
    });
  }

  #amend(allocation: Allocation, changes: Partial<Entry>): void {
    allocation.booking = this.#timeline.amend(allocation.booking, changes);
  }

  /** The end is always after `now`. An expected run time doubles each time that it is overrun. */
  #planned(
    { pod, start }: Pick<Booking, "pod" | "start">,
    { deadline, group }: Omit<Allocation, "booking">,
    now: number,
  ): Pick<Booking, "end" | "assumed"> {
    if (deadline !== undefined && deadline <= now) return { end: now + GRACE_MS, assumed: false };
    if (deadline === undefined && pod.role.perpetual) return { end: Infinity, assumed: true };
    const limitMs = deadline === undefined ? undefined : deadline - start;
    let expected = group?.predictedMs ?? limitMs ?? this.#assumedMs;
    const longest = limitMs ?? Math.max(DAY, expected);
    if (now - start >= longest) return { end: Infinity, assumed: true };
    while (expected <= now - start) expected *= 2;
    const end = start + Math.min(expected, longest);
    return { end, assumed: end !== deadline };
  }
}
