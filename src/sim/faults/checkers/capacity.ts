import { add, excess, onFlavors, POOL_PREFIX, type Sums, unitsFor } from "./amounts.ts";
import type { Evidence, Tenant } from "./evidence.ts";
import type { PodLife } from "./run.ts";
import { limitersOf } from "./tenants.ts";

/** To be called as each pod is bound. */
export function checkCapacity(evidence: Evidence, pod: PodLife): void {
  checkNode(evidence, pod.stay?.node ?? "");
  checkPools(evidence);
  for (const tenant of limitersOf(evidence, pod.run)) checkTenant(evidence, tenant);
}

/** A node that has just gone is not Berth's to know about. */
function checkNode({ witness, complain }: Evidence, name: string): void {
  const capacity = witness.cluster.nodes.get(name)?.capacity;
  if (!capacity) return;
  const { used, locks } = witness.node(name);
  const free = add({ ...capacity }, used, -1);
  if (Object.values(free).some((amount) => amount < 0))
    complain("node-capacity", `${name} is overbooked: ${JSON.stringify(free)}`);
  if (locks > 1) complain("node-capacity", `two pods on ${name} share a port`);
}

/** The running pods need no more of a pool than it has, or has leased. */
function checkPools({ witness, outside, poolSizes, complain }: Evidence): void {
  const needed: Sums = {};
  for (const { job, running } of witness.present) if (job.pools) add(needed, unitsFor(job, running.size));
  for (const [resource, units] of Object.entries(needed)) {
    const leases = outside.providers.get(resource.slice(POOL_PREFIX.length))?.leases;
    const held = leases ? [...leases.values()].reduce((sum, some) => sum + some, 0) : poolSizes[resource];
    if (units > (held ?? 0))
      complain("pool-capacity", `running pods need ${units} of ${resource}, and have ${held}`);
  }
}

/** A pod that is stopping still has its node, and so counts. So do spares. */
function checkTenant(evidence: Evidence, { name, namespaces, limit }: Tenant): void {
  const used: Sums = {};
  for (const { job, running, used: own } of evidence.witness.present)
    if (namespaces.includes(job.namespace)) add(add(used, own), unitsFor(job, running.size));
  for (const { cause, namespace, slots } of evidence.books.reservations.values())
    for (const { role, nodes } of cause === "spare" && namespaces.includes(namespace) ? slots : [])
      for (const node of nodes) add(used, onFlavors(role.requests, evidence.witness.node(node).flavor));
  const resource = excess(used, limit);
  if (resource)
    evidence.complain(
      "tenant-limit",
      `tenant ${name} has ${used[resource]} of ${resource}, past its limit of ${limit[resource]}`,
    );
}
