import { ensure, sum } from "../base/collections.ts";
import { SECOND } from "../base/duration.ts";
import type { Booking, Need, Node, Owner, Placement } from "../timeline/booking.ts";
import { amountOf } from "../timeline/booking.ts";
import type { ResourceGraph } from "../timeline/graph.ts";
import type { View } from "../timeline/view.ts";

/** What evicting an owner throws away. */
export interface Loss {
  /** Its part of the cluster, times how long it has had it. */
  readonly work: number;
  readonly share: number;
}

export function lossOf(owners: readonly Owner[], graph: ResourceGraph, now: number): Loss {
  let work = 0;
  let share = 0;
  for (const { bookings } of owners) {
    for (const booking of bookings) {
      const part = booking.leaving ? 0 : graph.share(booking.pod.role);
      share += part;
      work += workOf(booking, part, now);
    }
  }
  return { work, share };
}

/** One that takes notice saves its work. Even a pod that has only just started has cost something. */
export function workOf({ kind, start, owner }: Booking, share: number, now: number): number {
  const ranMs = kind === "allocation" ? Math.max(0, now - start) : 0;
  return share * (Math.min(ranMs, owner.noticeMs ?? Infinity) + SECOND);
}

export interface Candidates {
  /** The owners that may be evicted. */
  readonly losses: ReadonlyMap<Owner, Loss>;
  /** Of the preemptor's largest role. */
  readonly needs: readonly Need[];
  readonly pods: number;
  /** The label whose value its pods must share. */
  readonly required: string | undefined;
  readonly nodes: readonly Node[];
  /** Where the preemptor would go if they all went. */
  readonly placement: Placement;
  /** With nobody evicted. */
  readonly view: View;
}

/**
 * Orders in which to take victims, in batches. The least loss is NP-hard to find, and each order is
 * best for some case: a pod that needs one node cleared, a small shortfall, and a wide one.
 */
export function victimOrders(candidates: Candidates): Owner[][][] {
  const by = (measure: (loss: Loss) => number): Owner[][] =>
    [...candidates.losses]
      .sort(([a, lossA], [b, lossB]) => measure(lossA) - measure(lossB) || b.sequence - a.sequence)
      .map(([owner]) => [owner]);
  const cheapest = by(({ work }) => work);
  const clearings = candidates.nodes
    .flatMap((node) => clearing(candidates, node) ?? [])
    .sort((a, b) => a.work - b.work)
    .map(({ owners }) => owners);
  const orders = [[...clearings, ...cheapest], cheapest, by(({ work, share }) => work / share)];
  const { required } = candidates;
  if (required) orders.push(byDomain(candidates, required, [...clearings, ...cheapest].flat()));
  // A tenant gives up only what it has borrowed, and a small victim can use that up before the one that counts.
  const bounded = [...candidates.losses.keys()].some(({ account }) => account?.assured);
  if (!bounded) return orders;
  const largest = by(({ share }) => -share);
  // So can one on a node that the preemptor's topology or rules would not let it have.
  const inTheWay = new Set(
    candidates.placement.flatMap(({ node }) => Array.from(node.bookings, ({ owner }) => owner)),
  );
  return [...orders, largest, largest.filter((batch) => batch.some((owner) => inTheWay.has(owner)))];
}

/** For each domain, those from the front of an order who would make room enough in it. The least loss comes first. */
function byDomain(
  { losses, needs, pods, nodes, view }: Candidates,
  key: string,
  order: readonly Owner[],
): Owner[][] {
  const podsIn = (free: readonly number[]): number =>
    Math.max(0, Math.floor(Math.min(pods, ...needs.map(({ amount }, i) => free[i]! / amount))));
  const domains = new Map<string | undefined, { missing: number; owners: Set<Owner> }>();
  const rooms = new Map(
    nodes.map((node) => {
      const free = needs.map(({ resource }) => view.free(node, resource));
      const domain = ensure(domains, node.domain(key), () => ({ missing: pods, owners: new Set<Owner>() }));
      domain.missing -= podsIn(free);
      return [node, { free, domain }];
    }),
  );
  for (const owner of new Set(order)) {
    for (const booking of owner.bookings) {
      const { free, domain } = (booking.leaving ? undefined : rooms.get(booking.node)) ?? {};
      if (!free || !domain || domain.missing <= 0) continue;
      domain.missing += podsIn(free);
      for (const [i, { resource }] of needs.entries()) free[i]! += amountOf(booking, resource);
      domain.missing -= podsIn(free);
      domain.owners.add(owner);
    }
  }
  return [...domains]
    .flatMap(([value, { missing, owners }]) =>
      value === undefined || missing > 0
        ? []
        : { owners, work: sum(owners, (owner) => losses.get(owner)!.work) },
    )
    .sort((a, b) => a.work - b.work)
    .map(({ owners }) => [...owners]);
}

/** The cheapest way found to make room for one pod on a node. */
function clearing(
  { losses, needs, view }: Candidates,
  node: Node,
): { owners: Owner[]; work: number } | undefined {
  const held = new Map<Owner, number[]>();
  for (const { owner, needs: taken, leaving } of node.bookings) {
    if (leaving || !losses.has(owner)) continue;
    const amounts = ensure(held, owner, () => needs.map(() => 0));
    for (const { resource, amount } of taken) {
      const i = needs.findIndex((need) => need.resource === resource);
      if (i >= 0) amounts[i]! += amount;
    }
  }
  const missing = needs.map(({ resource, amount }) => amount - view.free(node, resource));
  const suffices = (owners: readonly Owner[]): boolean =>
    missing.every((amount, i) => owners.reduce((sum, owner) => sum + held.get(owner)![i]!, 0) >= amount);
  const work = (owners: readonly Owner[]): number =>
    owners.reduce((sum, owner) => sum + losses.get(owner)!.work, 0);

  const dearestFirst = [...held.keys()].sort((a, b) => work([b]) - work([a]) || a.sequence - b.sequence);
  if (!suffices(dearestFirst)) return undefined;
  let owners = dearestFirst;
  for (const spared of dearestFirst) {
    const rest = owners.filter((owner) => owner !== spared);
    if (suffices(rest)) owners = rest;
  }
  const alone = dearestFirst.findLast((owner) => suffices([owner]));
  if (alone && work([alone]) < work(owners)) owners = [alone];
  return { owners, work: work(owners) };
}
