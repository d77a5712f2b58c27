import { groupBy } from "../../core/base/collections.ts";
import type { Demand } from "../../core/match/demand.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { Planner } from "../../core/queue/planner.ts";
import { isPlannedCause } from "../../core/timeline/booking.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import type { Journal } from "../effects/journal.ts";
import { GroupDemand } from "../group/group.ts";
import type { ReservationRecord } from "../ports/records.ts";
import { slotsOf } from "./reservation.ts";

/**
 * Stores the room that the planner keeps for preemptors and for gangs on standby, and hands it back after a
 * restart. Otherwise a group further ahead could take what victims were evicted or nodes were drained for.
 */
export class PlannedReservations {
  readonly #planner: Planner;
  readonly #journal: Journal;
  /** What is stored, by id. A pass makes each anew, and mostly just where it was. */
  #stored = new Map<string, string>();

  constructor(planner: Planner, journal: Journal) {
    this.#planner = planner;
    this.#journal = journal;
  }

  /** @param demandOf the demand that a pod is in, if it is in one */
  restore(
    record: ReservationRecord,
    graph: ResourceGraph,
    demandOf: (podUid: string) => Demand | undefined,
  ): void {
    const { id, cause, startAt } = record;
    if (!isPlannedCause(cause)) return;
    this.#stored.set(id, "");
    const demand = demandOf(id.slice(`${cause}/`.length));
    const slots = groupBy(
      record.slots.flatMap(({ role, nodes }) => nodes.map((name) => ({ key: makeRole(role).key, name }))),
      ({ key }) => key,
    );
    const pods = demand?.roles.flatMap((some) => some.pods) ?? [];
    const placement = pods.flatMap((pod) => {
      const node = graph.find(slots.get(pod.role.key)?.pop()?.name ?? "");
      return node?.spec ? { pod, node } : [];
    });
    if (demand && placement.length === pods.length)
      this.#planner.reinstate(demand, cause, { at: startAt, placement });
  }

  save(): void {
    const before = this.#stored;
    if (before.size + this.#planner.reserved.size === 0) return;
    this.#stored = new Map();
    for (const [demand, { cause, at, placement }] of this.#planner.reserved) {
      if (cause === "line" || !(demand instanceof GroupDemand)) continue;
      const { group } = demand;
      const id = `${cause}/${demand.spec.pods[0]?.uid}`;
      const digest = `${cause === "standby" && at} ${placement.map(({ node }) => node.name)}`;
      this.#stored.set(id, digest);
      if (before.get(id) === digest) continue;
      const times = { startAt: at, expiresAt: Infinity, until: Infinity, assumed: false };
      const whose = { namespace: group.namespace, groupId: group.id, hold: undefined };
      this.#journal.reservations.put(id, { id, cause, ...whose, ...times, slots: slotsOf(placement) });
      // The estimate that the reservation rests on is stored with the group.
      if (cause === "standby") group.save();
    }
    for (const id of before.keys()) if (!this.#stored.has(id)) this.#journal.reservations.delete(id);
  }
}
