import { groupBy, sum } from "../../core/base/collections.ts";
import type { Slot } from "../../core/match/matcher.ts";
import { rankIdOf } from "../../core/model/ranks.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { Planner } from "../../core/queue/planner.ts";
import type { Promised } from "../../core/queue/promises.ts";
import { isSameSlot } from "../../core/queue/promises.ts";
import type { Assignment } from "../../core/timeline/booking.ts";
import { isPlannedCause } from "../../core/timeline/booking.ts";
import type { ResourceGraph } from "../../core/timeline/graph.ts";
import { signatureOf } from "../cluster/resource-claims.ts";
import type { Journal } from "../effects/journal.ts";
import { GroupDemand } from "../group/group.ts";
import type { Groups } from "../group/groups.ts";
import type { ReservationRecord } from "../ports/records.ts";
import { rankAt, slotsOf } from "./reservation.ts";

/**
 * Stores the room that the planner has reserved for waiting groups, and hands it back after a restart.
 * Otherwise a promised start could slip, and others could take what victims were evicted or nodes were drained for.
 */
export class PlannedReservations {
  readonly #planner: Planner;
  readonly #journal: Journal;
  /** By id. A pass makes each anew, and mostly just where it was. Missing for one that was only read from the store. */
  #stored = new Map<string, Promised | undefined>();

  constructor(planner: Planner, journal: Journal) {
    this.#planner = planner;
    this.#journal = journal;
  }

  /** To be called once the groups have asked for room again. A reservation that no longer suits its pods is dropped. */
  restore(record: ReservationRecord, groups: Groups, graph: ResourceGraph, now: number): void {
    const { id, cause, startAt, slots } = record;
    if (!isPlannedCause(cause)) return;
    this.#stored.set(id, undefined);
    const group = groups.of(record);
    const demand = group?.request.demands.find((some) => idOf(some) === id);
    if (!group || !demand) return;
    const unplaced = new Map(
      demand.roles.map(({ role, pods }) => [role.key, groupBy(pods.toReversed(), rankIdOf)]),
    );
    const placement = slots.flatMap((some) => {
      const pods = unplaced.get(makeRole(some.role).key);
      return some.nodes.flatMap((name, i) => {
        const node = graph.find(name);
        const pod = node?.spec && pods?.get(rankIdOf({ rank: rankAt(some, i) }))?.pop();
        return node && pod ? { pod, node, devices: some.devices } : [];
      });
    });
    if (cause !== "quota" && placement.length < sum(demand.roles, ({ pods }) => pods.length)) return;
    const estimate = this.#planner.reinstate(demand, cause, { at: startAt, placement }, now);
    if (demand === group.request.demands[0]) group.request.estimate = estimate;
  }

  save(): void {
    const before = this.#stored;
    if (before.size + this.#planner.reserved.size === 0) return;
    this.#stored = new Map();
    for (const [demand, promised] of this.#planner.reserved) {
      if (!(demand instanceof GroupDemand)) continue;
      const { group } = demand;
      const { cause, at, placement } = promised;
      const id = idOf(demand);
      this.#stored.set(id, promised);
      const stored = before.get(id);
      if (stored?.cause === cause && isSameSlot(stored, promised) && hasSameDevices(stored, promised))
        continue;
      const times = { startAt: at, expiresAt: Infinity, until: Infinity, assumed: false };
      const whose = { namespace: group.namespace, groupId: group.id, hold: undefined };
      this.#journal.reservations.put(id, { id, cause, ...whose, ...times, slots: slotsOf(placement) });
      // The probe's estimate, on which this one rests, is stored with the group.
      if (cause === "standby") group.save();
    }
    for (const id of before.keys()) if (!this.#stored.has(id)) this.#journal.reservations.delete(id);
  }
}

/** A demand is known by its first pod, or by its group if it has only placeholders. */
function idOf({ group, spec: { pods } }: GroupDemand): string {
  return pods[0]?.uid ? `pod/${pods[0].uid}` : `group/${group.id}`;
}

function hasSameDevices(a: Slot, b: Slot): boolean {
  const of = ({ devices }: Partial<Assignment> = {}): string | undefined => devices?.map(signatureOf).join();
  return a === b || a.placement.every((assignment, i) => of(assignment) === of(b.placement[i]));
}
