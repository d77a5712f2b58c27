import { ensure } from "../../core/base/collections.ts";
import { formatDuration, MINUTE } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Group } from "../group/group.ts";
import { updateStandby } from "../group/producer.ts";
import type { StandbyLimits } from "../ports/settings.ts";

/** Keeps count of the room that is reserved on probes' word, and for how long, against the operator's limits. */
export class StandbyAllowance {
  readonly #byNamespace = new Map<
    string,
    Map<Group, { readonly since: number; readonly amounts: Amounts }>
  >();
  /** Time that a group has used and that is not stored yet. */
  readonly #unsavedMs = new WeakMap<Group, number>();
  /** The groups that were refused for their namespace's share. */
  readonly #refused = new Set<Group>();
  /** Of the nodes, when those groups last asked. It is reset when some of a share is given back. */
  #version = -1;
  readonly #limits: StandbyLimits;
  readonly #graph: ResourceGraph;

  constructor(limits: StandbyLimits, graph: ResourceGraph) {
    this.#limits = limits;
    this.#graph = graph;
  }

  /** Until when the group may have that much reserved, or why it may not. */
  draw(group: Group, amounts: Amounts, now: number): number | string {
    const { longestBookingMs, share } = this.#limits;
    const leftMs =
      longestBookingMs - (group.facts.standby?.bookedMs ?? 0) - (this.#unsavedMs.get(group) ?? 0);
    if (leftMs <= 0) return `its room has been booked for ${formatDuration(longestBookingMs)} already`;
    const drawn = ensure(this.#byNamespace, group.namespace, () => new Map());
    const all = sumAmounts([amounts, ...Array.from(drawn.values(), (other) => other.amounts)]);
    const excess = Object.entries(all).find(
      ([resource, amount]) => amount > share * this.#graph.total(resource),
    );
    if (excess) {
      this.#refused.add(group);
      return `its namespace would have over ${Math.round(share * 100)}% of the cluster's ${excess[0]} on standby`;
    }
    drawn.set(group, { since: now, amounts });
    return now + leftMs;
  }

  /** The refused groups that are to ask again, since there may now be enough for them. */
  takeRefused(): Group[] {
    if (this.#version === this.#graph.changes.version) return [];
    this.#version = this.#graph.changes.version;
    const groups = [...this.#refused];
    this.#refused.clear();
    return groups;
  }

  /** Gives back what the group has drawn, and charges it for the time. Whole minutes are stored. */
  settle(group: Group, now: number): void {
    this.#refused.delete(group);
    const drawn = this.#byNamespace.get(group.namespace);
    const since = drawn?.get(group)?.since;
    if (since === undefined) return;
    drawn?.delete(group);
    this.#version = -1;
    const usedMs = (this.#unsavedMs.get(group) ?? 0) + now - since;
    const bookedMs = (group.facts.standby?.bookedMs ?? 0) + usedMs;
    // The end of the allowance is stored at once, or a restart would give the last seconds again.
    const stores = usedMs >= MINUTE || bookedMs >= this.#limits.longestBookingMs;
    this.#unsavedMs.set(group, stores ? 0 : usedMs);
    if (stores) updateStandby(group, { bookedMs });
  }
}
