import { ensure, sum } from "../base/collections.ts";
import type { AllocatedDevice, Inventory } from "../model/devices.ts";
import type { Candidate, Offer, RequestOffer } from "./offer.ts";

// A node's devices as a list of numbers. It names no device, so nodes that are alike can share what is worked out.

type Draw = readonly [gauge: number, amount: number];

/** What one allocation of one device takes. */
export interface Take {
  /** The gauge that is 1 while nobody has the device, 0 while it is shared, and -1 if somebody has all of it. */
  readonly device: number;
  /** Missing if it is the whole device. */
  readonly share: readonly Draw[] | undefined;
  readonly counters: readonly Draw[];
}

/** What one pod asks of a node's devices, constraints aside. */
export interface Ask {
  readonly requests: readonly { readonly count: number; readonly takes: readonly Take[] }[];
  /** How many whole devices that comes to. A partition counts as its part of the device that it is cut from. */
  readonly size: number;
}

/** Tenants write the claims, so only so many of a pod's requests are weighed. */
const MOST_WEIGHED = 4;

/** Numbers the devices, the capacities that can be shared and the counters of one inventory. */
export class Gauges {
  /** Their readings while nothing is allocated. */
  readonly full: number[] = [];
  readonly #indexes = new Map<string, number>();
  readonly #counters: Inventory["counters"];

  constructor({ devices, counters }: Inventory) {
    const add = (key: string, value: number): number =>
      ensure(this.#indexes, key, () => this.full.push(value) - 1);
    for (const { id, shareable, capacity } of devices) {
      add(id, 1);
      for (const [name, { value }] of shareable ? Object.entries(capacity) : []) add(`${id} ${name}`, value);
    }
    for (const [name, value] of Object.entries(counters ?? {})) add(` ${name}`, value);
    this.#counters = counters;
  }

  /** Nothing if it takes nothing that is the node's alone. */
  takeOf({ id, share, counters = {}, admin, pooled }: AllocatedDevice): Take | undefined {
    const device = this.#indexes.get(id);
    if (device === undefined || admin || pooled) return undefined;
    return { device, share: share && this.#draws(id, share), counters: this.#draws("", counters) };
  }

  /** Of each request's best alternative that the node has. Nothing if the node can never serve the offer's role. */
  askOf({ claims }: Offer): Ask | undefined {
    const own = claims.flatMap(({ claim, requests }) => (claim.shared === undefined ? requests : []));
    const best = own.flatMap((alternatives) => alternatives.find(({ lack }) => !lack) ?? []);
    if (best.length < own.length) return undefined;
    const isLocal = ({ request, candidates }: RequestOffer): boolean =>
      !request.admin && !candidates.some(({ device }) => device.pooled);
    const weighed = best.filter(isLocal).slice(0, MOST_WEIGHED);
    return {
      requests: weighed.map(({ count, candidates }) => ({
        count,
        takes: candidates.flatMap(({ allocated }) => this.takeOf(allocated) ?? []),
      })),
      size: sum(weighed, ({ count, candidates }) => count * Math.min(...candidates.map(this.#sizeOf, this))),
    };
  }

  #sizeOf({ allocated: { part, counters = {} } }: Candidate): number {
    const parts = Object.entries(counters).map(([name, amount]) => amount / (this.#counters?.[name] ?? 0));
    return part * Math.min(1, ...parts.filter((some) => some > 0));
  }

  #draws(prefix: string, amounts: Readonly<Record<string, number>>): Draw[] {
    return Object.entries(amounts).flatMap(([name, amount]): Draw[] => {
      const gauge = this.#indexes.get(`${prefix} ${name}`);
      return gauge === undefined ? [] : [[gauge, amount]];
    });
  }
}

export function admits(left: readonly number[], { device, share, counters }: Take): boolean {
  const state = left[device] ?? -1;
  if (state > 0) return covers(left, counters);
  return state === 0 && share !== undefined && covers(left, share);
}

export function draw(left: number[], { device, share, counters }: Take): void {
  const state = left[device] ?? -1;
  // A device draws on its counters once, however many share it.
  if (state > 0) lower(left, counters);
  if (share) lower(left, share);
  left[device] = Math.min(state, share ? 0 : -1);
}

function covers(left: readonly number[], draws: readonly Draw[]): boolean {
  for (const [gauge, amount] of draws) if ((left[gauge] ?? 0) < amount) return false;
  return true;
}

function lower(left: number[], draws: readonly Draw[]): void {
  for (const [gauge, amount] of draws) left[gauge] = (left[gauge] ?? 0) - amount;
}
