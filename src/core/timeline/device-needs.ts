import { ensure } from "../base/collections.ts";
import { type Allocated, allocate, IN_USE, type Stock, shortageOf } from "../devices/allocate.ts";
import { amountsWith } from "../devices/amounts.ts";
import { costOfDevice } from "../devices/best-fit.ts";
import { type Offer, offerOf } from "../devices/offer.ts";
import type { Usage } from "../devices/usage.ts";
import { type Amounts, isDevice } from "../model/amounts.ts";
import type { ClaimAllocation, Inventory } from "../model/devices.ts";
import type { Role } from "../model/specs.ts";
import type { Booking, Node } from "./booking.ts";
import { devicesOf, usageOf } from "./device-usage.ts";

const NO_DEVICES: Inventory = { devices: [] };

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

/**
 * What a role asks of nodes' devices. On most nodes the amounts in its requests say all, and no device is looked at
 * until a pod starts. Elsewhere devices are allocated whenever the node is asked about.
 */
export class DeviceNeeds {
  readonly role: Role;
  /** The classes that it may take devices of. */
  readonly classes: readonly string[];
  /** By slot. An offer is kept only where a count is not enough. */
  readonly #inventories: (Inventory | undefined)[] = [];
  readonly #offers: (Offer | undefined)[] = [];
  readonly #inUse = new Map<string, string>();

  constructor(role: Role) {
    const claimed = role.claims?.flatMap(({ requests }) => requests.flat().map((it) => it.class)) ?? [];
    this.role = role;
    this.classes = [...new Set([...claimed, ...Object.keys(role.requests).filter(isDevice)])];
  }

  /** The amounts in the role's requests say all about its room on the node. */
  isCounted(node: Node): boolean {
    if (!node.inventory && !this.role.claims) return true;
    return !this.#keptOffer(node) && node.uncounted === 0;
  }

  offer(node: Node): Offer {
    return this.#keptOffer(node) ?? offerOf(this.role, node.inventory ?? NO_DEVICES);
  }

  /** How many of the role's pods the node has devices for, up to `most`. What other nodes have a say in is taken to be free. */
  room(node: Node, sight: Sight, most: number): number {
    const offer = this.#ownOffer(node);
    const stock = new NodeStock(node, sight);
    for (let count = 0; count < most; count++) {
      const found = stock.allocate(offer);
      if (typeof found === "string") return count;
      stock.take(this.role.requests, found, 1);
    }
    return most;
  }

  /** Why the node has devices for none of the role's pods, given that it is short of this class if of any. */
  shortage(node: Node, sight: Sight, className: string): string | undefined {
    if (this.isCounted(node))
      return ensure(this.#inUse, className, () => this.#blame(className)) || undefined;
    const found = new NodeStock(node, sight).allocate(this.#ownOffer(node));
    return typeof found === "string" ? found : undefined;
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

  #keptOffer({ slot, inventory = NO_DEVICES }: Node): Offer | undefined {
    if (this.#inventories[slot] === inventory) return this.#offers[slot];
    const offer = offerOf(this.role, inventory);
    // Slots come in any order, and an array with gaps is slow.
    for (const array of [this.#inventories, this.#offers]) while (array.length <= slot) array.push(undefined);
    this.#inventories[slot] = inventory;
    this.#offers[slot] = offer.counted ? undefined : offer;
    return this.#offers[slot];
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

  /** @param had devices that are tried before all others, so that a plan which is checked again stays as it is */
  allocate(offer: Offer, had: readonly ClaimAllocation[] = []): Allocated | string {
    const { usage } = this;
    const kept = new Set(had.flatMap(({ devices }) => devices.map(({ id }) => id)));
    const stock: Stock = {
      usage,
      free: (name) => this.#sight.free(this.#node, name) - (this.#taken.get(name) ?? 0),
      cost: (it) =>
        kept.has(it.device.id)
          ? -Number.MAX_SAFE_INTEGER
          : costOfDevice(it, offer, usage) - (this.#vacated.has(it.device.id) ? 1 : 0),
    };
    return allocate(offer, stock);
  }

  /** Follows a pod that is placed, or taken back. */
  take(requests: Amounts, { allocations }: Pick<Allocated, "allocations">, sign: 1 | -1): void {
    for (const { devices, follows } of allocations)
      for (const device of follows ? [] : devices) this.usage.add(device, sign);
    for (const [name, amount] of Object.entries(amountsWith(requests, allocations)))
      this.#taken.set(name, (this.#taken.get(name) ?? 0) + sign * amount);
  }
}
