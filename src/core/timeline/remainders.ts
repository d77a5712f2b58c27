import { Cache, ensure } from "../base/collections.ts";
import { type Ask, draw, Gauges } from "../devices/gauges.ts";
import { Remainder } from "../devices/remainder.ts";
import { type AllocatedDevice, type Inventory, NO_DEVICES } from "../model/devices.ts";
import type { Booking, Node } from "./booking.ts";
import type { DeviceNeeds } from "./device-needs.ts";
import { devicesOf } from "./device-usage.ts";
import type { Room } from "./room.ts";

/** By slot. There is none for a node that can never serve the role. */
export type Asks = readonly (Ask | undefined)[];

/** A value for each node, as of some version of a change log. */
interface Column<T> {
  readonly values: (T | undefined)[];
  version: number;
}

/**
 * What is left of each node's devices now, and what roles ask of them. Equal ones are the same object, so most of a
 * large cluster is worked out once.
 */
export class Remainders {
  readonly #present: Room;
  readonly #gauges = new WeakMap<Inventory, Gauges>();
  readonly #now: Column<Remainder> = { values: [], version: -1 };
  readonly #asks = new WeakMap<DeviceNeeds, Column<Ask>>();
  readonly #byLikeness = new WeakMap<object, Ask | null>();
  readonly #distinctRemainders = new Cache<Remainder>();
  readonly #distinctAsks = new Cache<Ask>();

  constructor(present: Room) {
    this.#present = present;
  }

  /** Beside all that runs. */
  now(node: Node): Remainder {
    const { changes, graph, counts } = this.#present;
    const { values, version } = this.#now;
    if (version !== changes.version) {
      while (values.length < graph.nodes.length) values.push(undefined);
      changes.replay(version, values.length, (slot) => values.fill(undefined, slot, slot + 1));
      this.#now.version = changes.version;
    }
    const remainder = values[node.slot] ?? this.beside(node, counts);
    values[node.slot] = remainder;
    return remainder;
  }

  /** Beside the bookings that count, and some more devices. */
  beside(
    node: Node,
    counts: (booking: Booking) => boolean,
    more: readonly AllocatedDevice[] = [],
  ): Remainder {
    const gauges = this.gauges(node);
    const left = [...gauges.full];
    for (const device of [...devicesOf(node.bookings, counts), ...more]) {
      const take = gauges.takeOf(device);
      if (take) draw(left, take);
    }
    return this.#distinctRemainders.get(left.join(), () => new Remainder(left));
  }

  asks(needs: DeviceNeeds): Asks {
    const { nodes, changes } = this.#present.graph;
    const column = ensure(this.#asks, needs, () => ({ values: [], version: -1 }));
    while (column.values.length < nodes.length) column.values.push(undefined);
    changes.replay(column.version, nodes.length, (slot) => {
      const node = nodes[slot];
      if (!node) return;
      const askOf = (): Ask | null => {
        const ask = this.gauges(node).askOf(needs.offer(node));
        return ask ? this.#distinctAsks.get(JSON.stringify(ask), () => ask) : null;
      };
      column.values[slot] = ensure(this.#byLikeness, needs.likenessOf(node), askOf) ?? undefined;
    });
    column.version = changes.version;
    return column.values;
  }

  gauges({ inventory = NO_DEVICES }: Node): Gauges {
    return ensure(this.#gauges, inventory, () => new Gauges(inventory));
  }

  sweep(): void {
    this.#distinctRemainders.sweep();
    this.#distinctAsks.sweep();
  }
}
