import { ensure } from "../base/collections.ts";
import { Track } from "../base/track.ts";
import { type Amounts, formatAmount } from "../model/amounts.ts";
import type { Wait } from "../model/reasons.ts";
import type { Pod } from "../model/specs.ts";

export interface Quota {
  readonly name: string;
  /** Work within this goes first, and takes room back. A resource that is left out does not count. */
  readonly guaranteed: Amounts;
  /** A resource that is left out has no cap. */
  readonly limit: Amounts;
}

// A booking's owner names its account, so an account states what it reads of them and imports none of them.

/** What an account reads of a booking. */
interface Charge {
  readonly kind: string;
  readonly pod: Pod;
  readonly needs: readonly { readonly name: string; readonly amount: number }[];
  readonly start: number;
  readonly end: number;
  readonly leaving: boolean;
}

/** What an account reads of a booking's owner. */
interface Holder {
  readonly preemptible: boolean;
  readonly bookings: ReadonlySet<Charge>;
}

/** What an account reads of a demand. */
interface QuotaRequest {
  readonly spec: { readonly owner: Holder };
  readonly amounts: Amounts;
  clearUntil(start: number): number;
}

/** What one tenant has booked, kept by the timeline, against what it may have. */
export class Account {
  readonly quota: Quota;
  /** By resource: all that takes room now. */
  readonly taken = new Map<string, number>();
  /** It is guaranteed something. */
  readonly assured: boolean;
  readonly #leaving = new Map<string, number>();
  readonly #reserved = new Map<string, number>();
  /** Only for the resources that have a limit. */
  readonly #tracks = new Map<string, Track>();

  constructor(quota: Quota) {
    this.quota = quota;
    this.assured = Object.values(quota.guaranteed).some((amount) => amount > 0);
    for (const name in quota.limit) this.#tracks.set(name, new Track());
  }

  charge({ kind, needs, start, end, leaving }: Charge, sign: 1 | -1): void {
    const later = kind === "reservation";
    for (const { name, amount } of needs) {
      add(later ? this.#reserved : this.taken, name, sign * amount);
      if (leaving) add(this.#leaving, name, sign * amount);
      this.#tracks.get(name)?.add(later ? start : -Infinity, end, sign * amount);
    }
  }

  /** Why the demand would take the tenant past its limit, were it there from `from` to `until`. */
  excess(
    demand: QuotaRequest,
    now: number,
    from = now,
    until = demand.clearUntil(from),
  ): OverQuota | undefined {
    const { limit } = this.quota;
    for (const resource in limit) {
      const wanted = demand.amounts[resource];
      if (!wanted) continue;
      const booked = this.#booked(resource, limit[resource]! - wanted, now, from, until);
      if (booked + wanted > limit[resource]!) return new OverQuota(this.quota, resource, booked, wanted);
    }
    return undefined;
  }

  /**
   * The demand is within the guarantee. A preemptible one never is, since it has agreed to give way.
   * @param gone owners that are to be evicted for it
   */
  entitles(demand: QuotaRequest, gone?: readonly Holder[]): boolean {
    const used = gone ? this.leftWithout(gone) : this.taken;
    return !demand.spec.owner.preemptible && this.covers((resource) => demand.amounts[resource] ?? 0, used);
  }

  /** Some of what is wanted is guaranteed, and beside what is used it is no more than that. */
  covers(wanted: (resource: string) => number, used: ReadonlyMap<string, number>): boolean {
    const { guaranteed } = this.quota;
    let covered = false;
    for (const resource in guaranteed) {
      const amount = wanted(resource);
      if (amount > 0 && (used.get(resource) ?? 0) + amount > guaranteed[resource]!) return false;
      covered ||= amount > 0;
    }
    return covered;
  }

  /** How much it will have of each guaranteed resource, once these and all that is leaving have gone. */
  leftWithout(gone: readonly Holder[]): Map<string, number> {
    const left = new Map<string, number>();
    for (const resource in this.quota.guaranteed) {
      const staying = (this.taken.get(resource) ?? 0) - (this.#leaving.get(resource) ?? 0);
      left.set(
        resource,
        gone.reduce((sum, owner) => sum - stayingOf(owner, resource), staying),
      );
    }
    return left;
  }

  /** The most that is booked in that time. Exact only where it takes that to tell whether it is above `bound`. */
  #booked(resource: string, bound: number, now: number, from: number, until: number): number {
    const taken = this.taken.get(resource) ?? 0;
    if (from <= now && taken > bound) return taken;
    if (taken + (this.#reserved.get(resource) ?? 0) <= bound) return taken;
    return this.#tracks.get(resource)!.peak(from, until);
  }
}

/** How much of a resource an owner has, and is not giving up. */
export function stayingOf({ bookings }: Holder, resource: string): number {
  let sum = 0;
  for (const { pod, leaving } of bookings) if (!leaving) sum += pod.role.requests[resource] ?? 0;
  return sum;
}

function add(sums: Map<string, number>, name: string, amount: number): void {
  if (sums.set(name, ensure(sums, name, () => 0) + amount).get(name) === 0) sums.delete(name);
}

/** A flood makes thousands of these in each pass, so the sentence is written on demand. */
export class OverQuota implements Wait {
  readonly reason = "OverQuota";
  readonly moreNodesHelp = false;
  readonly resource: string;
  readonly #quota: Quota;
  readonly #booked: number;
  readonly #wanted: number;

  constructor(quota: Quota, resource: string, booked: number, wanted: number) {
    this.#quota = quota;
    this.resource = resource;
    this.#booked = booked;
    this.#wanted = wanted;
  }

  /** It is too much by itself, so waiting cannot help. */
  get final(): boolean {
    return this.#wanted > this.#quota.limit[this.resource]!;
  }

  get message(): string {
    const { name, limit } = this.#quota;
    const amount = (some: number): string => formatAmount(this.resource, some);
    const rule = `Tenant ${name} may have ${amount(limit[this.resource]!)} of ${this.resource} at once.`;
    return this.final
      ? `${rule} This alone needs ${amount(this.#wanted)}.`
      : `${rule} It has ${amount(this.#booked)} in use, held or reserved, and this needs ${amount(this.#wanted)} more.`;
  }
}
