import { ensure, sum } from "../base/collections.ts";
import { IN_USE, shortageOf } from "../devices/allocate.ts";
import { type Offer, offerOf } from "../devices/offer.ts";
import { Selection, type Verdicts } from "../devices/selection.ts";
import { isDevice } from "../model/amounts.ts";
import { type ClaimAllocation, type Inventory, NO_DEVICES } from "../model/devices.ts";
import type { Role } from "../model/specs.ts";
import type { Node } from "./booking.ts";
import { usageKeyOf } from "./device-usage.ts";
import { NodeStock, type Sight } from "./node-stock.ts";

// Tenants write the claims, so what is kept for one role is bounded.
const MOST_CANDIDATES = 100_000;
const MOST_ANSWERS = 16_384;

/** What roles ask of devices, if they ask anything. Roles for which this is the same can share their `DeviceNeeds`. */
export function deviceKeyOf({ requests, claims, nodeRules }: Role): string | undefined {
  const amounts = nodeRules.pool ? [] : Object.entries(requests).filter(([name]) => isDevice(name));
  return claims || amounts.length > 0 ? JSON.stringify([amounts, claims]) : undefined;
}

/** What holds for all nodes whose devices a role cannot tell apart. */
interface Likeness {
  readonly id: number;
  readonly verdicts: Verdicts;
  readonly counted: boolean;
}

/** What holds for those of them on which the same is in use. */
interface Answers {
  /** How many pods fit, when up to `most` were counted. */
  room?: { readonly count: number; readonly most: number };
  trial?: number | string;
}

/**
 * What a role asks of nodes' devices. On most nodes the amounts in its requests say all, and no device is looked at
 * until a pod starts. Elsewhere devices are allocated, once for all the nodes that are alike.
 */
export class DeviceNeeds {
  readonly role: Role;
  /** The classes that it may take devices of. */
  readonly classes: readonly string[];
  readonly #selection: Selection;
  /** By make, and then by what its selection reads. */
  readonly #byMake = new WeakMap<object, Map<string, Likeness>>();
  readonly #byInventory = new WeakMap<Inventory, Likeness>();
  /** By slot. */
  readonly #inventories: (Inventory | undefined)[] = [];
  readonly #likenesses: (Likeness | undefined)[] = [];
  readonly #answers = new Map<string, Answers>();
  readonly #inUse = new Map<string, string>();
  /** Only where a count is not enough. */
  #kept = { offers: new WeakMap<Inventory, Offer>(), candidates: 0 };
  #nextId = 0;

  constructor(role: Role) {
    const claimed = role.claims?.flatMap(({ requests }) => requests.flat().map((it) => it.class)) ?? [];
    this.role = role;
    this.classes = [...new Set([...claimed, ...Object.keys(role.requests).filter(isDevice)])];
    this.#selection = new Selection(role.claims ?? []);
  }

  /** The amounts in the role's requests say all about its room on the node. */
  isCounted(node: Node): boolean {
    if (!node.inventory && !this.role.claims) return true;
    return this.likenessOf(node).counted && node.uncounted === 0;
  }

  offer(node: Node): Offer {
    const { inventory = NO_DEVICES } = node;
    const known = this.#kept.offers.get(inventory);
    if (known) return known;
    const offer = offerOf(this.role, inventory, this.likenessOf(node).verdicts);
    if (offer.counted) return offer;
    if (this.#kept.candidates > MOST_CANDIDATES) this.#kept = { offers: new WeakMap(), candidates: 0 };
    this.#kept.offers.set(inventory, offer);
    for (const { requests } of offer.claims)
      this.#kept.candidates += sum(requests.flat(), ({ candidates }) => candidates.length || 1);
    return offer;
  }

  /** The devices that were once chosen for a claim would still do, whatever is in use. */
  isOffered(node: Node, { devices }: ClaimAllocation): boolean {
    const all = this.offer(node).claims.flatMap(({ requests }) => requests.flat());
    return devices.every(({ id }) => all.some((it) => it.candidates.some(({ device }) => device.id === id)));
  }

  /** The same object for nodes whose offers differ only in the devices' names. */
  likenessOf({ slot, make, inventory = NO_DEVICES }: Node): Likeness {
    const known = this.#inventories[slot] === inventory ? this.#likenesses[slot] : undefined;
    if (known) return known;
    // Slots come in any order, and an array with gaps is slow.
    while (this.#inventories.length <= slot)
      for (const array of [this.#inventories, this.#likenesses]) array.push(undefined);
    const alike = ensure(this.#byMake, make ?? inventory, () => new Map<string, Likeness>());
    const [first] = this.#selection.readsNothing ? alike.values() : [];
    this.#inventories[slot] = inventory;
    this.#likenesses[slot] =
      first ?? ensure(this.#byInventory, inventory, () => this.#read(inventory, alike));
    return this.#likenesses[slot];
  }

  /** How many of the role's pods the node has devices for, up to `most`. What other nodes have a say in is taken to be free. */
  room(node: Node, sight: Sight, most: number): number {
    const answers = this.#answersFor(node, sight);
    const { room } = answers;
    if (room && (room.count < room.most || most <= room.most)) return Math.min(room.count, most);
    const count = new NodeStock(node, sight).room(this.#ownOffer(node), this.role.requests, most);
    answers.room = { count, most };
    return count;
  }

  /** How many better alternatives one pod would have to pass over, or why it finds no devices. Shared claims are left out. */
  trial(node: Node, sight: Sight): number | string {
    const answers = this.#answersFor(node, sight);
    if (answers.trial !== undefined) return answers.trial;
    const found = new NodeStock(node, sight).allocate(this.#ownOffer(node));
    answers.trial = typeof found === "string" ? found : found.concessions;
    return answers.trial;
  }

  /** Why the node has devices for none of the role's pods, given that it is short of this class if of any. */
  shortage(node: Node, sight: Sight, className: string): string | undefined {
    if (this.isCounted(node))
      return ensure(this.#inUse, className, () => this.#blame(className)) || undefined;
    const trial = this.trial(node, sight);
    return typeof trial === "string" ? trial : undefined;
  }

  #read(inventory: Inventory, alike: Map<string, Likeness>): Likeness {
    const { key, verdicts } = this.#selection.read(inventory);
    return ensure(alike, key, () => {
      const { counted } = offerOf(this.role, inventory, verdicts);
      return { id: this.#nextId++, verdicts, counted };
    });
  }

  #answersFor(node: Node, sight: Sight): Answers {
    const usage = usageKeyOf(node, sight.meets);
    if (usage === undefined) return {};
    if (this.#answers.size > MOST_ANSWERS) this.#answers.clear();
    const free = this.classes.map((name) => sight.free(node, name));
    return ensure(this.#answers, `${this.likenessOf(node).id} ${free} ${usage}`, () => ({}));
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
}
