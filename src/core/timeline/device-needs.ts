import { ensure } from "../base/collections.ts";
import { type Allocated, allocate, IN_USE, type Stock, shortageOf } from "../devices/allocate.ts";
import { amountsWith } from "../devices/amounts.ts";
import { costOfDevice } from "../devices/best-fit.ts";
import { type Candidate, type Offer, offerOf } from "../devices/offer.ts";
import type { Usage } from "../devices/usage.ts";
import { type Amounts, isDevice } from "../model/amounts.ts";
import { type Inventory, MOST_PER_CLAIM, NO_DEVICES } from "../model/devices.ts";
import type { Role } from "../model/specs.ts";
import type { Booking, Node } from "./booking.ts";
import { devicesOf, usageOf } from "./device-usage.ts";

/** Which bookings are in the way, and what a node has free of a class by count. */
export interface Sight {
  meets(booking: Booking): boolean;
  free(node: Node, className: string): number;
}

/** What roles ask of devices, if they ask anything. Roles for which this is the same can share their `DeviceNeeds`. */
export function deviceKeyOf({ requests, claims, nodeRules }: Role): string | undefined {
  const amounts = nodeRules.pool ? [] : Object.entries(requests).filter(([name]) => isDevice(name));
  return claims || amounts.length > 0 ? JSON.stringify([amounts, claims]) : undefined;
}

/** What holds for all nodes whose devices a role cannot tell apart. */
interface Likeness {
  readonly counted: boolean;
  /** For such a node on which no device is booked, by the question and what it has free. */
  rooms?: Map<string, number>;
  shortages?: Map<string, string>;
}

/**
 * What a role asks of nodes' devices. On most nodes the amounts in its requests say all, and no device is looked at
 * until a pod starts. Elsewhere devices are allocated whenever the node is asked about.
 */
export class DeviceNeeds {
  readonly role: Role;
  /** The classes that it may take devices of. */
  readonly classes: readonly string[];
  readonly #readsAttributes: boolean;
  /** By make, or by inventory if the role reads attributes. */
  readonly #byKind = new WeakMap<object, Likeness>();
  /** By slot. An offer is kept only where a count is not enough. */
  readonly #inventories: (Inventory | undefined)[] = [];
  readonly #likenesses: (Likeness | undefined)[] = [];
  readonly #offers: (Offer | undefined)[] = [];
  readonly #inUse = new Map<string, string>();

  constructor(role: Role) {
    const claimed = role.claims?.flatMap(({ requests }) => requests.flat().map((it) => it.class)) ?? [];
    this.role = role;
    this.classes = [...new Set([...claimed, ...Object.keys(role.requests).filter(isDevice)])];
    this.#readsAttributes = (role.claims ?? []).some(
      ({ requests, constraints }) =>
        constraints?.length || requests.flat().some((it) => it.selectors?.length),
    );
  }

  /** The amounts in the role's requests say all about its room on the node. */
  isCounted(node: Node): boolean {
    if (!node.inventory && !this.role.claims) return true;
    return this.likenessOf(node).counted && node.uncounted === 0;
  }

  offer(node: Node): Offer {
    const { counted } = this.likenessOf(node);
    const offer = this.#offers[node.slot] ?? offerOf(this.role, node.inventory ?? NO_DEVICES);
    if (!counted) this.#offers[node.slot] = offer;
    return offer;
  }

  /** The same object for nodes whose offers differ only in the devices' names. */
  likenessOf({ slot, make, inventory = NO_DEVICES }: Node): Likeness {
    const known = this.#inventories[slot] === inventory ? this.#likenesses[slot] : undefined;
    if (known) return known;
    // Slots come in any order, and an array with gaps is slow.
    while (this.#inventories.length <= slot)
      for (const array of [this.#inventories, this.#likenesses, this.#offers]) array.push(undefined);
    this.#inventories[slot] = inventory;
    this.#offers[slot] = undefined;
    this.#likenesses[slot] = ensure(this.#byKind, this.#readsAttributes || !make ? inventory : make, () => {
      const offer = offerOf(this.role, inventory);
      if (!offer.counted) this.#offers[slot] = offer;
      return { counted: offer.counted };
    });
    return this.#likenesses[slot];
  }

  /** How many of the role's pods the node has devices for, up to `most`. What other nodes have a say in is taken to be free. */
  room(node: Node, sight: Sight, most: number): number {
    const key = this.#idleKey(node, sight);
    if (key === undefined) return this.#room(node, sight, most);
    const likeness = this.likenessOf(node);
    likeness.rooms ??= new Map();
    return ensure(likeness.rooms, `${most}${key}`, () => this.#room(node, sight, most));
  }

  /** Why the node has devices for none of the role's pods, given that it is short of this class if of any. */
  shortage(node: Node, sight: Sight, className: string): string | undefined {
    if (this.isCounted(node))
      return ensure(this.#inUse, className, () => this.#blame(className)) || undefined;
    const key = this.#idleKey(node, sight);
    if (key === undefined) return this.#shortage(node, sight) || undefined;
    const likeness = this.likenessOf(node);
    likeness.shortages ??= new Map();
    return ensure(likeness.shortages, key, () => this.#shortage(node, sight)) || undefined;
  }

  #room(node: Node, sight: Sight, most: number): number {
    const offer = this.#ownOffer(node);
    const stock = new NodeStock(node, sight);
    const reckoned = stock.reckon(offer);
    if (reckoned !== undefined) return Math.min(reckoned, most);
    for (let count = 0; count < most; count++) {
      const found = stock.allocate(offer);
      if (typeof found === "string") return count;
      stock.take(this.role.requests, found, 1);
    }
    return most;
  }

  #shortage(node: Node, sight: Sight): string {
    const found = new NodeStock(node, sight).allocate(this.#ownOffer(node));
    return typeof found === "string" ? found : "";
  }

  #blame(className: string): string {
    for (const claim of this.role.claims ?? []) {
      const request = claim.requests.flat().find((some) => some.class === className);
      if (request) return shortageOf(claim, request.name, IN_USE);
    }
    return "";
  }

  #ownOffer(node: Node): Offer {
    const offer = this.offer(node);
    return { ...offer, claims: offer.claims.filter(({ claim }) => claim.shared === undefined) };
  }

  /** What an answer depends on beside the node's likeness. Nothing if that includes its bookings' devices. */
  #idleKey(node: Node, sight: Sight): string | undefined {
    for (const { devices } of node.bookings) if (devices) return undefined;
    let key = "";
    for (const name of this.classes) key += ` ${sight.free(node, name)}`;
    return key;
  }
}

/** One node's devices beside the bookings in sight, and beside whatever is taken from them since. */
export class NodeStock {
  readonly usage: Usage;
  readonly #node: Node;
  readonly #sight: Sight;
  readonly #taken = new Map<string, number>();
  /** The devices that pods have now, and will have left. A plan for later takes these, and leaves the idle ones to backfill. */
  readonly #vacated = new Set<string>();

  /** @param pooled the use of the devices that nodes compete for, if all of that is to count */
  constructor(node: Node, sight: Sight, pooled?: Usage) {
    this.usage = usageOf(node.bookings, sight.meets, (device) => !(pooled && device.pooled), pooled);
    this.#node = node;
    this.#sight = sight;
    const isVacated = (booking: Booking): boolean => booking.kind === "allocation" && !sight.meets(booking);
    for (const { id } of devicesOf(node.bookings, isVacated)) this.#vacated.add(id);
  }

  /** @param lossOf what the usual work would lose with a device, where that is weighed */
  allocate(offer: Offer, lossOf?: (candidate: Candidate) => number): Allocated | string {
    const { usage } = this;
    const stock: Stock = {
      usage,
      free: (name) => this.#free(name),
      cost: (it) => costOfDevice(it, offer, usage, lossOf?.(it)) - (this.#vacated.has(it.device.id) ? 1 : 0),
    };
    return allocate(offer, stock);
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
      const room = this.usage.room(allocated, device.capacity);
      // A request gets no device twice, so then it matters which are taken first.
      if (room > 1 && count > 1) return undefined;
      times += room;
    }
    return Math.max(0, Math.floor(Math.min(times, this.#free(request.class) / part) / count));
  }

  /** Follows a pod that is placed, or taken back. */
  take(requests: Amounts, { allocations }: Pick<Allocated, "allocations">, sign: 1 | -1): void {
    for (const { devices, follows } of allocations)
      for (const device of follows ? [] : devices) this.usage.add(device, sign);
    for (const [name, amount] of Object.entries(amountsWith(requests, allocations)))
      this.#taken.set(name, (this.#taken.get(name) ?? 0) + sign * amount);
  }

  #free(className: string): number {
    return this.#sight.free(this.#node, className) - (this.#taken.get(className) ?? 0);
  }
}
