import { type Account, stayingOf } from "../account.ts";
import { compareStanding, type Owner } from "../booking.ts";
import { ensure } from "../collections.ts";
import type { Demand } from "../demand.ts";

// Who may evict whom. Work within a guarantee is safe from other tenants, and only such work takes room
// back, so two tenants never evict each other in turn.

/** Priorities below this may be evicted. */
export function ceilingOf({ spec }: Demand): number {
  return spec.preempts ? spec.owner.priority : -Infinity;
}

/** It may evict other tenants' borrowers, whatever their priority. */
export function takesBack({ entitled, spec }: Demand): boolean {
  return entitled && spec.preempts;
}

/** @param reclaims the demand is due a reservation, so preemptible owners behind it must give way */
export function yieldsTo(demand: Demand, owner: Owner, reclaims: boolean): boolean {
  const own = demand.spec.owner;
  if (reclaims && owner.preemptible && compareStanding(own, owner) < 0) return true;
  if (!owner.evictable || isSafe(demand, owner, [])) return false;
  if (owner.priority < ceilingOf(demand)) return true;
  if (!takesBack(demand) || !owner.account || owner.account === own.account) return false;
  return Object.keys(own.account!.quota.guaranteed).some(
    (resource) => demand.amounts[resource] && stayingOf(owner, resource) > 0,
  );
}

/** Leaves out each victim whose tenant is back within its guarantee once those before it have gone. */
export function whileBorrowing(demand: Demand, victims: readonly Owner[]): Owner[] {
  const gone = new Map<Account, Owner[]>();
  return victims.filter((owner) => {
    if (!owner.account?.assured) return true;
    const before = ensure(gone, owner.account, () => []);
    return !isSafe(demand, owner, before) && before.push(owner);
  });
}

function isSafe({ spec }: Demand, owner: Owner, gone: readonly Owner[]): boolean {
  const { account, preemptible } = owner;
  return (
    account?.assured === true &&
    account !== spec.owner.account &&
    !preemptible &&
    account.protects(owner, gone)
  );
}
