import { SetMap } from "../../core/base/collections.ts";
import { formatDuration } from "../../core/base/duration.ts";
import { type Amounts, sumAmounts } from "../../core/model/amounts.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Group } from "../group.ts";
import type { StandbyLimits } from "../ports/settings.ts";

/** Keeps count of the room that is booked on probes' word, and for how long, against the operator's limits. */
export class Allowance {
  readonly #booked = new Map<Group, { readonly since: number; readonly amounts: Amounts }>();
  readonly #byNamespace = new SetMap<string, Group>();
  readonly #limits: StandbyLimits;
  readonly #graph: ResourceGraph;

  constructor(limits: StandbyLimits, graph: ResourceGraph) {
    this.#limits = limits;
    this.#graph = graph;
  }

  /** Until when the group may have that much booked, or why it may not. */
  draw(group: Group, amounts: Amounts, now: number): number | string {
    const { longestBookingMs, share } = this.#limits;
    const leftMs = longestBookingMs - group.standby!.bookedMs;
    if (leftMs <= 0) return `its room has been booked for ${formatDuration(longestBookingMs)} already`;
    const others = [...this.#byNamespace.get(group.namespace)].map(
      (other) => this.#booked.get(other)!.amounts,
    );
    const excess = Object.entries(sumAmounts([amounts, ...others])).find(
      ([resource, amount]) => amount > share * this.#graph.total(resource),
    );
    if (excess)
      return `its namespace would have over ${Math.round(share * 100)}% of the cluster's ${excess[0]} on standby`;
    this.#booked.set(group, { since: now, amounts });
    this.#byNamespace.add(group.namespace, group);
    return now + leftMs;
  }

  /** Gives back what the group has drawn, and charges it for the time. */
  settle(group: Group, now: number): void {
    const since = this.#booked.get(group)?.since;
    if (since === undefined) return;
    group.standby = { ...group.standby!, bookedMs: group.standby!.bookedMs + now - since };
    this.#booked.delete(group);
    this.#byNamespace.delete(group.namespace, group);
  }
}
