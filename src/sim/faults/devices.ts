import { ensure } from "../../core/base/collections.ts";
import type { Device, DeviceClaim, Inventory } from "../../core/model/devices.ts";
import { makeRole, type NodeSpec, type Role } from "../../core/model/specs.ts";
import { claimFor, devicesIn, withClaims } from "../devices.ts";
import type { Job } from "../job.ts";
import type { Random } from "../random.ts";
import { type Arrival, GPU, type Scene } from "./scene.ts";

/** A class of devices on the network. There are enough for all, so that they test only that none is given twice. */
export const LINK = "link.deviceclass.resource.k8s.io/devices";
const LINKS = 48;
/** Larger clusters would need more links than are worth the time. */
const MOST_LINKED_NODES = 5;
const ROOT = "example.com/root";

/**
 * The same scene, with its GPUs given out through claims. However a node publishes them, it has room for just as many
 * as before, so the checkers that go by amounts still know the truth.
 */
export function withDevices(scene: Scene, random: Random): Scene {
  const linked = scene.nodes.length <= MOST_LINKED_NODES && random.chance(0.25);
  const links = devicesIn("fabric", LINK, linked ? LINKS : 0, () => ({ pooled: true, reach: [] }));
  const nodes = scene.nodes.map((node): NodeSpec => {
    const { devices, counters } = random.pick(INVENTORIES)(node.name, node.capacity[GPU] ?? 0);
    const capacity = linked ? { ...node.capacity, [LINK]: LINKS } : node.capacity;
    return { ...node, capacity, inventory: { devices: [...devices, ...links], counters } };
  });
  const arrivals = scene.arrivals.map((arrival): Arrival => {
    const [job, ...others] = arrival.jobs;
    const claiming = claimant(random, linked);
    return { ...arrival, jobs: [claiming(job), ...others.map(claiming)] };
  });
  return { ...scene, nodes, arrivals, job: (own, name) => claimant(own, linked)(scene.job(own, name)) };
}

const gpusIn = (node: string, count: number, traitsOf?: (index: number) => Partial<Device>): Device[] =>
  devicesIn(node, GPU, count, (i) => ({ attributes: { [ROOT]: node }, ...traitsOf?.(i) }));

const INVENTORIES: readonly ((node: string, gpus: number) => Inventory)[] = [
  (node, gpus) => ({ devices: gpusIn(node, gpus) }),
  (node, gpus) => ({ devices: gpusIn(node, gpus) }),
  // Two partitions of each, which exclude each other.
  (node, gpus) => ({
    devices: gpusIn(node, 2 * gpus, (i) => ({ counters: { [`${node}/${i >> 1}`]: 1 } })),
    counters: Object.fromEntries(Array.from({ length: gpus }, (_, i) => [`${node}/${i}`, 1])),
  }),
  // Shareable, with room for one share and a half.
  (node, gpus) => ({
    devices: gpusIn(node, gpus, () => ({
      shareable: true,
      capacity: { slots: { value: 3, default: 2 } },
    })),
  }),
];

/** Has a gang's pods ask for their GPUs as a plain resource, by a claim, or by a claim that no count can answer. */
function claimant(random: Random, linked: boolean): (job: Job) => Job {
  const way = random.pick(["plain", "claim", "constraint"]);
  const net = claimFor("net", [{ name: "link", class: LINK, count: 1 }]);
  // All gangs that ask in one way share their link, unless that way is the plain one.
  const sharing = way === "plain" ? {} : { shared: `default/${way}`, least: {} };
  const link = linked && random.chance(0.3) ? [{ ...net, ...sharing }] : [];
  const roles = new Map<Role, Role>();
  const claiming = (role: Role): Role => {
    const { key, nodeRulesKey, ...spec } = role;
    const { [GPU]: count = 0, ...requests } = role.requests;
    if (way === "plain" || count === 0) return link.length > 0 ? withClaims(role, ...link) : role;
    const constraints = way === "constraint" ? [{ attribute: ROOT, requests: [] }] : undefined;
    const claim: DeviceClaim = { ...claimFor("gpus", [{ name: "gpu", class: GPU, count }]), constraints };
    return withClaims(makeRole({ ...spec, requests }), claim, ...link);
  };
  return (job) => ({ ...job, pods: job.pods.map((role) => ensure(roles, role, () => claiming(role))) });
}
