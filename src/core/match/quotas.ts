import { ensure } from "../base/collections.ts";
import { NO_FLAVOR } from "../model/flavors.ts";
import type { Role } from "../model/specs.ts";
import type { Account } from "../quota/account.ts";
import type { Excess, QuotaRequest } from "../quota/charge.ts";
import type { Placement } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { Demand } from "./demand.ts";
import type { Choice } from "./flavor-choice.ts";
import { choicesOf } from "./flavor-choice.ts";

const NONE: readonly never[] = [];

/** Puts demands to their tenants' accounts. The node decides the flavor, so a demand is allowed if any choice of flavors is. */
export class Quotas {
  /** How often a tenant has been kept off a flavor. An answer during which this stood still owes nothing to quota. */
  closures = 0;
  readonly #timeline: Timeline;
  /** These two hold for as long as no node changes. */
  #choices = new WeakMap<Demand, readonly Choice[]>();
  readonly #room = new Map<string, ReadonlyMap<string, number>>();
  #version = -1;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  /** None where flavors have no say. */
  choices(demand: Demand): readonly Choice[] {
    const { graph } = this.#timeline;
    if (!graph.hasFlavors) return NONE;
    if (this.#version !== graph.changes.version) {
      this.#version = graph.changes.version;
      this.#choices = new WeakMap();
      this.#room.clear();
    }
    return ensure(this.#choices, demand, () => choicesOf(demand, (role) => this.#roomFor(role)));
  }

  /** What the account may be asked for: one request for each choice, or else the demand as it is. */
  requests(demand: Demand): readonly QuotaRequest[] {
    const { account } = demand.spec.owner;
    const choices = account?.flavored || account?.assured ? this.choices(demand) : NONE;
    return choices.length > 0 ? choices : [demand];
  }

  /** What it asks of the account, if it is placed so. */
  placed(demand: Demand, placement: Placement): QuotaRequest {
    return this.choices(demand).find((choice) => keepsTo(choice, placement)) ?? demand;
  }

  /** Whether its tenant could have that choice at a time. A limit that names no flavor is asked elsewhere. */
  opens(choice: Choice, { spec: { owner, caps }, reclaimed }: Demand, now: number, from = now): boolean {
    if (caps && Object.entries(caps).some(([name, most]) => (choice.amounts[name] ?? 0) > most)) return false;
    const closed =
      (reclaimed && !keepsTo(choice, reclaimed)) ||
      (owner.account?.flavored && owner.account.excess(choice, now, from));
    if (closed) this.closures++;
    return !closed;
  }

  /** Why the demand would pass a limit or a budget on any flavor, were it there from `from` to `until`. */
  excess(demand: Demand, now: number, from?: number, until?: number): Excess | undefined {
    const { account } = demand.spec.owner;
    if (!account || account.unbounded) return undefined;
    if (!account.flavored) return account.excess(demand, now, from, until);
    if (until === undefined && account.isIndifferentTo(demand.amounts)) return account.overspend(demand);
    let mildest: Excess | undefined;
    for (const request of this.requests(demand)) {
      const over = account.excess(request, now, from, until);
      if (!over) return undefined;
      if (!mildest || mildest.final || (mildest.reason === "OverBudget" && !over.final)) mildest = over;
    }
    return mildest;
  }

  /** The first time after `after` at which some choice is allowed, if all goes as planned. */
  nextAllowed(demand: Demand, now: number, after: number): number | undefined {
    const times = this.requests(demand).flatMap(
      (request) => demand.spec.owner.account?.nextAllowed(request, now, after) ?? [],
    );
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  /** Keeps quota for the first choice that will be allowed then, and returns the way to undo that. */
  reserve(demand: Demand, now: number, start: number, end: number): (() => void) | undefined {
    const { account } = demand.spec.owner;
    const [first = demand, ...others] = this.requests(demand);
    const allowed =
      others.length > 0 && [first, ...others].find((request) => !account?.excess(request, now, start));
    return account?.reserve(allowed || first, start, end);
  }

  /** The accounts on its path whose guarantees cover it, on one flavor or another. */
  rights(demand: Demand): readonly Account[] {
    const { account } = demand.spec.owner;
    if (!account?.assured) return NONE;
    const version = account.rightsVersion + this.#timeline.graph.changes.version;
    if (demand.knownRightsVersion === version) return demand.knownRights;
    const rights = account.path.filter(
      ({ guarantee }) =>
        guarantee &&
        !guarantee.usedUp &&
        this.requests(demand).some((request) => guarantee.entitles(request)),
    );
    demand.knownRights = rights.length > 0 ? rights : NONE;
    demand.knownRightsVersion = version;
    return demand.knownRights;
  }

  /** Those of the choices that the demand's rights cover, or all if they cover none. */
  rightful(choices: readonly Choice[], { rights }: Demand): readonly Choice[] {
    const covered =
      rights.length > 0
        ? choices.filter((choice) => rights.some(({ guarantee }) => guarantee?.entitles(choice)))
        : NONE;
    return covered.length > 0 ? covered : choices;
  }

  /** In the order of the config, with the nodes that have no flavor first. */
  #roomFor(role: Role): ReadonlyMap<string, number> {
    return ensure(this.#room, role.key, () => {
      const { empty, graph } = this.#timeline;
      const census = empty.census(role);
      const room = new Map(
        [NO_FLAVOR, ...(graph.layout.flavors ?? []).map(({ name }) => name)].map((name) => [name, 0]),
      );
      for (const node of census.nodes())
        room.set(node.flavor, (room.get(node.flavor) ?? 0) + census.on(node));
      return new Map([...room].filter(([, pods]) => pods > 0));
    });
  }
}

export function keepsTo(choice: Choice, placement: Placement): boolean {
  return placement.every(({ pod, node }) => choice.accepts(pod.role, node));
}
