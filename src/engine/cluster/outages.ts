import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { type Amounts, isDevice } from "../../core/model/amounts.ts";
import type { ClaimAllocation, Inventory } from "../../core/model/devices.ts";
import { makeRole, type NodeSpec, placeholder } from "../../core/model/specs.ts";
import { type Booking, FIRM, makeOwner } from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import { doubled } from "./planned-end.ts";

/** As long as Kubernetes leaves pods on a node that is not ready. */
const BLIP_MS = 5 * MINUTE;
const FIRST_GUESS_MS = 20 * SECOND;

type Whole = Pick<NodeSpec, "capacity" | "inventory">;

interface Outage {
  readonly since: number;
  /** What the node had before. */
  readonly had: Whole;
  readonly booking: Booking;
}

/**
 * A node that stops being ready, a device that vanishes and a pool that goes silent are mostly back within seconds.
 * So at first what is missing is booked like a pod that is about to leave: it takes no start, and every plan stands.
 */
export class Outages {
  readonly #timeline: Timeline;
  readonly #byNode = new Map<string, Outage>();
  readonly #owner = makeOwner({ priority: FIRM, sequence: 0, evictable: false, preemptible: false });

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  get dueAt(): number {
    let at = Infinity;
    for (const { booking } of this.#byNode.values()) at = Math.min(at, booking.end);
    return at;
  }

  /** The nodes that were expected back by now. */
  overdue(now: number): string[] {
    return [...this.#byNode].flatMap(([name, { booking }]) => (booking.end <= now ? name : []));
  }

  /** Puts a node on the timeline, as it is or as it is expected to be again. */
  setNode(name: string, spec: NodeSpec | undefined, now: number): void {
    const timeline = this.#timeline;
    const ongoing = this.#byNode.get(name);
    const before = timeline.graph.find(name)?.spec;
    if (ongoing) timeline.release(ongoing.booking);
    this.#byNode.delete(name);
    const had = ongoing?.had ?? before ?? { capacity: {} };
    const since = Math.min(spec?.downSince ?? now, ongoing?.since ?? now);
    const missing = spec && now < since + BLIP_MS ? missingOf(spec, had.capacity) : undefined;
    if (!spec || !missing) {
      timeline.setNode(name, spec);
      return;
    }
    const { inventory, devices } = withLostDevices(spec.inventory, had.inventory);
    timeline.setNode(name, { ...spec, capacity: missing.whole, inventory, returning: true });
    const booking = timeline.book({
      kind: "held",
      cause: "outage",
      pod: placeholder("", {}, makeRole({ requests: missing.now, perpetual: false, nodeRules: {} })),
      node: timeline.graph.node(name),
      devices,
      owner: this.#owner,
      start: since,
      end: since + Math.min(BLIP_MS, doubled(FIRST_GUESS_MS, now - since)),
      assumed: true,
      leaving: true,
      // A preemptor that has other victims does not wait for long.
      stuck: now - since >= 2 * FIRST_GUESS_MS ? "briefly" : undefined,
    });
    this.#byNode.set(name, { since, had, booking });
  }
}

/** What the node has when it is whole, and what of that is missing now, if anything is. */
function missingOf(spec: NodeSpec, had: Amounts): { whole: Amounts; now: Amounts } | undefined {
  const { capacity, pool, downSince } = spec;
  // Outside users take a pool's units for as long as they like, so only its silence counts.
  if (pool && downSince === undefined) return undefined;
  const lost = Object.entries(had).filter(
    ([name, amount]) => isDevice(name) && amount > (capacity[name] ?? 0),
  );
  const whole = { ...capacity, ...Object.fromEntries(lost) };
  if (downSince !== undefined) return { whole, now: whole };
  const now = Object.fromEntries(lost.map(([name, amount]) => [name, amount - (capacity[name] ?? 0)]));
  return lost.length > 0 ? { whole, now } : undefined;
}

/** An inventory with the devices that it has lost put back, and those as an allocation. */
function withLostDevices(
  now: Inventory | undefined,
  had: Inventory | undefined,
): { inventory: Inventory | undefined; devices: ClaimAllocation[] } {
  const usable = now?.devices.filter(({ unusable }) => !unusable) ?? [];
  const ids = new Set(usable.map(({ id }) => id));
  const lost = had?.devices.filter(({ id, unusable }) => !unusable && !ids.has(id)) ?? [];
  if (lost.length === 0) return { inventory: now, devices: [] };
  const counters = { ...had?.counters, ...now?.counters };
  return {
    inventory: { ...now, devices: [...usable, ...lost], counters },
    devices: [
      { claim: "", devices: lost.map(({ id, pooled }) => ({ id, pooled, request: "", class: "", part: 0 })) },
    ],
  };
}
