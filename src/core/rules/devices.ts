import { ensure } from "../base/collections.ts";
import { type Allocated, IN_USE, shortageOf } from "../devices/allocate.ts";
import type { Candidate, ClaimOffer } from "../devices/offer.ts";
import type { Usage } from "../devices/usage.ts";
import type { AllocatedDevice, ClaimAllocation } from "../model/devices.ts";
import { matchesAll } from "../model/node-terms.ts";
import type { Pod, Role } from "../model/specs.ts";
import type { Assignment, Booking, Node } from "../timeline/booking.ts";
import { type DeviceNeeds, NodeStock, type Sight } from "../timeline/device-needs.ts";
import { devicesOf, isPooled, usageOf } from "../timeline/device-usage.ts";
import { sightOf } from "../timeline/view.ts";
import type { Outline, Rule, Setting } from "./rule.ts";

/** As a preference's weight: a node that has a request's better alternative is worth about as much as the strongest. */
const CONCESSION_COST = 100;
/** In devices, and so more than any real loss on one node. */
const MOVE_LOSS = 10_000;

/** A shared claim that has its devices, and the node that they were allocated for. */
interface Settlement {
  readonly allocation: ClaimAllocation;
  readonly node: Node;
}

/** What the usual work would lose with each of a node's devices, were a pod of the role to have it. */
type Losses = (role: Role, node: Node) => (candidate: Candidate) => number;

/** Allocates each pod's devices, on the nodes where counting them is not enough. */
export function devices(setting: Setting, roles: readonly Role[], losses?: Losses): Rule | undefined {
  const { graph } = setting.timeline;
  if (graph.classes.size === 0 && !roles.some(({ claims }) => claims)) return undefined;
  const needs = new Set(roles.flatMap((role) => graph.deviceNeeds(role) ?? []));
  return needs.size > 0 ? new DeviceRule(setting, [...needs], losses) : undefined;
}

class DeviceRule implements Rule {
  readonly name = "devices";
  readonly local: boolean;
  readonly #setting: Setting;
  readonly #needs: readonly DeviceNeeds[];
  readonly #losses: Losses | undefined;
  readonly #sight: Sight;
  readonly #stocks = new Map<Node, NodeStock>();
  /** What each role would get on a node, until a pod is placed there. Other rules can have every node judged for every pod. */
  readonly #choices = new Map<Node, Map<Role, Allocated | string | undefined>>();
  readonly #pooled: Usage | undefined;
  /** By the shared claim's key: the first of the gang's pods to have got it. */
  readonly #firsts = new Map<string, Settlement>();

  constructor(setting: Setting, needs: readonly DeviceNeeds[], losses: Losses | undefined) {
    const { view, timeline } = setting;
    const { graph, neighbours } = timeline;
    this.#setting = setting;
    this.#needs = needs;
    this.#losses = losses;
    this.#sight = sightOf(view, graph);
    this.local = !needs.some((some) => graph.spansNodes(some));
    this.#pooled = this.local ? undefined : usageOf(neighbours.pooled, view.meets, isPooled);
  }

  judge(pod: Pod): (node: Node) => number {
    return (node) => {
      const found = this.#judged(pod, node);
      return typeof found === "string" ? Infinity : (found?.concessions ?? 0) * CONCESSION_COST;
    };
  }

  cause(pod: Pod, node: Node): string {
    return `${this.#judged(pod, node)}`;
  }

  count(assignment: Assignment, sign: 1 | -1): void {
    const { pod, node } = assignment;
    this.#choices.delete(node);
    const found = sign > 0 && this.#choose(pod, node, keeping(assignment) ?? this.#losses);
    if (found !== false) assignment.devices = typeof found === "object" ? found.allocations : undefined;
    const { devices: allocations } = assignment;
    if (!allocations) return;
    this.#stockOf(node).take(pod.role.requests, { allocations }, sign);
    for (const allocation of allocations) {
      if (allocation.shared === undefined || allocation.follows) continue;
      if (sign > 0) this.#firsts.set(allocation.shared, { allocation, node });
      else this.#firsts.delete(allocation.shared);
    }
  }

  outline(): Outline {
    const { pods, timeline } = this.#setting;
    const keysOf = ({ role }: Pod): string[] => role.claims?.flatMap(({ shared }) => shared ?? []) ?? [];
    // Devices that no two nodes reach keep all who share them on one.
    const local = this.#needs.flatMap(({ role }) =>
      (role.claims ?? []).flatMap(({ shared, requests }) => {
        const confined = requests.some((all) => all.every((it) => !timeline.graph.isPooled(it.class)));
        return shared !== undefined && confined && !this.#settlementOf(shared) ? shared : [];
      }),
    );
    return {
      // Whoever comes first has the first pick.
      ordered: this.#stocks.size > 0 && new Set(pods.map(({ role }) => role.key)).size > 1,
      bonds: [...new Set(local)].map((key) => ({
        covers: (pod) => keysOf(pod).includes(key),
        domain: (node) => node,
      })),
    };
  }

  #judged(pod: Pod, node: Node): Allocated | string | undefined {
    if (!this.local || this.#needs.every((needs) => needs.isCounted(node))) return this.#choose(pod, node);
    const choices = ensure(this.#choices, node, () => new Map());
    return ensure(choices, pod.role, () => this.#choose(pod, node));
  }

  /** Nothing where counting is enough. If it is not enough for one of the gang's roles, all must name their devices. */
  #choose({ role }: Pod, node: Node, losses?: Losses): Allocated | string | undefined {
    if (this.#needs.every((needs) => needs.isCounted(node))) return undefined;
    const offer = this.#setting.timeline.graph.deviceNeeds(role)?.offer(node);
    if (!offer) return undefined;
    const stock = this.#stockOf(node);
    const followed: ClaimAllocation[] = [];
    const open: ClaimOffer[] = [];
    for (const wanted of offer.claims) {
      const { name, shared } = wanted.claim;
      const settled = shared === undefined ? undefined : this.#settlementOf(shared);
      if (!settled) {
        open.push(wanted);
        continue;
      }
      const { allocation } = settled;
      if (!reaches(settled, node)) return `out of reach of the devices that claim ${name} has`;
      const promised = this.#promisedOf(settled);
      if (promised) return shortageOf({ name }, promised.request, IN_USE);
      followed.push({ ...allocation, claim: name, follows: true });
    }
    const rest = { ...offer, claims: open };
    // A node is judged without the losses, and in their order the search may give up.
    const frugal = losses && stock.allocate(rest, losses(role, node));
    const found = typeof frugal === "object" ? frugal : stock.allocate(rest);
    return typeof found === "string" ? found : { ...found, allocations: [...found.allocations, ...followed] };
  }

  /** One of a shared claim's devices that is reserved for others, from before a pod that joined the claim would end. */
  #promisedOf({ allocation, node }: Settlement): AllocatedDevice | undefined {
    const { timeline, view } = this.#setting;
    const isOthers = (booking: Booking): boolean =>
      booking.kind !== "allocation" &&
      view.meets(booking) &&
      !booking.devices?.some(({ shared }) => shared === allocation.shared);
    const others = [...devicesOf([...node.bookings, ...timeline.neighbours.pooled], isOthers)];
    return allocation.devices.find(
      ({ id, share, admin }) => !share && !admin && others.some((it) => it.id === id && !it.admin),
    );
  }

  #settlementOf(key: string): Settlement | undefined {
    const { timeline, view } = this.#setting;
    for (const booking of timeline.neighbours.sharers.get(key)) {
      const allocation = booking.devices?.find(({ shared }) => shared === key);
      if (allocation && booking.kind === "allocation" && view.meets(booking))
        return { allocation, node: booking.node };
    }
    return this.#firsts.get(key);
  }

  #stockOf(node: Node): NodeStock {
    return ensure(this.#stocks, node, () => new NodeStock(node, this.#sight, this.#pooled));
  }
}

function reaches({ allocation: { reach }, node: home }: Settlement, node: Node): boolean {
  return reach ? node.spec !== undefined && matchesAll(reach, node.spec) : node === home;
}

/** Has a plan that is checked again keep its devices, by making any others a loss. */
function keeping({ devices: had }: Assignment): Losses | undefined {
  const ids = had && new Set(had.flatMap((allocation) => allocation.devices.map(({ id }) => id)));
  return (
    ids &&
    (() =>
      ({ device }) =>
        ids.has(device.id) ? 0 : MOVE_LOSS)
  );
}
