import type { Amounts } from "../model/amounts.ts";
import { addTo, type Charge, type QuotaRequest } from "./charge.ts";
import { Guarantee } from "./guarantee.ts";
import { Limit } from "./limit.ts";
import type { Limited, OverQuota } from "./over-quota.ts";

export interface Quota extends Limited {
  /** Work within this goes first, and takes room back. A resource that is left out does not count. */
  readonly guaranteed: Amounts;
}

/** What one tenant has booked, kept by the timeline, against what it may have. */
export class Account {
  readonly quota: Quota;
  /** By resource: all that takes room now. */
  readonly taken = new Map<string, number>();
  readonly limit: Limit;
  /** Missing unless it is guaranteed something. */
  readonly guarantee: Guarantee | undefined;

  constructor(quota: Quota) {
    const assured = Object.values(quota.guaranteed).some((amount) => amount > 0);
    this.quota = quota;
    this.limit = new Limit(quota);
    this.guarantee = assured ? new Guarantee(quota.guaranteed) : undefined;
  }

  get assured(): boolean {
    return this.guarantee !== undefined;
  }

  charge(charge: Charge, sign: 1 | -1): void {
    if (charge.kind !== "reservation")
      for (const { name, amount } of charge.needs) addTo(this.taken, name, sign * amount);
    this.limit.charge(charge, sign);
    this.guarantee?.charge(charge, sign);
  }

  /** Why the request would take the tenant past its limit, were it there from `from` to `until`. */
  excess(request: QuotaRequest, now: number, from?: number, until?: number): OverQuota | undefined {
    return this.limit.excess(request, now, from, until);
  }

  /** The request is within the guarantee. */
  entitles(request: QuotaRequest): boolean {
    return this.guarantee?.entitles(request) ?? false;
  }
}
