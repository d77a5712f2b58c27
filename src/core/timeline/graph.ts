import { ChangeLog, grown } from "../base/change-log.ts";
import { bisect, Cache, ensure, SetMap } from "../base/collections.ts";
import { amountsWith } from "../devices/amounts.ts";
import { pooledIn } from "../devices/attached.ts";
import { Makes } from "../devices/makes.ts";
import type { Amounts } from "../model/amounts.ts";
import { isDevice } from "../model/amounts.ts";
import type { ClaimAllocation, Inventory } from "../model/devices.ts";
import type { Flavor } from "../model/flavors.ts";
import type { Selector } from "../model/labels.ts";
import type { NodeSpec, Role } from "../model/specs.ts";
import { type Need, Node } from "./booking.ts";
import { DeviceNeeds, deviceKeyOf } from "./device-needs.ts";

export interface Layout {
  /** Node labels that nest, widest first, such as zone and then rack. */
  readonly levels: readonly string[];
  /** The nodes that Berth may use. The others still count as neighbours. */
  readonly scope: Selector;
  readonly flavors?: readonly Flavor[];
}

/** The nodes and the resources that they offer, each numbered so that amounts can live in flat arrays. */
export class ResourceGraph {
  /** By slot. A node that has gone stays, without a spec, until its slot is used again. */
  readonly nodes: Node[] = [];
  /** Their ranks, by slot, for those who compare very many. */
  ranks = new Float64Array();
  readonly changes = new ChangeLog();
  /** The whole cluster's capacity, by resource. A device that several nodes reach counts once. */
  readonly totals: number[] = [];
  /** The device classes that any node has had. */
  readonly classes = new Set<string>();
  readonly layout: Layout;
  /** By class: the nodes with devices of it that other nodes compete for. */
  readonly #pooled = new SetMap<string, Node>();
  /** How many nodes count each of those devices in their capacity. */
  readonly #reaching = new Map<string, number>();
  /** The nodes with devices that can be shared or partitioned. */
  readonly #parted = new Set<Node>();
  readonly #makes = new Makes();
  readonly #deviceNeeds = new Cache<DeviceNeeds>();
  readonly #deviceKeys = new WeakMap<Role, string>();
  readonly #byName = new Map<string, Node>();
  readonly #ranked: Node[] = [];
  readonly #spareSlots: number[] = [];
  readonly #resources = new Map<string, number>();
  readonly #needs = new WeakMap<Role, readonly Need[]>();
  readonly #derived = new Cache<{ version: number; value: unknown }>();
  #last: { role: Role; needs: readonly Need[] } | undefined;

  constructor(layout: Layout) {
    this.layout = layout;
  }

  find(name: string): Node | undefined {
    return this.#byName.get(name);
  }

  /** The node of that name, which need not exist yet: its pods may be seen first. */
  node(name: string): Node {
    return ensure(this.#byName, name, () => {
      const node = new Node(name, this.#spareSlots.pop() ?? this.nodes.length);
      this.nodes[node.slot] = node;
      this.#rank(node);
      return node;
    });
  }

  describe(node: Node, spec: NodeSpec | undefined): void {
    const offered = Object.entries(spec?.capacity ?? {}).map(([name, amount]) => this.#need(name, amount));
    const capacity = this.totals.map(() => 0);
    for (const { resource, amount } of offered) capacity[resource] = amount;
    capacity.forEach((amount, resource) => {
      this.totals[resource]! += amount - (node.capacity[resource] ?? 0);
    });
    if (spec?.inventory !== node.inventory) this.#stock(node, spec?.inventory);
    node.spec = spec;
    node.capacity = capacity;
    node.devices = offered.filter(({ device, amount }) => device && amount > 0).length;
    this.changes.note(node.slot);
  }

  /** Frees the slot of a node that has gone, once nothing is booked on it. */
  retire(node: Node): void {
    if (node.spec || node.bookings.size > 0 || this.#byName.get(node.name) !== node) return;
    this.#byName.delete(node.name);
    this.#spareSlots.push(node.slot);
    this.#ranked.splice(this.#placeOf(node), 1);
  }

  /** A role's requests, scarcest first, so that a refusal names the resource that matters. */
  needs(role: Role, devices?: readonly ClaimAllocation[]): readonly Need[] {
    const amounts = devices ? amountsWith(role.requests, devices) : role.requests;
    if (amounts !== role.requests) return this.#needsOf(amounts);
    // The pods of a gang come one after another, and a WeakMap is slow.
    if (role === this.#last?.role) return this.#last.needs;
    let needs = this.#needs.get(role);
    if (!needs) {
      needs = this.#needsOf(amounts);
      this.#needs.set(role, needs);
    }
    this.#last = { role, needs };
    return needs;
  }

  /** Nothing for a role that asks for no device. */
  deviceNeeds(role: Role): DeviceNeeds | undefined {
    let key = this.#deviceKeys.get(role);
    if (key === undefined) {
      key = deviceKeyOf(role) ?? "";
      this.#deviceKeys.set(role, key);
    }
    return key ? this.#deviceNeeds.get(key, () => new DeviceNeeds(role)) : undefined;
  }

  isPooled(className: string): boolean {
    return this.#pooled.get(className).size > 0;
  }

  /** What is allocated on one node has a say in what the role can have on another. */
  spansNodes({ role, classes }: DeviceNeeds): boolean {
    return role.claims?.some(({ shared }) => shared) || classes.some((name) => this.isPooled(name));
  }

  /** Whether that may be so for any role. */
  get hasPooledDevices(): boolean {
    return this.#pooled.size > 0;
  }

  get hasFlavors(): boolean {
    return Boolean(this.layout.flavors?.length);
  }

  /** Whether a pod can have part of a device anywhere. */
  get hasParts(): boolean {
    return this.#parted.size > 0;
  }

  sweep(): void {
    this.#deviceNeeds.sweep();
    this.#derived.sweep();
  }

  /** Its index in the flat arrays. */
  resource(name: string): number {
    return ensure(this.#resources, name, () => this.totals.push(0) - 1);
  }

  total(resource: string): number {
    return this.totals[this.#resources.get(resource) ?? -1] ?? 0;
  }

  /** The largest part of the cluster that one pod of the role takes, of any resource. */
  share(role: Role): number {
    let share = 0;
    for (const { amount, resource } of this.needs(role))
      share = Math.max(share, amount / (this.totals[resource] || Infinity));
    return share;
  }

  /** Something that depends on the nodes alone, and is worked out again only once one of them has changed. */
  derived<T>(key: string, derive: () => T): T {
    const entry = this.#derived.get(key, () => ({ version: -1, value: undefined }));
    if (entry.version !== this.changes.version) entry.value = derive();
    entry.version = this.changes.version;
    return entry.value as T;
  }

  #placeOf({ name }: Node): number {
    return bisect(this.#ranked, (other) => precedes(other.name, name));
  }

  /** A new node's rank lies between its neighbours', so the others keep theirs until no number is left between. */
  #rank(node: Node): void {
    const ranked = this.#ranked;
    const at = this.#placeOf(node);
    const before = ranked[at - 1]?.rank ?? (ranked[0]?.rank ?? 0) - 2;
    const after = ranked[at]?.rank ?? before + 2;
    node.rank = (before + after) / 2;
    ranked.splice(at, 0, node);
    this.ranks = grown(this.ranks, this.nodes.length);
    this.ranks[node.slot] = node.rank;
    if (node.rank !== before && node.rank !== after) return;
    for (const [i, each] of ranked.entries()) this.ranks[each.slot] = each.rank = i;
  }

  #stock(node: Node, inventory: Inventory | undefined): void {
    for (const name of [...this.#pooled.keys()]) this.#pooled.delete(name, node);
    this.#parted.delete(node);
    for (const { classes, pooled, shareable, counters } of inventory?.devices ?? []) {
      if ((shareable || counters) && !pooled && classes.length > 0) this.#parted.add(node);
      for (const name of classes) {
        this.classes.add(name);
        if (pooled) this.#pooled.add(name, node);
      }
    }
    this.#discountCopies(node.inventory, -1);
    this.#discountCopies(inventory, 1);
    const before = node.make;
    node.inventory = inventory;
    node.make = inventory && this.#makes.add(inventory);
    if (before) this.#makes.delete(before);
  }

  #discountCopies(inventory: Inventory | undefined, sign: 1 | -1): void {
    for (const { key, resource } of pooledIn(inventory)) {
      const before = this.#reaching.get(key) ?? 0;
      if (before + sign === 0) this.#reaching.delete(key);
      else this.#reaching.set(key, before + sign);
      if (Math.min(before, before + sign) > 0) this.totals[this.resource(resource)]! -= sign;
    }
  }

  #needsOf(amounts: Amounts): Need[] {
    return Object.entries(amounts)
      .filter(([, amount]) => amount > 0)
      .map(([name, amount]) => this.#need(name, amount))
      .sort((a, b) => plenty(a) - plenty(b));
  }

  #need(name: string, amount: number): Need {
    return { name, resource: this.resource(name), amount, device: isDevice(name) };
  }
}

/** Shorter names come first, so that `node-9` is before `node-10`. */
function precedes(a: string, b: string): boolean {
  return a.length === b.length ? a < b : a.length < b.length;
}

function plenty({ name, device }: Need): number {
  if (device) return 0;
  return name === "pods" ? 2 : 1;
}
