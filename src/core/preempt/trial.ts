import { ensure, groupBy } from "../base/collections.ts";
import { mayHold } from "../match/counts.ts";
import type { Demand } from "../match/demand.ts";
import type { Choice } from "../match/flavor-choice.ts";
import type { Matcher } from "../match/matcher.ts";
import { dependsOnPodRules } from "../match/rule-scope.ts";
import { domainsHolding, someOfEachDomain } from "../match/shortlist.ts";
import type { QuotaRequest } from "../quota/charge.ts";
import { podTermsOf } from "../rules/own-rules.ts";
import type { Booking, Node, Owner, Placement } from "../timeline/booking.ts";
import { isVacating } from "../timeline/booking.ts";
import { nodesIn } from "../timeline/division.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { type View, viewWithout } from "../timeline/view.ts";
import { ceilingOf, rightsAgainst } from "./rights.ts";

export interface Eviction {
  readonly victims: readonly Owner[];
  /** Where the preemptor goes once they are gone. */
  readonly placement: Placement;
  /** Set if some of them cannot be evicted until then. */
  readonly notBefore?: number;
}

export interface Scope {
  /** The demand can evict only by its guarantees, and so only on the flavors that they cover. */
  readonly byRight?: boolean;
  /** The nodes on which to look for victims, if not all. */
  readonly among?: readonly Node[];
}

/** Up to this many victims, sparing each is tried with a new placement too. */
const FEW_VICTIMS = 32;

/** Asks the matcher whether one demand would fit without some victims. Pods that are already leaving count as gone. */
export class Trial {
  /** The demand needs quota too, and not only room, on some flavor on which it can evict. */
  readonly needsQuota: boolean;
  /** The same, on any flavor. */
  readonly #overLimit: boolean;
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #demand: Demand;
  readonly #now: number;
  readonly #room: Room;
  readonly #choices: readonly Choice[];
  readonly #among: readonly Node[] | undefined;
  #nodes: readonly Node[] | undefined;
  /** Nodes that may have room with nobody evicted. */
  #open: readonly Node[] | undefined;

  /** @param room leaves out every possible victim */
  constructor(
    timeline: Timeline,
    matcher: Matcher,
    demand: Demand,
    now: number,
    room: Room,
    { byRight, among }: Scope = {},
  ) {
    this.#timeline = timeline;
    this.#matcher = matcher;
    this.#demand = demand;
    this.#now = now;
    this.#room = room;
    this.#among = among;
    this.#choices = byRight ? matcher.quotas.rightful(matcher.quotas.choices(demand), demand) : [];
    const { account } = demand.spec.owner;
    const isOver = (request: QuotaRequest): boolean => account?.excess(request, now) !== undefined;
    this.#overLimit = matcher.quotas.requests(demand).some(isOver);
    this.needsQuota = this.#overLimit && (this.#choices.length === 0 || this.#choices.some(isOver));
  }

  /** The nodes that could take any of the pods if every possible victim went. */
  get nodes(): readonly Node[] {
    const choices = this.#choices;
    const roomFor = ({ role }: Demand["roles"][number]): Node[] => {
      const census = this.#room.census(role);
      const roomy = this.#among?.filter((node) => census.on(node) > 0) ?? census.nodes();
      return roomy.filter(
        (node) => choices.length === 0 || choices.some((choice) => choice.accepts(role, node)),
      );
    };
    this.#nodes ??= [...new Set(this.#demand.roles.flatMap(roomFor))].sort((a, b) => a.rank - b.rank);
    return this.#nodes;
  }

  /** A victim that is later taken out of the set is back in the view. */
  view(victims: ReadonlySet<Owner>): View {
    const gone = (booking: Booking): boolean =>
      !booking.stuck && (booking.leaving || victims.has(booking.owner));
    // It starts only once they have stopped, and must still end in time.
    return viewWithout(this.#now, this.#demand.clearUntil(this.#now + graceOf(victims)), gone);
  }

  /** The room that is held for it still suits it, with nobody else evicted. */
  stands(held: Placement): Eviction | undefined {
    const placement =
      this.#allows(this.#matcher.quotas.placed(this.#demand, held), []) &&
      this.#matcher.placer.verify(this.#demand, this.view(new Set()), held);
    return placement ? { victims: [], placement } : undefined;
  }

  without(victims: readonly Owner[]): Eviction | undefined {
    const allowed = this.#matcher.quotas
      .requests(this.#demand)
      .filter((request) => this.#allows(request, victims));
    if (allowed.length === 0) return undefined;
    const opens = (choice: Choice): boolean => allowed[0] === this.#demand || allowed.includes(choice);
    this.#open ??= [...new Set(this.#findOpen())];
    const freed = freedBy(victims);
    const nodes = [...this.#open.filter((node) => !freed.has(node)), ...freed.keys()];
    const [staying, exact] = [stayingRoom(this.#timeline), this.view(new Set(victims))];
    const free = (node: Node, resource: number): number =>
      node.reservations > 0
        ? exact.free(node, resource)
        : staying.free(node, resource) + (freed.get(node)?.[resource] ?? 0);
    const view = { ...exact, free };
    const byRole = this.#demand.roles.map(({ role }) => {
      const census = this.#room.census(role);
      // Nobody is evicted for a node that may not come back.
      return nodes.filter((node) => census.on(node) > 0 && !(victims.length > 0 && node.spec?.returning));
    });
    if (!mayHold(this.#timeline, this.#demand, view, byRole)) return undefined;
    const match = this.#matcher.attempt(this.#demand, view, byRole, opens);
    return match.kind === "fit" ? { victims, placement: match.placement } : undefined;
  }

  /** The fewest from the front of a list that are enough. It starts small, and gives up at `most`. */
  shortestPrefix(order: Iterator<Owner>, most: number): Eviction | undefined {
    const drawn: Owner[] = [];
    const draw = (count: number): number => {
      while (drawn.length < Math.min(count, most)) {
        const next = order.next();
        if (next.done) break;
        drawn.push(next.value);
      }
      return drawn.length;
    };
    let tooFew = 0;
    let found: Eviction | undefined;
    while (true) {
      const count = found ? (tooFew + found.victims.length) >> 1 : draw(2 * tooFew + 1);
      if (count === tooFew) return found;
      const eviction = this.without(drawn.slice(0, count));
      if (eviction) found = eviction;
      else tooFew = count;
    }
  }

  /** Spares each victim that is not needed, in the order given. */
  reprieve({ placement }: Eviction, dearestFirst: readonly Owner[]): Eviction {
    const victims = new Set(dearestFirst);
    const view = this.view(victims);
    const byNode = groupBy(placement, ({ node }) => node);
    const request = this.#matcher.quotas.placed(this.#demand, placement);
    const ruled = dependsOnPodRules(this.#timeline, this.#demand);
    for (const owner of dearestFirst) {
      const shared = new Set([...owner.bookings].flatMap(({ node }) => byNode.get(node) ?? []));
      victims.delete(owner);
      const fits = this.#matcher.placer.verify(this.#demand, view, ruled ? placement : [...shared]);
      if (!fits || (this.#overLimit && !this.#allows(request, [...victims]))) victims.add(owner);
    }
    // The devices that it was to have may be those of a victim that has been spared.
    const again =
      placement.some(({ devices }) => devices) && this.#matcher.placer.verify(this.#demand, view, placement);
    let best: Eviction = { victims: [...victims], placement: again || placement };
    for (const owner of victims.size <= FEW_VICTIMS ? victims : []) {
      best = this.without(best.victims.filter((other) => other !== owner)) ?? best;
    }
    return best;
  }

  /** Where it looks at only some victims, a few nodes stand for the rest, unless it minds which they are. */
  #findOpen(): Node[] {
    const { roles, spec, pods, slices } = this.#demand;
    const { graph } = this.#timeline;
    const censuses = roles.map(({ role }) => stayingRoom(this.#timeline).census(role));
    const { required } = spec.topology;
    if (!this.#among || slices.length > 0 || spec.owner.account?.flavored || (required && spec.pools?.length))
      return censuses.flatMap((census) => census.nodes());
    if (required) {
      const isOpen = (node: Node): boolean => censuses.some((census) => census.on(node) > 0);
      const vacant = domainsHolding(stayingRoom(this.#timeline), this.#demand, required).map(
        ({ value }) => value,
      );
      return [...this.#among, ...nodesIn(graph, required, vacant)].filter(isOpen);
    }
    const keys = podTermsOf(roles).map(({ topologyKey }) => topologyKey);
    return censuses.flatMap((census) => someOfEachDomain(graph, census, keys, pods.length));
  }

  /** Whether its tenant could have that once the victims had gone, and has a right to their room on that flavor. */
  #allows(request: QuotaRequest, victims: readonly Owner[]): boolean {
    const demand = this.#demand;
    const hasRight = (victim: Owner): boolean =>
      victim.priority < ceilingOf(demand) ||
      victim.preemptible ||
      rightsAgainst(demand, victim).some(({ guarantee }) => guarantee?.entitles(request));
    if (request !== demand && demand.entitled && !victims.every(hasRight)) return false;
    return (
      !this.#overLimit || (demand.spec.owner.account?.allowsWithout(victims, request, this.#now) ?? true)
    );
  }
}

/** Free once the pods that are leaving have gone. */
export function stayingRoom(timeline: Timeline): Room {
  return timeline.room("staying", (booking) => !isVacating(booking));
}

/** The longest that any of them may take to stop. */
export function graceOf(victims: Iterable<Owner>): number {
  let graceMs = 0;
  for (const { bookings, noticeMs } of victims)
    for (const { pod, kind } of bookings)
      if (kind === "allocation") graceMs = Math.max(graceMs, noticeMs ?? pod.role.graceMs ?? 0);
  return graceMs;
}

/** By node and resource: what these owners have there that is not being vacated already. */
function freedBy(owners: readonly Owner[]): Map<Node, number[]> {
  const freed = new Map<Node, number[]>();
  for (const { bookings } of new Set(owners)) {
    for (const { node, needs, leaving, stuck } of bookings) {
      const amounts = ensure(freed, node, () => node.capacity.map(() => 0));
      for (const { resource, amount } of leaving || stuck ? [] : needs)
        amounts[resource] = (amounts[resource] ?? 0) + amount;
    }
  }
  return freed;
}
