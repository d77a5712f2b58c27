import { type Booking, GRACE_MS, type Owner } from "../core/booking.ts";
import { DAY } from "../core/duration.ts";
import type { Timeline } from "../core/timeline.ts";
import type { ClusterPod } from "./cluster.ts";
import type { Group } from "./group.ts";

export interface Allocation {
  booking: Booking;
  /** When its time limit passes. */
  readonly deadline: number | undefined;
  /** Missing for other schedulers' pods. */
  readonly group: Group | undefined;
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

  /** Takes charge of a booking that the planner has made. */
  adopt(booking: Booking, group: Group): void {
    this.#byPod.set(booking.pod.uid, { booking, deadline: group.deadline, group });
  }

  /** Books a pod that is found on a node, whether or not it fits there. */
  charge(pod: ClusterPod, nodeName: string, { owner, start, deadline, group }: Terms, now: number): void {
    this.release(pod.uid);
    const booking = this.#timeline.book({
      kind: "allocation",
      pod,
      node: this.#timeline.graph.node(nodeName),
      volumes: undefined,
      owner,
      start,
      end: this.#plannedEnd({ pod, start }, deadline, now),
      assumed: deadline === undefined,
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

  markLeaving(allocation: Allocation, goneBy: number): void {
    const { leaving, end } = allocation.booking;
    if (!leaving || end !== goneBy) this.#amend(allocation, { leaving: true, end: goneBy, assumed: false });
  }

  /** Keeps the room of a pod that has gone, for as long as its group would have had it. */
  vacate(allocation: Allocation, now: number): void {
    const { booking, deadline } = allocation;
    const end = this.#plannedEnd(booking, deadline, now);
    this.#amend(allocation, { kind: "vacancy", leaving: false, end, assumed: deadline === undefined });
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
      const end = booking.leaving ? now + GRACE_MS : this.#plannedEnd(booking, allocation.deadline, now);
      this.#amend(allocation, { end });
      return allocation;
    });
  }

  #amend(allocation: Allocation, changes: Partial<Booking>): void {
    allocation.booking = this.#timeline.amend(allocation.booking, changes);
  }

  /** Always after `now`. */
  #plannedEnd(
    { pod, start }: Pick<Booking, "pod" | "start">,
    deadline: number | undefined,
    now: number,
  ): number {
    if (deadline !== undefined) return deadline > now ? deadline : now + GRACE_MS;
    const elapsed = now - start;
    if (pod.role.perpetual || elapsed >= Math.max(DAY, this.#assumedMs)) return Infinity;
    let assumed = this.#assumedMs;
    while (assumed <= elapsed) assumed = Math.min(2 * assumed, DAY);
    return start + assumed;
  }
}
