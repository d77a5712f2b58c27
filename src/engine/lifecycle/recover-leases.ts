import { groupBy, largest } from "../../core/base/collections.ts";
import { lifetimeOf } from "../../core/model/specs.ts";
import type { OutsideReply } from "../effects/outside-request.ts";
import type { Group } from "../group/group.ts";
import { awaitsBinding, isActive, isBound, isPlaced } from "../group/member.ts";
import { predictedMsOf } from "../group/run-times.ts";
import { termsOf } from "../group/terms.ts";
import { isSignedBy, podOfUnsigned } from "../pools/lease-id.ts";
import type { Lease } from "../pools/leases.ts";
import { unitsOf } from "../pools/needs.ts";
import type { Pool } from "../pools/pool.ts";
import type { ClusterPod, NamedLease } from "../ports/cluster.ts";
import type { ListedLease } from "../ports/outside.ts";
import type { LeaseRecord, MemberRecord } from "../ports/records.ts";
import type { State, Uses } from "../state/state.ts";
import { contain } from "./faults.ts";

// A database that was lost, or restored from a backup, does not know all the leases. Two witnesses do: the pods,
// which were told of their pools as they were bound, and each provider's list.

type Parts = Uses<"settings" | "groups" | "pools" | "leases" | "leaseAudit" | "agenda">;

/** Takes up the units of the pods that Berth has bound and has no record of. */
export function recoverLeases(
  state: State,
  pods: readonly ClusterPod[],
  records: ReadonlyMap<string, MemberRecord>,
): void {
  const { groups, pools, leases, leaseAudit, now } = state;
  for (const { uid, marks } of pods) if (marks?.pools) leaseAudit.pods.add(uid);
  const users = pods.filter(({ granted, phase }) => granted && phase === "live");
  for (const { id } of users.flatMap(namedBy)) {
    const lease = leases.get(id);
    if (lease?.terms.state === "intended") leases.granted(lease, {}, now);
  }

  const gangsOf = (some: readonly ClusterPod[]): Group[] =>
    [...new Set(some.flatMap(({ uid }) => groups.find(uid)?.group ?? []))].filter(({ attempt }) => attempt);
  const unrecorded = users.filter(({ uid }) => records.get(uid)?.node === undefined);
  for (const group of gangsOf(unrecorded)) contain(state, group, () => recount(state, group));
  keepUntilGone(
    state,
    unrecorded.filter(({ goneBy }) => goneBy !== undefined),
  );

  // Of every gang, since the term that took one up may have ended before its provider answered.
  for (const group of gangsOf(users)) {
    const { given, lacking } = useOf(state, group);
    const short = [...given].filter((name) => {
      const pool = pools.get(name);
      return !pool || lacking(pool) > 0;
    });
    if (short.length > 0) leaseAudit.shortfalls.push({ group, attempt: group.facts.attempt, pools: short });
  }
}

/** Makes a gang's leases those that its pods were given. */
function recount(state: Parts, group: Group): void {
  const { pools, leases, now } = state;
  const { members, bound, given, lacking } = useOf(state, group);
  const most = unitsOf(group, termsOf(members), members);
  const named = new Map(bound.flatMap(({ pod }) => namedBy(pod)).map((lease) => [lease.id, lease]));
  for (const { id, pool: name, count } of named.values()) {
    const pool = pools.get(name);
    if (!pool?.leased || !isUnrecorded(state, id)) continue;
    // A pod's owner can edit what it was told, and so gets no more by it than the gang asks for.
    const units = Math.min(count, most[pool.spec.type] ?? 0);
    if (units > 0) adopt(state, group, pool, { id, count: units, attributes: {} }).awaitsList = true;
  }

  // A backup may hold the leases of an attempt that has ended since.
  const proven = leases.of(group.id).filter(({ terms }) => named.has(terms.id));
  const isStale = ({ pool, terms }: Lease): boolean =>
    !given.has(pool.spec.name) || (pool.leased && !named.has(terms.id) && lacking(pool, proven) <= 0);
  if (bound.length > 0 && !members.some(awaitsBinding))
    for (const lease of leases.of(group.id).filter(isStale)) leases.end(lease, [], now);

  for (const pool of [...given].flatMap((name) => pools.get(name) ?? [])) {
    const count = lacking(pool);
    if (!pool.leased && count > 0)
      adopt(state, group, pool, { id: leases.newId(group, now), count, attributes: {} });
  }
}

/** The pools that a gang's bound pods were given, and how many units of one they use beyond its leases. */
function useOf({ leases }: Uses<"leases">, group: Group) {
  const members = group.where(isActive);
  const bound = members.filter(isBound);
  const used = unitsOf(group, termsOf(members), bound);
  const given = new Set(bound.flatMap(({ pod }) => pod.granted?.pools ?? []));
  const lacking = (pool: Pool, own = leases.of(group.id)): number =>
    own.reduce(
      (rest, lease) => rest - (lease.pool === pool ? lease.terms.count : 0),
      used[pool.spec.type] ?? 0,
    );
  return { members, bound, given, lacking };
}

/** Pods that are stopping are in no gang, and still have their licences. */
function keepUntilGone(state: Parts, stopping: readonly ClusterPod[]): void {
  const { pools, leases, now } = state;
  const claims = stopping.flatMap((pod) => namedBy(pod).map((named) => ({ ...named, pod })));
  for (const [id, same] of groupBy(claims, ({ id }) => id)) {
    const [{ pool: name, count, pod }] = same;
    const [pool, known, users] = [pools.get(name), leases.get(id), same.map(({ pod }) => pod.uid)];
    if (known && known.terms.groupId === undefined) leases.end(known, users, now);
    else if (pool?.leased && isUnrecorded(state, id))
      leases.giveBack(pool, { id, count, namespace: pod.namespace }, users, now);
  }
}

/** Takes in a provider's list. A lease that is not provably this installation's is never touched. */
export function auditLeases(state: Parts, { pool: name, reply }: OutsideReply<"list">): void {
  const { groups, pools, leases, leaseAudit, agenda, now } = state;
  const pool = pools.get(name);
  if (!pool) return;
  for (const lease of leases.resume(pool)) {
    const group = groups.of(lease.terms);
    if (group) agenda.add(group);
  }
  if (reply && "failure" in reply) {
    leaseAudit.failed(pool, now);
    return;
  }
  for (const listed of reply?.leases ?? []) {
    const known = leases.get(listed.id);
    if (known) leases.describe(known, listed.attributes);
    else if (isSignedBy(listed.id, leases.installation) || leaseAudit.pods.has(podOfUnsigned(listed.id)))
      settleStray(state, pool, listed);
  }
  leaseAudit.answered(pool);
}

/** A lease of Berth's that no pod names goes to a gang that lacks one, or else back. In doubt, a gang keeps it. */
function settleStray(state: Parts, pool: Pool, listed: ListedLease): void {
  const { pools, leases, leaseAudit, now } = state;
  const { id, count } = listed;
  const maker = podOfUnsigned(id);
  const namesakes = leaseAudit.shortfalls.filter(
    ({ group, attempt }) =>
      group.attempt && group.facts.attempt === attempt && `${group.namespace}/${group.name}` === listed.group,
  );
  const takers = namesakes.filter((shortfall) => shortfall.pools.includes(pool.spec.name));
  const taker = takers.find(({ group }) => group.members.has(maker)) ?? takers[0];
  if (taker) {
    adopt(state, taker.group, pool, listed);
    pools.outdate(pool);
  }
  // Two pools may have one provider, and the lease then be the other's.
  else if (namesakes.length === 0)
    leases.giveBack(pool, { id, count, namespace: listed.group.split("/", 1).join() }, [maker], now);
}

function adopt(
  { leases, agenda, settings, now }: Parts,
  group: Group,
  pool: Pool,
  { id, count, attributes }: Pick<LeaseRecord, "id" | "count" | "attributes">,
): Lease {
  const placed = group.where(isPlaced);
  const { id: groupId, namespace, facts } = group;
  const since = placed.reduce((first, { placement }) => Math.min(first, placement.since), now);
  const record = { id, count, attributes, groupId, attempt: facts.attempt, namespace, since };
  const deadline = largest(placed, ({ placement }) => placement.deadline);
  const lifetime = lifetimeOf(placed.map(({ pod }) => pod));
  const tenure = {
    owner: group.attempt?.owner,
    runTime: { deadline, predictedMs: predictedMsOf(settings, facts) },
    lifetime,
  };
  const lease = leases.adopt(pool, record, tenure, now);
  const { source } = pool.spec;
  // A job that has run for a while is in its monitor's first report already.
  if (source.kind === "pushed" && placed.some(({ pod }) => pod.started))
    pool.ledger.expect(id, since + source.checkoutMs);
  agenda.add(group);
  return lease;
}

function namedBy({ granted }: ClusterPod): readonly NamedLease[] {
  return granted?.leases ?? [];
}

function isUnrecorded({ leases }: Uses<"leases">, id: string): boolean {
  return isSignedBy(id, leases.installation) && !leases.get(id);
}
