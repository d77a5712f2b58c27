import { ensure } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import { type Account, stayingOf } from "../quota/account.ts";
import { compareStanding, type Owner } from "../timeline/booking.ts";

// Who may evict whom. Only work within a guarantee takes room back, and no eviction leaves its victim within
// one, unless for other such work of the same tenant. So tenants never evict each other in turn.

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
  if ((owner.gang ?? owner).shielded) return false;
  if (reclaims && owner.preemptible && compareStanding(own, owner) < 0) return true;
  if (!owner.evictable) return false;
  if (owner.account === own.account) return owner.priority < ceilingOf(demand);
  if (!areBorrowers([owner])) return false;
  if (owner.priority < ceilingOf(demand)) return true;
  if (!takesBack(demand) || !owner.account) return false;
  return Object.keys(own.account!.quota.guaranteed).some(
    (resource) => demand.amounts[resource] && stayingOf(owner, resource) > 0,
  );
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
  return areBorrowers(own) || account!.entitles(demand, own);
}

/** With all of these gone from one tenant, none of them could come back within its guarantee. An optional pod comes back only with its gang. */
function areBorrowers(owners: readonly Owner[]): boolean {
  const account = owners[0]?.account;
  if (!account?.assured) return true;
  const left = account.leftWithout(owners);
  return owners.every(
    (owner) =>
      owner.preemptible ||
      (owner.gang && owners.includes(owner.gang)) ||
      !account.covers((resource) => stayingOf(owner, resource), left),
  );
}
