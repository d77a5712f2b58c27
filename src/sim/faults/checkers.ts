import type { JobRun } from "../job.ts";
import type { MemoryCluster } from "../memory-cluster.ts";
import type { World } from "../world.ts";

// These read the cluster as it really is, and use no code of the core's, so that they cannot share its mistakes.

type Pod = MemoryCluster["pods"] extends Map<string, { pod: infer P }> ? P : never;

export function demand(holds: boolean, complaint: () => string): void {
  if (!holds) throw new Error(complaint());
}

function podsOf(cluster: MemoryCluster): Pod[] {
  return [...cluster.pods.values()].map(({ pod }) => pod);
}

function freeOn(cluster: MemoryCluster, node: string, pods: readonly Pod[]): Record<string, number> {
  const free = { ...cluster.nodes.get(node)?.capacity };
  for (const pod of pods.filter((some) => some.node === node)) {
    for (const [resource, amount] of Object.entries(pod.role.requests))
      free[resource] = (free[resource] ?? 0) - amount;
  }
  return free;
}

/** To be called as each pod is bound. A node that has just gone is not Berth's to know about. */
export function checkNotOverbooked(cluster: MemoryCluster, node: string): void {
  if (!cluster.nodes.has(node)) return;
  const pods = podsOf(cluster);
  const free = freeOn(cluster, node, pods);
  demand(
    Object.values(free).every((amount) => amount >= 0),
    () => `${node} is overbooked: ${JSON.stringify(free)}`,
  );
  const ports = pods.flatMap((pod) => (pod.node === node ? (pod.role.podRules?.locks ?? []) : []));
  demand(
    new Set(ports.map(({ name }) => name)).size === ports.length,
    () => `two pods on ${node} share a port`,
  );
}

/** Units of each pool that some of a job's pods need between them. */
function unitsFor({ job }: JobRun, pods: number): Record<string, number> {
  const units = { ...job.pools?.once };
  for (const [type, each] of Object.entries(job.pools?.each ?? {}))
    units[type] = (units[type] ?? 0) + each * pods;
  return units;
}

/** To be called as each pod is bound: the pods on nodes need no more of a pool than it has, or has leased. */
export function checkPoolsSuffice(
  { cluster, outside }: World,
  runs: readonly JobRun[],
  sizes: Record<string, number>,
): void {
  const pods = podsOf(cluster).filter(({ node, goneBy }) => node !== undefined && goneBy === undefined);
  for (const [type, size] of Object.entries(sizes)) {
    let needed = 0;
    for (const run of runs) {
      const own = [...run.pods.values()].filter((uid) => pods.some((pod) => pod.uid === uid));
      if (own.length > 0) needed += unitsFor(run, own.length)[type] ?? 0;
    }
    const leases = outside.providers.get(type)?.leases;
    const held = leases ? [...leases.values()].reduce((sum, units) => sum + units, 0) : size;
    demand(needed <= held, () => `running pods need ${needed} of ${type}, and have ${held}`);
  }
}

type Tenants = readonly { name: string; namespaces: readonly string[]; limit: Record<string, number> }[];

/** What some of a job's pods ask for between them, with pools under their resource names. */
function amountOf(run: JobRun, pods: readonly Pod[], resource: string): number {
  const units = pods.length > 0 ? unitsFor(run, pods.length)[resource.replace("berth.dev/", "")] : 0;
  return pods.reduce((sum, { role }) => sum + (role.requests[resource] ?? 0), units ?? 0);
}

/** To be called as each pod is bound. A pod that is stopping still has its node, and so counts. */
export function checkLimitsKept(cluster: MemoryCluster, runs: readonly JobRun[], tenants: Tenants): void {
  const bound = podsOf(cluster).filter(({ node }) => node !== undefined);
  for (const { name, namespaces, limit } of tenants) {
    const own = bound.filter(({ namespace }) => namespaces.includes(namespace));
    for (const [resource, most] of Object.entries(limit)) {
      const live = (run: JobRun): Pod[] =>
        own.filter(({ uid, goneBy }) => goneBy === undefined && [...run.pods.values()].includes(uid));
      const used = resource.startsWith("berth.dev/")
        ? runs.reduce((sum, run) => sum + amountOf(run, live(run), resource), 0)
        : own.reduce((sum, { role }) => sum + (role.requests[resource] ?? 0), 0);
      demand(used <= most, () => `tenant ${name} has ${used} of ${resource}, past its limit of ${most}`);
    }
  }
}

/** How many of a job's pods run, and how many have to. */
function strength(cluster: MemoryCluster, { job, pods }: JobRun): { bound: number; needed: number } {
  const bound = [...pods.values()].filter((uid) => cluster.pods.get(uid)?.pod.node !== undefined).length;
  return { bound, needed: (job.size ?? job.pods.length) - (job.pods.length - pods.size) };
}

/** Remembers since when each gang has been partly bound. */
export class PartialGangs {
  readonly #since = new Map<JobRun, number>();

  check(cluster: MemoryCluster, runs: readonly JobRun[], now: number, allowedMs: number): void {
    for (const run of runs) {
      const { bound, needed } = strength(cluster, run);
      const producers = run.job.shared && run.pods.has(0) ? 1 : 0;
      if (run.over || bound <= producers || bound >= needed) this.#since.delete(run);
      else if (!this.#since.has(run)) this.#since.set(run, now);
      const lasted = now - (this.#since.get(run) ?? now);
      demand(
        lasted <= allowedMs,
        () => `${run.job.name} has had ${bound} of ${needed} pods for ${lasted} ms`,
      );
    }
  }
}

/** Once nothing more happens: a job that still waits must be one that the cluster cannot hold. */
export function checkNothingStranded(
  cluster: MemoryCluster,
  runs: readonly JobRun[],
  sizes: Record<string, number>,
  tenants: Tenants,
  banned: (run: JobRun, node: string) => boolean,
): void {
  const pods = podsOf(cluster);
  for (const run of runs.filter(({ over }) => !over)) {
    const waiting = [...run.pods.values()]
      .map((uid) => cluster.pods.get(uid)!.pod)
      .filter(({ node }) => !node);
    const { bound, needed } = strength(cluster, run);
    const gang = waiting.toSorted((a, b) => a.createdAt - b.createdAt).slice(0, Math.max(1, needed - bound));
    if (Object.entries(unitsFor(run, gang.length)).some(([type, units]) => units > sizes[type]!)) continue;
    const { limit = {} } = tenants.find(({ namespaces }) => namespaces.includes(run.job.namespace)) ?? {};
    if (Object.entries(limit).some(([resource, most]) => amountOf(run, gang, resource) > most)) continue;
    const key = run.job.topology?.required;
    const nodes = [...cluster.nodes.values()].filter(({ name, cordoned }) => !cordoned && !banned(run, name));
    for (const domain of new Set(nodes.map(({ labels }) => key && labels[key]))) {
      const names = nodes.filter(({ labels }) => (key && labels[key]) === domain).map(({ name }) => name);
      demand(
        gang.length === 0 || !fits(cluster, gang, names, pods),
        () => `${run.job.name} could run, but waits`,
      );
    }
  }
}

/** By trying every way. */
function fits(
  cluster: MemoryCluster,
  [pod, ...rest]: readonly Pod[],
  nodes: readonly string[],
  placed: readonly Pod[],
): boolean {
  if (!pod) return true;
  return nodes.some((node) => {
    const all = [...placed, { ...pod, node }];
    const withPorts = all.filter((some) => some.node === node && some.role.podRules?.locks.length);
    const allowed =
      withPorts.length <= 1 && Object.values(freeOn(cluster, node, all)).every((amount) => amount >= 0);
    return allowed && fits(cluster, rest, nodes, all);
  });
}

/** Once every pod is gone. */
export function checkNothingKept({ scheduler, store, outside }: World): void {
  const leased = [...outside.providers.values()].flatMap(({ leases }) => [...leases.keys()]);
  demand(
    leased.length + store.leases.size === 0,
    () => `leases have leaked: ${[...leased, ...store.leases.keys()]}`,
  );
  const kept = [...scheduler.groups(), ...store.groups.values()].map(({ name }) => name);
  demand(kept.length === 0, () => `groups are left over: ${kept}`);
  demand(store.holds.size === 0, () => `holds are left in the store: ${[...store.holds.keys()]}`);
  demand(store.members.size === 0, () => `members are left in the store: ${[...store.members.keys()]}`);
}
