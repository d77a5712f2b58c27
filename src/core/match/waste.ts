import { ensure, largest, sum } from "../base/collections.ts";
import type { Ask } from "../devices/gauges.ts";
import type { Candidate } from "../devices/offer.ts";
import type { Remainder } from "../devices/remainder.ts";
import type { Role } from "../model/specs.ts";
import type { Assignment, Need, Node } from "../timeline/booking.ts";
import type { Usual } from "../timeline/mix.ts";
import { OPEN } from "../timeline/node-filter.ts";
import type { Asks } from "../timeline/remainders.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { View } from "../timeline/view.ts";

const NO_ASK: Ask = { requests: [], size: 0 };
/** How many nodes with the same remainder are remembered, in case the next is just like one of them. */
const MOST_RECALLED = 8;
/** Tenants write the claims, so only so many devices are weighed for one pod. */
const MOST_CANDIDATES = 256;

/** What a role takes of a node. */
interface Kind {
  readonly needs: readonly Need[];
  readonly verdicts: Uint8Array;
  /** Missing if it asks for no device. */
  readonly asks: Asks | undefined;
  /** Its size in devices on a node that only counts them. */
  readonly count: number;
  /** The nodes that it has been weighed on, by their remainders. */
  readonly weighed: Map<Remainder, { node: Node; waste: number }[]>;
}

/** A usual kind that one node has room for. */
interface Prospect {
  readonly ask: Ask;
  /** The devices that one of its pods stands for, by how usual it is. */
  readonly worth: number;
  readonly room: number;
  /** Its room by amounts alone, once the pod is there. */
  readonly most: number;
}

/**
 * How much of a node's devices a pod would put beyond the use of the usual work: by leaving pieces that are too small,
 * or too few cores or too little memory beside them. For each usual kind, the usable devices are those that its pods
 * would have if they filled the node. Choosing the least waste is a form of fragmentation gradient descent (Weng et
 * al., USENIX ATC 2023).
 */
export class Waste {
  readonly #timeline: Timeline;
  readonly #view: View;
  readonly #usual: readonly (Kind & Pick<Usual, "weight">)[];
  /** Those that the usual kinds request. */
  readonly #resources: readonly number[];
  /** Those of the usual kinds, each once. */
  readonly #verdicts: readonly Uint8Array[];
  readonly #asks: readonly Asks[];
  readonly #kinds = new Map<Role, Kind>();
  readonly #placed = new Map<Node, Assignment[]>();
  /** The role that was last asked about. Node after node is weighed for the same. */
  #own: { role: Role; kind: Kind } | undefined;

  /** Only for pods that start now, in a cluster that has parts of devices. */
  static in(timeline: Timeline, view: View): Waste | undefined {
    const matters = view.immediate && timeline.graph.hasParts && timeline.mix.usual.length > 0;
    return matters ? new Waste(timeline, view) : undefined;
  }

  private constructor(timeline: Timeline, view: View) {
    this.#timeline = timeline;
    this.#view = view;
    this.#usual = timeline.mix.usual.map(({ role, weight }) => ({ ...this.#kindOf(role), weight }));
    this.#resources = [...new Set(this.#usual.flatMap(({ needs }) => needs.map((need) => need.resource)))];
    this.#verdicts = [...new Set(this.#usual.map(({ verdicts }) => verdicts))];
    this.#asks = [...new Set(this.#usual.map(({ asks = [] }) => asks))];
  }

  /** In devices, given the best choice of them. It is negative if the pod takes what others could not use. */
  onNode(role: Role, node: Node): number {
    if (node.devices === 0) return 0;
    if (this.#own?.role !== role)
      this.#own = { role, kind: ensure(this.#kinds, role, () => this.#kindOf(role)) };
    const { kind } = this.#own;
    const remainder = this.#remainderOf(node);
    // The view does not show the gang's own pods, so such a node has no twin.
    if (this.#placed.size > 0 && this.#placed.has(node)) return this.#weigh(kind, node, remainder);
    const weighed = kind.weighed.get(remainder) ?? [];
    for (const twin of weighed) if (this.#areAlike(kind, twin.node, node)) return twin.waste;
    const waste = this.#weigh(kind, node, remainder);
    if (weighed.unshift({ node, waste }) > MOST_RECALLED) weighed.pop();
    kind.weighed.set(remainder, weighed);
    return waste;
  }

  /** What the usual work would lose with each of the node's devices. */
  ofDevices(role: Role, node: Node): (candidate: Candidate) => number {
    const { graph, remainders } = this.#timeline;
    const remainder = this.#remainderOf(node);
    const prospects = this.#prospects(graph.needs(role), node, remainder);
    const losses = new Map<Candidate, number>();
    const lossWith = ({ allocated }: Candidate): number => {
      const take = remainders.gauges(node).takeOf(allocated);
      if (!take || !remainder.admits(take)) return 0;
      const rooms = new Map<Ask, number>();
      const roomFor = (ask: Ask): number => ensure(rooms, ask, () => remainder.roomWithout(take, ask));
      return sum(prospects, (prospect) => lossOf(prospect, roomFor(prospect.ask)));
    };
    return (candidate) =>
      ensure(losses, candidate, () => (losses.size < MOST_CANDIDATES ? lossWith(candidate) : 0));
  }

  /** Follows a pod that is placed, or taken back. The last placed is the first taken back. */
  count(assignment: Assignment, sign: 1 | -1): void {
    const placed = ensure(this.#placed, assignment.node, (): Assignment[] => []);
    if (sign > 0) placed.push(assignment);
    else placed.pop();
    if (placed.length === 0) this.#placed.delete(assignment.node);
  }

  #weigh({ needs, asks, count }: Kind, node: Node, remainder: Remainder): number {
    const own = asks?.[node.slot] ?? NO_ASK;
    const prospects = this.#prospects(needs, node, remainder);
    const rooms = remainder.roomsAfter(
      own,
      prospects.map(({ ask }) => ask),
    );
    let least = Infinity;
    for (let way = 0; way < (rooms[0]?.length ?? 1); way++) {
      let loss = 0;
      prospects.forEach((prospect, i) => {
        loss += lossOf(prospect, rooms[i]?.[way] ?? 0);
      });
      least = Math.min(least, loss);
    }
    return least - (own.size || count);
  }

  #prospects(own: readonly Need[], node: Node, remainder: Remainder): Prospect[] {
    const before: number[] = [];
    for (const resource of this.#resources) before[resource] = this.#free(node, resource);
    const after = before.slice();
    for (const { resource, amount } of own) after[resource] = (after[resource] ?? 0) - amount;
    const prospects: Prospect[] = [];
    for (const kind of this.#usual) {
      const ask = kind.verdicts[node.slot] === OPEN ? kind.asks?.[node.slot] : undefined;
      const room = ask ? Math.min(roomIn(before, kind.needs), remainder.room(ask)) : 0;
      if (!ask || room === 0) continue;
      const worth = kind.weight * (ask.size || kind.count);
      prospects.push({ ask, worth, room, most: roomIn(after, kind.needs) });
    }
    return prospects;
  }

  #areAlike({ asks }: Kind, a: Node, b: Node): boolean {
    for (const resource of this.#resources)
      if (this.#view.free(a, resource) !== this.#view.free(b, resource)) return false;
    for (const verdicts of this.#verdicts) if (verdicts[a.slot] !== verdicts[b.slot]) return false;
    for (const some of this.#asks) if (some[a.slot] !== some[b.slot]) return false;
    return asks?.[a.slot] === asks?.[b.slot];
  }

  #free(node: Node, resource: number): number {
    let free = this.#view.free(node, resource);
    for (const { pod, devices } of this.#placed.get(node) ?? [])
      free -=
        this.#timeline.graph.needs(pod.role, devices).find((it) => it.resource === resource)?.amount ?? 0;
    return free;
  }

  #remainderOf(node: Node): Remainder {
    const { remainders } = this.#timeline;
    const placed = this.#placed.size > 0 ? this.#placed.get(node) : undefined;
    if (!placed && node.reservations === 0) return remainders.now(node);
    const own = placed?.flatMap(({ devices = [] }) =>
      devices.flatMap((it) => (it.follows ? [] : it.devices)),
    );
    return remainders.beside(node, this.#view.meets, own);
  }

  #kindOf(role: Role): Kind {
    const { graph, present, remainders } = this.#timeline;
    const needs = graph.needs(role);
    const devices = graph.deviceNeeds(role);
    return {
      needs,
      verdicts: present.filter(role).refresh().verdicts,
      asks: devices && remainders.asks(devices),
      count: largest(needs, ({ device, amount }) => (device ? amount : undefined)) ?? 0,
      weighed: new Map(),
    };
  }
}

/** @param left the room that the devices would still have for it */
function lossOf({ worth, room, most }: Prospect, left: number): number {
  return worth * (room - Math.min(room, most, left));
}

/** @param free by resource */
function roomIn(free: readonly number[], needs: readonly Need[]): number {
  let room = Infinity;
  for (const { resource, amount } of needs) room = Math.min(room, (free[resource] ?? 0) / amount);
  return Math.max(0, Math.floor(room));
}
