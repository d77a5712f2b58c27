import { ensure } from "../base/collections.ts";
import type { Allocated } from "../devices/allocate.ts";
import type { Candidate, ClaimOffer, Offer } from "../devices/offer.ts";
import type { Usage } from "../devices/usage.ts";
import type { ClaimAllocation } from "../model/devices.ts";
import type { Pod, Role } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import type { DeviceNeeds } from "../timeline/device-needs.ts";
import { isPooled, usageOf } from "../timeline/device-usage.ts";
import { NodeStock, type Sight } from "../timeline/node-stock.ts";
import { sightOf } from "../timeline/view.ts";
import type { Outline, Rule, Setting } from "./rule.ts";
import { Settlements } from "./settlements.ts";

/** As a preference's weight: a node that has a request's better alternative is worth about as much as the strongest. */
const CONCESSION_COST = 100;
/** In devices, and so more than any real loss on one node. */
const MOVE_LOSS = 10_000;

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
  readonly dear = true;
  readonly #setting: Setting;
  readonly #needs: readonly DeviceNeeds[];
  readonly #losses: Losses | undefined;
  readonly #sight: Sight;
  readonly #stocks = new Map<Node, NodeStock>();
  /** How each role would fare on a node, until a pod is placed that bears on it. Other rules can have every node judged for every pod. */
  readonly #trials = new Map<Node, Map<Role, number | string>>();
  readonly #tied = new Map<Role, ReadonlySet<string>>();
  readonly #pooled: Usage | undefined;
  readonly #settlements: Settlements;

  constructor(setting: Setting, needs: readonly DeviceNeeds[], losses: Losses | undefined) {
    const { view, timeline } = setting;
    const { graph, neighbours } = timeline;
    this.#setting = setting;
    this.#needs = needs;
    this.#losses = losses;
    this.#settlements = new Settlements(setting);
    this.#sight = sightOf(view, graph);
    this.local = !needs.some((some) => graph.spansNodes(some));
    this.#pooled = this.local ? undefined : usageOf(neighbours.pooled, view.meets, isPooled);
  }

  judge(pod: Pod): (node: Node) => number {
    return (node) => {
      const trial = this.#trial(pod.role, node);
      return typeof trial === "string" ? Infinity : trial * CONCESSION_COST;
    };
  }

  cause(pod: Pod, node: Node): string {
    return `${this.#trial(pod.role, node)}`;
  }

  count(assignment: Assignment, sign: 1 | -1): void {
    const { pod, node } = assignment;
    if (this.local) this.#trials.delete(node);
    else this.#trials.clear();
    if (sign > 0) assignment.devices = this.#pick(assignment);
    const { devices: allocations } = assignment;
    if (!allocations) return;
    this.#stockOf(node).take(pod.role.requests, { allocations }, sign);
    this.#settlements.count(assignment, sign);
  }

  outline(): Outline {
    const { pods, timeline } = this.#setting;
    const keysOf = ({ role }: Pod): string[] => role.claims?.flatMap(({ shared }) => shared ?? []) ?? [];
    // Devices that no two nodes reach keep all who share them on one.
    const local = this.#needs.flatMap(({ role }) =>
      (role.claims ?? []).flatMap(({ shared, requests }) => {
        const confined = requests.some((all) => all.every((it) => !timeline.graph.isPooled(it.class)));
        return shared !== undefined && confined && !this.#settlements.has(shared) ? shared : [];
      }),
    );
    return {
      // Whoever comes first has the first pick.
      ordered:
        this.#stocks.size + this.#trials.size > 0 && new Set(pods.map(({ role }) => role.key)).size > 1,
      bonds: [...new Set(local)].map((key) => ({
        covers: (pod) => keysOf(pod).includes(key),
        domain: (node) => node,
      })),
    };
  }

  /** How many better alternatives a pod of the role would have to pass over, or why it finds no devices. */
  #trial(role: Role, node: Node): number | string {
    const needs = this.#needsOn(node, role);
    if (!needs) return 0;
    const allocate = (): number | string => {
      const found = this.#serve(needs, node, (offer) => this.#stockOf(node).allocate(offer));
      return typeof found === "string" ? found : found.concessions;
    };

    const trials = ensure(this.#trials, node, () => new Map<Role, number | string>());
    return ensure(trials, role, () =>
      !this.local || this.#stocks.has(node) ? allocate() : needs.trial(node, this.#sight),
    );
  }

  #pick(assignment: Assignment): Assignment["devices"] {
    const { pod, node } = assignment;
    const needs = this.#needsOn(node, pod.role);
    if (!needs) return undefined;
    const weigh = (keeping(assignment) ?? this.#losses)?.(pod.role, node);
    const tied = this.local ? undefined : ensure(this.#tied, pod.role, () => this.#tiedFor(pod.role));
    const lossOf = tied?.size
      ? (it: Candidate): number => (weigh?.(it) ?? 0) + Number(tied.has(it.device.id))
      : weigh;
    const found = this.#serve(needs, node, (offer) => this.#stockOf(node).pick(offer, lossOf));
    return typeof found === "string" ? undefined : found.allocations;
  }

  /** Devices on the network that a shared claim and another would have in turn. No pod could then join the claim for longer. */
  #tiedFor({ claims = [] }: Role): Set<string> {
    const { timeline, view } = this.#setting;
    const shares = claims.some(({ shared }) => shared !== undefined);
    const ids = new Set<string>();
    for (const booking of timeline.neighbours.pooled) {
      for (const { shared, devices } of view.meets(booking) ? [] : (booking.devices ?? []))
        if (shares || shared !== undefined) for (const { id, pooled } of devices) if (pooled) ids.add(id);
    }
    return ids;
  }

  /** Nothing where counting is enough. If it is not enough for one of the gang's roles, all must name their devices. */
  #needsOn(node: Node, role: Role): DeviceNeeds | undefined {
    const counted = this.#needs.every((needs) => needs.isCounted(node));
    return counted ? undefined : this.#setting.timeline.graph.deviceNeeds(role);
  }

  /** Follows the shared claims that have their devices, and allocates the others. */
  #serve(needs: DeviceNeeds, node: Node, allocate: (offer: Offer) => Allocated | string): Allocated | string {
    const offer = needs.offer(node);
    const followed: ClaimAllocation[] = [];
    const open: ClaimOffer[] = [];
    for (const wanted of offer.claims) {
      const settled = this.#settlements.follow(wanted.claim, node);
      if (typeof settled === "string") return settled;
      if (settled) followed.push(settled);
      else open.push(wanted);
    }
    const found = allocate({ ...offer, claims: open });
    return typeof found === "string" ? found : { ...found, allocations: [...found.allocations, ...followed] };
  }

  #stockOf(node: Node): NodeStock {
    return ensure(this.#stocks, node, () => new NodeStock(node, this.#sight, this.#pooled));
  }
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
