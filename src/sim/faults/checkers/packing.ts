import { type Amounts, add, excess, FLAVOR, onFlavors, type Sums, unitsFor } from "./amounts.ts";
import { isAffordable } from "./budgets.ts";
import type { Evidence, Tenant } from "./evidence.ts";
import type { Need, Run } from "./run.ts";
import { limitersOf } from "./tenants.ts";

/** What one node has to give. */
export interface Room {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly free: Sums;
  /** False if it gives nothing, whoever leaves it. */
  readonly usable?: boolean;
  /** How many of its pods have the host port. */
  locks: number;
}

/** What the pods ask for between them, pools included. */
export function demandOf(run: Run, pods: readonly Need[]): Sums {
  return pods.reduce(
    (sums, { requests }) => add(sums, requests),
    unitsFor(run.job, pods.filter(({ spare }) => !spare).length),
  );
}

/** Whether the pods are sure to start if nothing else runs. */
export function couldRun(evidence: Evidence, run: Run, pods: readonly Need[]): boolean {
  const demand = demandOf(run, pods);
  const rooms = withinLimits(evidence, run, demand, emptyRooms(evidence));
  return !excess(demand, evidence.poolSizes) && fits(run, pods, rooms) && isAffordable(evidence, run, demand);
}

/** Whether they would, were it not for flavors and budgets. */
export function mightRun(evidence: Evidence, run: Run, pods: readonly Need[]): boolean {
  const demand = demandOf(run, pods);
  const limits = [evidence.poolSizes, ...limitersOf(evidence, run).map(({ limit }) => limit)];
  return !limits.some((limit) => excess(demand, limit)) && fitsAcross(run, pods, emptyRooms(evidence));
}

/** A node that is not ready counts, since that is a blip. */
function emptyRooms({ witness }: Evidence): Room[] {
  const nodes = [...witness.cluster.nodes.values()].filter(({ cordoned }) => !cordoned);
  return nodes.map(({ name, labels, capacity }) => ({ name, labels, free: { ...capacity }, locks: 0 }));
}

/**
 * The rooms, with nothing free on the flavors on which no limit above the run allows it that much.
 * @param usedBy what a tenant has already
 */
export function withinLimits(
  evidence: Evidence,
  run: Run,
  demand: Amounts,
  rooms: readonly Room[],
  usedBy: (tenant: Tenant) => Sums = () => ({}),
): Room[] {
  const tenants = limitersOf(evidence, run).map((tenant) => ({ limit: tenant.limit, used: usedBy(tenant) }));
  const isOver = (flavor: string | undefined): boolean =>
    tenants.some(({ limit, used }) => excess(add(onFlavors(demand, flavor), used), limit));
  const closed = new Set([...new Set(rooms.map(({ labels }) => labels[FLAVOR]))].filter(isOver));
  return rooms.map((room) => (closed.has(room.labels[FLAVOR]) ? { ...room, free: {} } : room));
}

/** Whether the pods can be placed on one flavor, which is that of those that the run has running. */
export function fits(run: Run, pods: readonly Need[], rooms: readonly Room[]): boolean {
  const settled = new Set(run.job.array ? [] : Array.from(run.running, ({ stay }) => stay?.flavor));
  const flavors = settled.size > 0 ? settled : new Set(rooms.map(({ labels }) => labels[FLAVOR]));
  const on = (flavor: string | undefined): Room[] => rooms.filter(({ labels }) => labels[FLAVOR] === flavor);
  return settled.size <= 1 && [...flavors].some((flavor) => fitsAcross(run, pods, on(flavor)));
}

/** Whether there is any way to place the pods, beside those that the run has running. */
function fitsAcross(run: Run, pods: readonly Need[], rooms: readonly Room[]): boolean {
  const usable = rooms.filter(({ name }) => !run.badNodes.has(name));
  const key = run.job.topology?.required;
  if (pods.length === 0) return false;
  const holds = (some: readonly Room[]): boolean =>
    run.job.slices ? packsSlices(run, pods, some, rooms) : packs(pods, some);
  if (key === undefined) return holds(usable);
  const homes = new Set(Array.from(run.running, ({ stay }) => stay?.node));
  const anchors = homes.size > 0 ? rooms.filter(({ name }) => homes.has(name)) : usable;
  return [...new Set(anchors.map(({ labels }) => labels[key]))].some((domain) =>
    holds(usable.filter(({ labels }) => labels[key] === domain)),
  );
}

/** Tries each domain for each slice that has no pod running. */
function packsSlices(
  run: Run,
  pods: readonly Need[],
  usable: readonly Room[],
  all: readonly Room[],
): boolean {
  const key = run.job.slices?.[0]?.key ?? "";
  const domains = [...new Set(usable.map(({ labels }) => labels[key]))];
  const choose = (
    [slice, ...rest]: readonly Need["slice"][],
    chosen: ReadonlyMap<Need["slice"], string | undefined>,
  ): boolean => {
    if (slice === undefined)
      return domains.every((domain) =>
        packs(
          pods.filter((pod) => chosen.get(pod.slice) === domain),
          usable.filter(({ labels }) => labels[key] === domain),
        ),
      );
    const nodes = new Set([...run.running].flatMap((pod) => (pod.slice === slice ? pod.stay?.node : [])));
    const home = all.find(({ name }) => nodes.has(name))?.labels[key];
    return domains.some(
      (domain) => (home ?? domain) === domain && choose(rest, new Map(chosen).set(slice, domain)),
    );
  };
  return choose([...new Set(pods.map(({ slice }) => slice))], new Map());
}

/** Tries every place for each pod, but for those of the commonest kind, which need only be counted. */
function packs(pods: readonly Need[], rooms: readonly Room[]): boolean {
  const kinds = new Map<Amounts, Need[]>();
  for (const pod of pods) {
    const kind = kinds.get(pod.requests) ?? [];
    kinds.set(pod.requests, kind);
    kind.push(pod);
  }
  const [common = [], ...others] = [...kinds.values()].sort((a, b) => b.length - a.length);
  const [sample] = common;
  const place = ([pod, ...rest]: readonly Need[]): boolean => {
    if (sample && rooms.reduce((sum, room) => sum + countOn(room, sample), 0) < common.length) return false;
    if (!pod) return true;
    return rooms.some((room) => {
      if (countOn(room, pod) === 0) return false;
      take(room, pod, 1);
      const placed = place(rest);
      take(room, pod, -1);
      return placed;
    });
  };
  return place(others.flat());
}

export function take(room: Room, { requests, locks }: Need, sign: 1 | -1): void {
  add(room.free, requests, -sign);
  if (locks) room.locks += sign;
}

function countOn(room: Room, { requests, locks }: Need): number {
  let count = locks ? 1 - room.locks : Infinity;
  for (const resource in requests) {
    const amount = requests[resource] ?? 0;
    if (amount > 0) count = Math.min(count, Math.floor((room.free[resource] ?? 0) / amount));
  }
  return Math.max(0, count);
}
