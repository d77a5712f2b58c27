import { ensure, sum } from "../base/collections.ts";
import { IN_USE, shortageOf } from "../devices/allocate.ts";
import type { AllocatedDevice, ClaimAllocation, DeviceClaim } from "../model/devices.ts";
import { matchesAll } from "../model/node-terms.ts";
import type { Assignment, Booking, Node } from "../timeline/booking.ts";
import { firstTaken, shares } from "../timeline/device-usage.ts";
import { leastFree } from "../timeline/least-free.ts";
import type { Setting } from "./rule.ts";

/** A shared claim that has its devices, or has them reserved, and the node that they are for. */
interface Settlement {
  readonly allocation: ClaimAllocation;
  readonly node: Node;
  /** One of them is another's, at some time before a pod that joined the claim would end. */
  readonly promised?: AllocatedDevice;
}

/** The shared claims that have devices in one view, whether through a pod that is there or one of the gang's own. */
export class Settlements {
  readonly #setting: Setting;
  /** Both are by the claim's key. */
  readonly #booked = new Map<string, Settlement | null>();
  readonly #placed = new Map<string, Settlement>();

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  has(key: string): boolean {
    return this.#get(key) !== undefined;
  }

  /** What a pod on the node gets by joining the claim, or why it cannot. Nothing if it is for the pod to allocate. */
  follow({ name, shared }: DeviceClaim, node: Node): ClaimAllocation | string | undefined {
    const settled = shared === undefined ? undefined : this.#get(shared);
    if (!settled) return undefined;
    if (!reaches(settled, node)) return `out of reach of the devices that claim ${name} has`;
    if (settled.promised) return shortageOf({ name }, settled.promised.request, IN_USE);
    return { ...settled.allocation, claim: name, follows: true };
  }

  /** Follows a pod that is placed, or taken back. */
  count({ node, devices = [] }: Assignment, sign: 1 | -1): void {
    for (const allocation of devices) {
      if (allocation.shared === undefined || allocation.follows) continue;
      if (sign > 0) this.#placed.set(allocation.shared, { allocation, node });
      else this.#placed.delete(allocation.shared);
    }
  }

  #get(key: string): Settlement | undefined {
    return ensure(this.#booked, key, () => this.#find(key)) ?? this.#placed.get(key);
  }

  #find(key: string): Settlement | null {
    const { timeline, view } = this.#setting;
    const met = [...timeline.neighbours.sharers.get(key)].filter(view.meets);
    // Whoever allocates the claim first does so for those that have room reserved.
    const booking = met.find(({ kind }) => kind === "allocation") ?? met[0];
    const allocation = booking?.devices?.find(({ shared }) => shared === key);
    if (!booking || !allocation) return null;
    return { allocation, node: booking.node, promised: this.#promisedOf(allocation, booking) };
  }

  #promisedOf({ shared, devices }: ClaimAllocation, { node, kind }: Booking): AllocatedDevice | undefined {
    const { timeline, view } = this.#setting;
    const { graph, neighbours } = timeline;
    const isOthers = (booking: Booking): boolean => view.meets(booking) && !shares(booking, shared);
    const isKept = (booking: Booking): boolean => booking.kind !== "allocation" && isOthers(booking);
    const kept = [...node.bookings, ...neighbours.pooled].filter(isKept);
    if (kept.length === 0 && kind === "allocation") return undefined;
    const isShort = ({ class: name, part }: AllocatedDevice): boolean =>
      part > 0 &&
      leastFree(node, graph.resource(name), -Infinity, isOthers) <
        sum(devices, (device) => (device.class === name ? device.part : 0));
    // Room that is kept by count names no devices.
    const byCount = kept.some((booking) => !booking.devices);
    return (
      firstTaken(neighbours.pooled, node, devices, isOthers) ?? (byCount ? devices.find(isShort) : undefined)
    );
  }
}

function reaches({ allocation: { reach }, node: home }: Settlement, node: Node): boolean {
  return reach ? node.spec !== undefined && matchesAll(reach, node.spec) : node === home;
}
