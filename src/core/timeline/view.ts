import { overlaps } from "../model/span.ts";
import type { Booking, Need, Node, Overrules } from "./booking.ts";
import { FIRM, isPlanned } from "./booking.ts";
import type { Census } from "./census.ts";
import type { ResourceGraph } from "./graph.ts";
import { leastFree } from "./least-free.ts";
import type { Sight } from "./node-stock.ts";
import type { Room } from "./room.ts";
import type { Timeline } from "./timeline.ts";

/** The cluster as one question sees it: now, at a later time, once all has ended, or without some victims. */
export interface View {
  /** The placement will be acted on, not only reserved. */
  readonly immediate: boolean;
  /** It is for a time that is only a guess, so the room that is free now is worth having. */
  readonly guessed?: boolean;
  free(node: Node, resource: number): number;
  /** The booking would be there at some time beside the new pods, so they must keep out of its way. */
  meets(booking: Booking): boolean;
  /** Its pod is there when the new pods start, so they can count on it. */
  finds(booking: Booking): boolean;
}

/** How many pods with those needs a node has room for, up to `most`. */
export function podsIn(
  view: Pick<View, "free">,
  node: Node,
  needs: readonly Need[],
  most = Infinity,
): number {
  let count = most;
  for (const { resource, amount } of needs) {
    count = Math.min(count, Math.floor(view.free(node, resource) / amount));
    if (count <= 0) return 0;
  }
  return count;
}

/** How many pods of a census's role, up to `most`, the node has devices for. */
export function deviceRoom(
  { devices }: Census,
  { graph }: Timeline,
  view: View,
  node: Node,
  most: number,
): number {
  if (most <= 0 || !devices || devices.isCounted(node)) return most;
  return devices.room(node, sightOf(view, graph), most);
}

export function sightOf({ meets, free }: View, graph: ResourceGraph): Sight {
  return { meets, free: (node, name) => free(node, graph.resource(name)) };
}

/** For pods that start now, and must keep clear of reservations that begin before `until`. */
export function viewNow(timeline: Timeline, now: number, until: number): View {
  return {
    immediate: true,
    free(node, resource) {
      const free = timeline.present.free(node, resource);
      if (node.reservations === 0 || until <= now) return free;
      const planned = Math.min(free, timeline.free(node, resource, now, until));
      if (timeline.firm === 0 || timeline.borrowers.size === 0) return planned;
      // A hold or a maintenance evicts nobody, so borrowers stay in its way.
      const stays = (booking: Booking): boolean =>
        (booking.kind !== "reservation" || booking.owner.priority === FIRM) && overlaps(booking, now, until);
      return Math.min(planned, leastFree(node, resource, now, stays));
    },
    meets: (booking) => booking.kind !== "reservation" || (until > now && overlaps(booking, now, until)),
    finds: (booking) => booking.kind === "allocation",
  };
}

export function viewLater(timeline: Timeline, from: number, until: number, overrules?: Overrules): View {
  const meets = (booking: Booking): boolean => timeline.meets(booking, from, until, overrules);
  return {
    immediate: false,
    guessed: timeline.endings.isGuess(from),
    free: (node, resource) => timeline.free(node, resource, from, until, overrules),
    meets,
    finds: (booking) =>
      (booking.kind === "allocation" || isPlanned(booking)) && booking.start <= from && meets(booking),
  };
}

/** At no time in particular. Any pod that runs now may still be there to be joined. */
export function viewOf(room: Room): View {
  return {
    immediate: false,
    free: (node, resource) => room.free(node, resource),
    meets: room.counts,
    finds: (booking) => booking.kind === "allocation",
  };
}

/** As from now, had the bookings that are `gone` been released. */
export function viewWithout(now: number, until: number, gone: (booking: Booking) => boolean): View {
  const meets = (booking: Booking): boolean =>
    booking.kind === "reservation" ? overlaps(booking, now, until) : !gone(booking);
  return {
    immediate: false,
    free: (node, resource) => leastFree(node, resource, now, meets),
    meets,
    finds: (booking) => booking.kind === "allocation" && !gone(booking),
  };
}
