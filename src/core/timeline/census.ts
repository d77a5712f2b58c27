import { type ChangeLog, grown } from "../base/change-log.ts";
import { ensure } from "../base/collections.ts";
import type { Role } from "../model/specs.ts";
import type { Booking, Need, Node } from "./booking.ts";
import type { DeviceNeeds } from "./device-needs.ts";
import type { ResourceGraph } from "./graph.ts";
import { type NodeFilter, OPEN, VERDICTS } from "./node-filter.ts";
import type { Sight } from "./node-stock.ts";
import { Ranking } from "./ranking.ts";

/** Why nodes were refused: a filter's verdict, a rule, `lack:` and a resource, or words about devices. With how many nodes. */
export type Refusals = ReadonlyMap<string, number>;

/** What a census reads of the room that keeps it. */
interface FreeAmounts {
  readonly graph: ResourceGraph;
  readonly changes: ChangeLog;
  readonly counts: (booking: Booking) => boolean;
  /** What each node has free of one resource, by slot. */
  column(resource: number): Float64Array;
}

const MOST_PER_NODE = 0x7fff;

/**
 * How many pods of one role fit on each node of a room, and why the other nodes take none.
 * Only nodes that have changed are counted again, so a shape that does not fit costs almost nothing.
 */
export class Census {
  /** Pods that fit, on all nodes together. */
  total = 0;
  /** How many nodes have room for one. */
  open = 0;
  readonly filter: NodeFilter;
  readonly needs: readonly Need[];
  readonly devices: DeviceNeeds | undefined;
  /** By slot: the pods that fit, or else the negated cause, an index into `#refused`. */
  #counts = new Int16Array();
  /** Nodes by cause: first the filter's verdicts, then from `OPEN` on the need that is lacking, and then `#shortages`. */
  readonly #refused: number[];
  /** What requests for devices have lacked, each with its cause's index. */
  readonly #shortages = new Map<string, number>();
  readonly #rankings = new WeakMap<object, Ranking>();
  #version = -1;
  readonly #room: FreeAmounts;

  constructor(room: FreeAmounts, filter: NodeFilter, role: Role) {
    const needs = room.graph.needs(role);
    this.devices = room.graph.deviceNeeds(role);
    this.filter = filter;
    this.#room = room;
    this.needs = needs;
    this.#refused = new Array(OPEN + needs.length).fill(0);
  }

  refresh(): this {
    return this.#version === this.#room.changes.version ? this : this.#recount();
  }

  #recount(): this {
    const { changes, graph } = this.#room;
    this.filter.refresh();
    this.#counts = grown(this.#counts, graph.nodes.length);
    const columns = this.needs.map(({ resource }) => this.#room.column(resource));
    changes.replay(this.#version, graph.nodes.length, (slot) => {
      const count = this.#count(slot, columns);
      if (count === this.#counts[slot]) return;
      this.#tally(this.#counts[slot]!, -1);
      this.#tally(count, 1);
      this.#counts[slot] = count;
    });
    this.#version = changes.version;
    return this;
  }

  on(node: Node): number {
    return Math.max(0, this.#counts[node.slot] ?? 0);
  }

  /** On all of those nodes together. */
  onSlots(slots: Int32Array): number {
    let total = 0;
    const counts = this.#counts;
    for (let i = 0; i < slots.length; i++) total += Math.max(0, counts[slots[i]!] ?? 0);
    return total;
  }

  /** The role's node rules allow the node, whether or not it has room. */
  allows(node: Node): boolean {
    return this.filter.verdicts[node.slot] === OPEN;
  }

  /** The nodes that have room for at least one pod, or the first few of them. */
  nodes(most = Infinity): Node[] {
    const all = this.#room.graph.nodes;
    const counts = this.#counts;
    const found: Node[] = [];
    for (let slot = 0, wanted = Math.min(most, this.open); found.length < wanted; slot++)
      if (counts[slot]! > 0) found.push(all[slot]!);
    return found;
  }

  /**
   * The nodes in an order that depends on the role, and on nothing but each node and what the room counts on it.
   * @param key stands for that order, which is kept up to date for as long as the key lives
   * @param changes for an order that depends on more of a node than that
   */
  ranking(key: object, scoreOf: (node: Node) => number, changes = this.#room.changes): Ranking {
    return ensure(this.#rankings, key, () => new Ranking(this.#room.graph, changes, scoreOf));
  }

  /** The refusals as they stand. Few are ever read, so they are only put into words on demand. */
  refusals(): () => Refusals {
    const { needs } = this;
    const refused = this.#refused.slice();
    return () => {
      const names = [
        ...VERDICTS.slice(0, OPEN),
        ...needs.map(({ name }) => `lack:${name}`),
        ...this.#shortages.keys(),
      ];
      return new Map(
        refused.flatMap((nodes, cause) => (cause > 0 && nodes > 0 ? [[names[cause]!, nodes]] : [])),
      );
    };
  }

  #count(slot: number, columns: readonly Float64Array[]): number {
    const verdict = this.filter.verdicts[slot] ?? 0;
    if (verdict !== OPEN) return -verdict;
    let count = MOST_PER_NODE;
    for (let i = 0; i < columns.length; i++) {
      const free = columns[i]![slot] ?? 0;
      const { amount } = this.needs[i]!;
      if (free < amount)
        return -((slot < this.filter.lapses.length && this.filter.lapses[slot]) || this.#lack(slot, i));
      count = Math.min(count, Math.floor(free / amount));
    }
    const { devices } = this;
    const node = this.#room.graph.nodes[slot]!;
    if (!devices || devices.isCounted(node)) return count;
    return devices.room(node, this.#sight, count) || -(this.#shortage(node, "") ?? OPEN);
  }

  #lack(slot: number, need: number): number {
    const { name, device } = this.needs[need]!;
    const claimed = device && this.devices?.role.claims;
    return (claimed && this.#shortage(this.#room.graph.nodes[slot]!, name)) || OPEN + need;
  }

  #shortage(node: Node, className: string): number | undefined {
    const text = this.devices?.shortage(node, this.#sight, className);
    return text ? ensure(this.#shortages, text, () => this.#refused.push(0) - 1) : undefined;
  }

  get #sight(): Sight {
    const { graph, counts } = this.#room;
    return { meets: counts, free: (node, name) => this.#room.column(graph.resource(name))[node.slot] ?? 0 };
  }

  #tally(count: number, sign: 1 | -1): void {
    if (count < 0) this.#refused[-count]! += sign;
    if (count <= 0) return;
    this.total += sign * count;
    this.open += sign;
  }
}
