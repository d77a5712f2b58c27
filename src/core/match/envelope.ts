import { groupBy } from "../base/collections.ts";
import type { Amounts } from "../model/amounts.ts";
import { maxAmounts, sumAmounts } from "../model/amounts.ts";
import { describeSlices, isSliced } from "../model/ranks.ts";
import type { Pod, Role } from "../model/specs.ts";
import { makeRole } from "../model/specs.ts";
import { hasAll } from "../timeline/node-filter.ts";

interface Slot {
  readonly host: Pod;
  readonly left: Record<string, number>;
  used?: boolean;
}

/**
 * Pods whose room would hold each of some stages in turn: the widest stage, and whatever of the others does not
 * fit in its pods' places.
 * @param share how much of the cluster one pod takes
 * @param stretches a place is made larger for a pod that does not fit in it, where that saves adding one
 */
export function envelopeOf<P extends Pod>(
  stages: readonly (readonly P[])[],
  share: (role: Role) => number,
  stretches = false,
): P[] {
  const [widest = [], ...others] = widestFirst(stages, share);
  const hosts = [...widest];
  for (const stage of others) {
    const slots: Slot[] = hosts.map((host) => ({ host, left: { ...host.role.requests } }));
    const byRole = [
      ...groupBy(stage, (pod) =>
        isSliced(pod) ? `${pod.rank.sequence} ${pod.role.key}` : pod.role.key,
      ).values(),
    ];
    for (const alike of byRole.sort(([a], [b]) => share(b.role) - share(a.role))) {
      const outside = alike.slice(nest(alike[0], alike.length, slotsFor(alike[0], alike.length, slots)));
      for (const [i, slot] of stretches ? slots.entries() : []) {
        const host = hosts[i];
        if (!host || slot.used || outside.length === 0 || !runsWherever(alike[0], host)) continue;
        hosts[i] = stretched(host, alike[0]);
        slots[i] = { host, left: {}, used: true };
        outside.pop();
      }
      for (const pod of outside) hosts.push(pod);
    }
  }
  return hosts;
}

/** The most of each resource that any one of the stages takes. */
export function peakOf(stages: readonly (readonly Pod[])[]): Amounts {
  return maxAmounts(stages.map((pods) => sumAmounts(pods.map(({ role }) => role.requests))));
}

function stretched<P extends Pod>(host: P, guest: Pod): P {
  const { key, nodeRulesKey, ...role } = host.role;
  return {
    ...host,
    uid: "",
    role: makeRole({ ...role, requests: maxAmounts([role.requests, guest.role.requests]) }),
  };
}

export function widestFirst<S extends readonly Pod[]>(
  stages: readonly S[],
  share: (role: Role) => number,
): S[] {
  const widthOf = (pods: S): number => pods.reduce((sum, { role }) => sum + share(role), 0);
  return stages.toSorted((a, b) => widthOf(b) - widthOf(a));
}

/** Slices keep their domains only in the places of another stage's that are just like them, and no fewer. */
function slotsFor(guest: Pod, count: number, slots: readonly Slot[]): readonly Slot[] {
  if (!isSliced(guest)) return slots;
  const slices = describeSlices(guest.rank.slices);
  const twins = slots.filter(
    ({ host, used }) =>
      !used && host.role.key === guest.role.key && describeSlices(host.rank?.slices ?? []) === slices,
  );
  const sequences = groupBy(twins, ({ host }) => host.rank?.sequence);
  return (
    sequences.get(guest.rank.sequence) ?? [...sequences.values()].find(({ length }) => length >= count) ?? []
  );
}

/** Puts as many of some alike pods in the slots as will go, and gives that number. */
function nest(guest: Pod, count: number, slots: readonly Slot[]): number {
  const { pods: _, ...needs } = guest.role.requests;
  let nested = 0;
  for (const slot of slots) {
    const { host, left } = slot;
    const twin = host.role.key === guest.role.key;
    const most = twin ? 1 : runsWherever(guest, host) ? Infinity : 0;
    const taken = Math.min(count - nested, most, timesIn(left, needs));
    for (const [name, amount] of Object.entries(needs)) left[name] = (left[name] ?? 0) - taken * amount;
    slot.used ||= taken > 0;
    nested += taken;
  }
  return nested;
}

function timesIn(room: Amounts, needs: Amounts): number {
  const times = Object.entries(needs).map(([name, amount]) =>
    amount > 0 ? (room[name] ?? 0) / amount : Infinity,
  );
  return Math.floor(Math.min(...times));
}

/** Judged by the rules alone, so that the answer does not change as nodes come and go. */
function runsWherever({ role, volumes, rank }: Pod, { role: host }: Pod): boolean {
  if (rank?.slices.length || role.podRules || role.claims || host.claims || volumes?.open.length)
    return false;
  const { required = [], reach = [], tolerations = [], features, drivers } = role.nodeRules;
  if (!hasAll(host.nodeRules.features, features) || !hasAll(host.nodeRules.drivers, drivers)) return false;
  const {
    required: hostRequired = [],
    reach: hostReach = [],
    tolerations: hostTolerations = [],
  } = host.nodeRules;
  // A pod that asks for a device can be taken to tolerate the taint that is named after it.
  const tolerated = hostTolerations.filter(({ key = "" }) => !role.requests[key]);
  return isAmong([...required, ...reach], [...hostRequired, ...hostReach]) && isAmong(tolerated, tolerations);
}

function isAmong(some: readonly unknown[], all: readonly unknown[]): boolean {
  const known = new Set(all.map((item) => JSON.stringify(item)));
  return some.every((item) => known.has(JSON.stringify(item)));
}
