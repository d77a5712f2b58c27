import { type Allocated, allocate, MOST_SEARCH_STEPS } from "../devices/allocate.ts";
import { amountsWith } from "../devices/amounts.ts";
import { costOfDevice } from "../devices/best-fit.ts";
import type { Candidate, Offer } from "../devices/offer.ts";
import type { Usage } from "../devices/usage.ts";
import type { Amounts } from "../model/amounts.ts";
import { MOST_PER_CLAIM } from "../model/devices.ts";
import type { Booking, Node } from "./booking.ts";
import { devicesOf, usageOf } from "./device-usage.ts";

/** For all the searches that count one node's room. */
const MOST_COUNTING_STEPS = 4 * MOST_SEARCH_STEPS;

/** Which bookings are in the way, and what a node has free of a class by count. */
export interface Sight {
  meets(booking: Booking): boolean;
  free(node: Node, className: string): number;
}

/** One node's devices beside the bookings in sight, and beside whatever is taken from them since. */
export class NodeStock {
  readonly #usage: Usage;
  readonly #node: Node;
  readonly #sight: Sight;
  readonly #taken = new Map<string, number>();

  /** @param pooled the use of the devices that nodes compete for, if all of that is to count */
  constructor(node: Node, sight: Sight, pooled?: Usage) {
    this.#usage = usageOf(node.bookings, sight.meets, (device) => !(pooled && device.pooled), pooled);
    this.#node = node;
    this.#sight = sight;
  }

  /** The devices that fit best. The answer depends on nothing that is out of sight. */
  allocate(offer: Offer): Allocated | string {
    return this.#allocate(offer, (it) => costOfDevice(it, offer, this.#usage));
  }

  /**
   * The devices for a pod to have. A plan for later takes those that other pods leave last, so that backfill has
   * those that are idle sooner.
   * @param lossOf what the usual work would lose with a device, where that is weighed
   */
  pick(offer: Offer, lossOf?: (candidate: Candidate) => number): Allocated | string {
    const vacated = this.#vacated();
    const cost = (it: Candidate): number =>
      costOfDevice(it, offer, this.#usage, lossOf?.(it)) - (vacated.get(it.device.id) ?? 0);
    const best = lossOf || vacated.size > 0 ? this.#allocate(offer, cost) : undefined;
    // The node was judged in the plain order, and in this one the search may give up.
    return typeof best === "object" ? best : this.allocate(offer);
  }

  /** How many pods it can serve, up to `most`. It may take their devices to find out. */
  room(offer: Offer, requests: Amounts, most: number): number {
    const reckoned = this.reckon(offer);
    if (reckoned !== undefined) return Math.min(reckoned, most);
    let count = 0;
    for (let steps = 0; count < most && steps < MOST_COUNTING_STEPS; count++) {
      const found = this.allocate(offer);
      if (typeof found === "string") break;
      this.take(requests, found, 1);
      steps += found.steps;
    }
    return count;
  }

  /** How many times the offer can be served, if it is one request for equal parts of devices that have no say in each other. */
  reckon({ claims }: Offer): number | undefined {
    const [only, other] = claims.flatMap(({ requests }) => requests.flat());
    const [first] = only?.candidates ?? [];
    if (!only || other || !first || only.lack || only.constraints.length > 0) return undefined;
    const { count, candidates, request } = only;
    const { part } = first.allocated;
    if (part === 0 || request.count === "all" || count > MOST_PER_CLAIM) return undefined;
    let times = 0;
    for (const { device, allocated } of candidates) {
      if (device.counters || allocated.part !== part) return undefined;
      const room = this.#usage.room(allocated, device.capacity);
      // A request gets no device twice, so then it matters which are taken first.
      if (room > 1 && count > 1) return undefined;
      times += room;
    }
    return Math.max(0, Math.floor(Math.min(times, this.#free(request.class) / part) / count));
  }

  /** Follows a pod that is placed, or taken back. */
  take(requests: Amounts, { allocations }: Pick<Allocated, "allocations">, sign: 1 | -1): void {
    for (const { devices, follows } of allocations)
      for (const device of follows ? [] : devices) this.#usage.add(device, sign);
    for (const [name, amount] of Object.entries(amountsWith(requests, allocations)))
      this.#taken.set(name, (this.#taken.get(name) ?? 0) + sign * amount);
  }

  /** By id, the devices that pods have now and will have left, with a weight that is higher the later they do. */
  #vacated(): Map<string, number> {
    const leavers = this.#node.byEnd.filter((some) => some.kind === "allocation" && !this.#sight.meets(some));
    const ends = [...new Set(leavers.map(({ end }) => end))];
    const weights = new Map<string, number>();
    for (const leaver of leavers)
      for (const { id } of devicesOf([leaver], () => true))
        weights.set(id, 1 + ends.indexOf(leaver.end) / ends.length);
    return weights;
  }

  #allocate(offer: Offer, cost: (candidate: Candidate) => number): Allocated | string {
    return allocate(offer, { usage: this.#usage, free: (name) => this.#free(name), cost });
  }

  #free(className: string): number {
    return this.#sight.free(this.#node, className) - (this.#taken.get(className) ?? 0);
  }
}
