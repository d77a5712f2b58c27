import { ensure } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import type { Account } from "../quota/account.ts";
import { compareStanding, type Owner } from "../timeline/booking.ts";

// Who may evict whom. Only work within a guarantee takes room back, and no eviction leaves its victim within
// one, unless for other such work of the same tenant. So tenants never evict each other in turn.

/** Priorities are 32-bit numbers. */
const PRIORITY_RANGE = 2 ** 32;

/** Priorities below this may be evicted. */
export function ceilingOf({ spec }: Demand): number {
  return spec.preempts ? spec.owner.priority : -Infinity;
}

/** It may evict other tenants' borrowers, whatever their priority and whatever they hold. */
export function takesBack({ entitled, spec }: Demand): boolean {
  return entitled && spec.preempts;
}

/**
 * @param withOptional the owner, and the optional pods that would go with it
 * @param reclaims the demand is due a reservation, so preemptible owners behind it must give way
 */
export function yieldsTo(
  demand: Demand,
  owner: Owner,
  withOptional: readonly Owner[],
  reclaims: boolean,
): boolean {
  const own = demand.spec.owner;
  if ((owner.gang ?? owner).shielded) return false;
  if (reclaims && owner.preemptible && compareStanding(own, owner) < 0) return true;
  if (!owner.evictable) return false;
  const outranked = owner.priority < ceilingOf(demand);
  if (owner.account === own.account)
    return outranked || (takesBack(demand) && owner.priority === own.priority && areBorrowers(withOptional));
  return (outranked || (takesBack(demand) && owner.account !== undefined)) && areBorrowers(withOptional);
}

/** Victims of a lower rank are taken first. A tenant's own borrowers are the last to give way to its guarantee. */
export function rankOf(demand: Demand, { account, priority, preemptible, lastResort }: Owner): number {
  const isPeer = account === demand.spec.owner.account && priority >= ceilingOf(demand) && !preemptible;
  if (isPeer) return Infinity;
  return lastResort && !preemptible ? priority + PRIORITY_RANGE : priority;
}

/** Leaves out each victim that another tenant's guarantee protects, once those before it have gone. */
export function whileBorrowing({ spec }: Demand, victims: readonly Owner[]): Owner[] {
  const gone = new Map<Account, Owner[]>();
  return victims.filter((owner) => {
    const { account } = owner;
    if (!account?.assured || account === spec.owner.account) return true;
    const before = ensure(gone, account, () => []);
    return areBorrowers([...before, owner]) && before.push(owner);
  });
}

/** A tenant's own guaranteed work gives way only to a demand that the guarantee then covers. */
export function keepsGuarantee(demand: Demand, victims: readonly Owner[]): boolean {
  const { account } = demand.spec.owner;
  const own = account?.assured ? victims.filter((owner) => owner.account === account) : [];
  return areBorrowers(own) || (account?.guarantee?.entitles(demand, own) ?? false);
}

/** With all of these gone from one tenant, none of them could come back within its guarantee. An optional pod comes back only with its gang. */
function areBorrowers(owners: readonly Owner[]): boolean {
  const protectedOwners = owners[0]?.account?.guarantee?.protectedAmong(owners) ?? [];
  return protectedOwners.every(({ gang }) => gang && owners.includes(gang) && hasPods(gang));
}

/** A gang whose pods run as tasks has only its leases, and comes back with those pods. */
function hasPods({ bookings }: Owner): boolean {
  return [...bookings].some(({ node }) => !node.spec?.pool);
}
