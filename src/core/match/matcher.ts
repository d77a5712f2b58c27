import { BEYOND_ALL } from "../model/span.ts";
import type { Role } from "../model/specs.ts";
import type { Effort } from "../packing/backtrack.ts";
import type { Node, Placement } from "../timeline/booking.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { type View, viewNow, viewOf } from "../timeline/view.ts";
import { hasRoomOn, misfitByCounts, unreservedRoom } from "./counts.ts";
import type { Demand } from "./demand.ts";
import type { Choice } from "./flavor-choice.ts";
import type { Misfit } from "./misfit.ts";
import type { NodePolicy } from "./node-policy.ts";
import { type Match, Placer } from "./placer.ts";
import { keepsTo, Quotas } from "./quotas.ts";
import { dependsOnPodRules, looksAtOthers } from "./rule-scope.ts";
import { cheapestNodes, isPlentiful, MANY_NODES, shortlistOf } from "./shortlist.ts";
import type { Bounds } from "./sweep.ts";
import { Sweep } from "./sweep.ts";

export interface Slot {
  readonly at: number;
  readonly placement: Placement;
  /** It waits for a pod that has long been stuck, and may never come. */
  readonly doubtful?: boolean;
  /** Its room must be clear of other work this early, since its victims are chosen then. */
  readonly clearFrom?: number;
}

/** Answers one question, in a few forms: when, and where, does this demand fit? It books nothing. */
export class Matcher {
  readonly quotas: Quotas;
  readonly placer: Placer;
  readonly #timeline: Timeline;
  readonly #policy: NodePolicy;

  /** @param weighsWaste where pods can have parts of devices, it looks beyond which fit best */
  constructor(timeline: Timeline, policy: NodePolicy, weighsWaste = false) {
    this.quotas = new Quotas(timeline);
    this.#timeline = timeline;
    this.#policy = policy;
    this.placer = new Placer(timeline, policy, weighsWaste);
  }

  /** A placement from now on, clear of the reservations that begin before `until`. */
  now(demand: Demand, now: number, until: number): Match {
    const { present } = this.#timeline;
    const shortage = this.shortage(demand, present);
    if (shortage) return shortage;
    const firm = this.#timeline.firm > 0;
    // The room of a hold or a maintenance that is far off is taken only if no other will do.
    const clear = firm && until === Infinity ? this.now(demand, now, BEYOND_ALL) : undefined;
    if (clear?.kind === "fit") return clear;
    const view = viewNow(this.#timeline, now, until);
    const counted = misfitByCounts(this.#timeline, demand, present, view);
    if (counted) return counted;
    const opens = (choice: Choice): boolean => this.quotas.opens(choice, demand, now);
    const censuses = demand.roles.map(({ role }) => present.census(role));
    const few = censuses.map((census) =>
      isPlentiful(census, demand.pods.length) ? undefined : census.nodes(),
    );
    const quick = this.#onShortlists(demand, view, few, opens);
    if (quick) return quick;
    const nodes = censuses.map((census, i) => few[i] ?? census.nodes());
    const match = this.attempt(demand, view, nodes, opens);
    if (match.kind === "fit" || until <= now || this.#timeline.reserved.size === 0) return match;
    const regardless = this.attempt(demand, viewNow(this.#timeline, now, now), nodes, opens);
    return regardless.kind === "fit" ? { kind: "reserved", firm } : regardless;
  }

  /**
   * The first time from `from` to `latest` at which it fits, if all goes as planned.
   * @param effort pays for each time that is tried in vain. The search gives up once that is spent
   */
  earliest(demand: Demand, from: number, latest: number, bounds?: Bounds, effort?: Effort): Slot | undefined {
    const { quotas } = this;
    // It is promised room ahead of others only where its guarantee holds.
    const choices = quotas.rightful(quotas.choices(demand), demand);
    const opens = (choice: Choice, at: number): boolean =>
      choices.includes(choice) && quotas.opens(choice, demand, -Infinity, at);
    const opensFlavor = (flavor: string, at: number): boolean =>
      choices.some((choice) => choice.flavor === flavor && opens(choice, at));
    const sweep = new Sweep(
      this.#timeline,
      demand,
      bounds,
      choices[0]?.flavor === undefined ? undefined : opensFlavor,
    );
    for (const at of sweep.times(from, latest)) {
      if (at >= (demand.spec.endsAt ?? Infinity)) break;
      const [view, few] = [sweep.view(at), demand.roles.map((_, role) => sweep.nodes(role))];
      const opensThen = (choice: Choice): boolean => opens(choice, at);
      const everywhere = ({ role }: Demand["roles"][number], i: number): readonly Node[] =>
        few[i] ??
        this.#timeline.empty
          .census(role)
          .nodes()
          .filter((node) => bounds?.nodes?.has(node) ?? true);
      const match =
        (bounds?.nodes ? undefined : this.#onShortlists(demand, view, few, opensThen, true)) ??
        this.attempt(demand, view, demand.roles.map(everywhere), opensThen);
      if (match.kind === "fit") return { at, placement: match.placement };
      if (!effort) continue;
      effort.stepsLeft -= demand.roles.length * this.#timeline.graph.nodes.length + demand.pods.length;
      if (effort.stepsLeft <= 0) break;
    }
    return undefined;
  }

  /** The same, at a time when its tenant's limit allows it too. */
  earliestAllowed(demand: Demand, now: number, from: number, effort?: Effort): Slot | undefined {
    const { quotas } = this;
    let slot = this.earliest(demand, from, Infinity, undefined, effort);
    while (slot && quotas.excess(demand, now, slot.at)) {
      const next = quotas.nextAllowed(demand, now, slot.at);
      slot = next === undefined ? undefined : this.earliest(demand, next, Infinity, undefined, effort);
    }
    return slot;
  }

  /** A placement in a room, at no time in particular. Where counting is enough to tell, it is left empty. */
  within(demand: Demand, room: Room): Match {
    const shortage = this.shortage(demand, room);
    if (shortage) return shortage;
    const { account } = demand.spec.owner;
    const opens = (choice: Choice): boolean => !(account?.flavored && account.excess(choice, 0, 0, 0)?.final);
    if (this.#isPlain(demand) && this.#countsOnOneFlavor(demand, room, opens))
      return { kind: "fit", placement: [] };
    const onFirst = (most: number): Match =>
      this.attempt(
        demand,
        viewOf(room),
        demand.roles.map(({ role }) => room.census(role).nodes(most)),
        opens,
      );
    // Any placement will do.
    for (const few of [2 * demand.pods.length, MANY_NODES + 4 * demand.pods.length]) {
      const quick = room.graph.nodes.length > MANY_NODES + 2 * few ? onFirst(few) : undefined;
      if (quick?.kind === "fit") return quick;
    }
    return onFirst(Infinity);
  }

  /**
   * A placement for which the roles that have plenty of nodes are tried on only a few.
   * @param few by role: all of its nodes, or nothing if there are plenty
   * @param roughly the nodes that the policy likes best will do, though topology or flavors might prefer others
   */
  #onShortlists(
    demand: Demand,
    view: View,
    few: readonly (readonly Node[] | undefined)[],
    opens: (choice: Choice) => boolean,
    roughly = false,
  ): Match | undefined {
    if (!few.includes(undefined) || looksAtOthers(this.#timeline, demand)) return undefined;
    const lists = demand.roles.map(
      ({ role }, i) =>
        few[i] ??
        shortlistOf(this.#timeline, this.#policy, demand, i) ??
        (roughly ? cheapestNodes(this.#timeline, this.#policy, role) : undefined),
    );
    if (lists.includes(undefined)) return undefined;
    // A node that one role has taken may then be the cheapest for the next.
    const all = [...new Set(lists.flatMap((nodes) => nodes ?? []))];
    const nodes = demand.roles.map(({ role }, i) => {
      const census = this.#timeline.present.census(role);
      // One role's nodes in other domains would make those look tight for the next.
      const own = demand.spec.topology.required ? lists[i]! : all;
      return few[i] ?? own.filter((node) => census.allows(node));
    });
    const match = this.attempt(demand, view, nodes, opens);
    return match.kind === "fit" ? match : undefined;
  }

  /** The quick refusal, from counts alone. */
  shortage(demand: Demand, room: Room): Misfit | undefined {
    for (const { role, pods } of demand.roles) {
      const census = room.census(role);
      if (census.total >= pods.length) continue;
      return { kind: "room", role, needed: pods.length, fits: census.total, refusals: census.refusals() };
    }
    return undefined;
  }

  /**
   * Places the demand on the given nodes, which are by role and pass its node rules.
   * @param opens whether it may have a choice of flavors
   */
  attempt(
    demand: Demand,
    view: View,
    nodes: readonly (readonly Node[])[],
    opens?: (choice: Choice) => boolean,
  ): Match {
    const all = this.quotas.choices(demand);
    if (all.length === 0) return this.placer.place(demand, view, nodes);
    const open = opens ? all.filter(opens) : all;
    const on = (choices: readonly Choice[]): Match =>
      this.placer.place(
        demand,
        view,
        demand.roles.map(({ role }, i) =>
          nodes[i]!.filter((node) => choices.some((choice) => choice.accepts(role, node))),
        ),
      );
    const rightful = this.quotas.rightful(open, demand);
    const match = onOneOf(rightful, on);
    const other = match?.kind !== "fit" && rightful.length < open.length ? onOneOf(open, on) : match;
    // Pods that are all alike fail to pack only because some flavors are closed to them.
    const confined = other?.kind === "packing" && other.roles === 1;
    if (other?.kind === "fit" || (other && open.length === all.length && !confined)) return other;
    return {
      kind: "topology",
      key: open.length < all.length ? "flavor in which its tenant has quota left" : "flavor",
    };
  }

  /** How many pods of a role could start now, pod rules and topology aside. */
  count(role: Role, now: number, until: number): number {
    return unreservedRoom(
      this.#timeline,
      this.#timeline.present.census(role),
      viewNow(this.#timeline, now, until),
    );
  }

  /** Counting is enough to know whether it fits. */
  #isPlain(demand: Demand): boolean {
    const { pools = [], topology } = demand.spec;
    const confined = topology.required !== undefined || demand.slices.length > 0;
    return (
      demand.roles.length === pools.length + 1 && !confined && !dependsOnPodRules(this.#timeline, demand)
    );
  }

  /** For a plain demand that the room as a whole has enough for. */
  #countsOnOneFlavor(demand: Demand, room: Room, opens: (choice: Choice) => boolean): boolean {
    const choices = this.quotas.choices(demand);
    return choices.length === 0 || choices.some((choice) => opens(choice) && hasRoomOn(choice, demand, room));
  }
}

/** The nodes that cost the least suggest the flavor, so that preferences and the node policy have their say. Nothing if it fits only across flavors. */
function onOneOf(choices: readonly Choice[], on: (choices: readonly Choice[]) => Match): Match | undefined {
  const mixed = on(choices);
  if (mixed.kind !== "fit" || choices.some((choice) => keepsTo(choice, mixed.placement))) return mixed;
  const liked = (choice: Choice): number =>
    mixed.placement.filter(({ pod, node }) => choice.accepts(pod.role, node)).length;
  let undecided: Match | undefined;
  for (const choice of choices.toSorted((a, b) => liked(b) - liked(a))) {
    const match = on([choice]);
    if (match.kind === "fit") return match;
    if (match.kind === "undecided") undecided = match;
  }
  return undecided;
}
