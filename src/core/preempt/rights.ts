import { ensure } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import type { Account } from "../quota/account.ts";
import type { QuotaRequest } from "../quota/charge.ts";
import type { Guarantee } from "../quota/guarantee.ts";
import { compareStanding, type Owner } from "../timeline/booking.ts";

// Who may evict whom. Only work within a guarantee takes room back, and no eviction leaves its victim within
// one, unless for other such work of the same tenant. So tenants never evict each other in turn. Between two tenants,
// the guarantees that count are those of the accounts on one's path and not on the other's.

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
  if (owner === own || owner.shielded || owner.gang?.shielded || isEnding(owner)) return false;
  if (reclaims && owner.preemptible && compareStanding(own, owner) < 0) return true;
  if (!owner.evictable) return false;
  const outranked = owner.priority < ceilingOf(demand);
  const isPeer = isOwn(demand, owner);
  if (isPeer && outranked) return true;
  const takes =
    takesBack(demand) &&
    (!isPeer || owner.priority === own.priority) &&
    rightsAgainst(demand, owner).length > 0;
  // A producer with none of what is guaranteed would come back with its consumers' right, and evict the demand.
  const { whole } = owner;
  if (!takes && whole && guardsOf(owner, demand).some((guard) => guard.wouldEntitle(owner, whole)))
    return false;
  return (outranked || takes) && guardsOf(owner, demand).every((guard) => areBorrowers(withOptional, guard));
}

/** The accounts whose guarantees give a demand a right to the owner's room. */
export function rightsAgainst(demand: Demand, owner: Owner): Account[] {
  const { account } = owner;
  if (!account) return [];
  return demand.rights.filter((right) =>
    isOwn(demand, owner) ? right === account.tenant : !account.path.includes(right),
  );
}

/**
 * Victims of a lower rank are taken first. Groups shrink before any is evicted whole, and a tenant's own borrowers are
 * the last to give way to its guarantee.
 */
export function rankOf(demand: Demand, owner: Owner): number {
  const { priority, preemptible, surplus } = owner;
  const isPeer = !surplus && !preemptible && isOwn(demand, owner) && priority >= ceilingOf(demand);
  return isPeer ? Infinity : ownRankOf(owner);
}

/** The same to a preemptor of another tenant. */
export function ownRankOf({ priority, preemptible, lastResort, awaitsTask, surplus }: Owner): number {
  if (surplus) return priority - PRIORITY_RANGE;
  // A producer is spared only at the cost of its equals. A higher priority would come back, and evict it after all.
  return priority + (lastResort && !preemptible ? PRIORITY_RANGE : 0) + (awaitsTask ? 0.5 : 0);
}

/** Leaves out each victim that another tenant's guarantee protects, once those before it have gone. */
export function* whileBorrowing(demand: Demand, victims: Iterable<Owner>): Generator<Owner> {
  const gone = new Map<Guarantee, Owner[]>();
  for (const owner of victims) {
    const guards = isOwn(demand, owner) ? [] : guardsOf(owner, demand);
    if (!guards.every((guard) => areBorrowers([...(gone.get(guard) ?? []), owner], guard))) continue;
    for (const guard of guards) ensure(gone, guard, () => []).push(owner);
    yield owner;
  }
}

/**
 * Work within a guarantee that the demand shares gives way only if that guarantee, or a nearer one, then covers the demand.
 * Otherwise an outsider could evict the demand, and the work would take its room back from that outsider, without end.
 * @param request what the demand would take, where it is placed
 */
export function keepsGuarantee(demand: Demand, request: QuotaRequest, victims: readonly Owner[]): boolean {
  for (const account of demand.spec.owner.account?.tenant.path ?? []) {
    const { guarantee } = account;
    const below = victims.filter((owner) => owner.account?.path.includes(account));
    if (guarantee?.entitles(request, below)) return true;
    if (guarantee && !areBorrowers(below, guarantee)) return false;
  }
  return true;
}

function isOwn({ spec }: Demand, { account }: Owner): boolean {
  return account?.tenant === spec.owner.account?.tenant;
}

/** The guarantees that can protect an owner from a demand. */
function guardsOf(owner: Owner, demand: Demand): Guarantee[] {
  const { account } = owner;
  if (!account?.assured) return [];
  const apart = isOwn(demand, owner)
    ? [account.tenant]
    : account.path.filter((some) => !demand.spec.owner.account?.path.includes(some));
  return apart.flatMap(({ guarantee }) => guarantee ?? []);
}

/** With all of these gone, none of them could come back within the guarantee. An optional pod comes back only with its gang. */
function areBorrowers(owners: readonly Owner[], guarantee: Guarantee): boolean {
  return guarantee.protectedAmong(owners).every(({ gang }) => gang && owners.includes(gang) && hasPods(gang));
}

/** A gang whose pods run as tasks has only its leases, and comes back with those pods. */
function hasPods({ bookings }: Owner): boolean {
  return [...bookings].some(({ node }) => !node.spec?.pool);
}

/** All of its pods have had notice. Its leases go with them, so evicting it would free nothing sooner. */
function isEnding({ bookings }: Owner): boolean {
  let leaves = false;
  for (const { node, leaving } of bookings) {
    if (!leaving && !node.spec?.pool) return false;
    leaves ||= leaving;
  }
  return leaves;
}
