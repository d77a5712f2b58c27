import type {
  Changes,
  ExclusionRecord,
  FiguresRecord,
  GroupRecord,
  LeaseRecord,
  MemberRecord,
  OrderRecord,
  ReservationRecord,
  Sighting,
  UsageRecord,
} from "../engine/ports/records.ts";
import type { EndedGroup } from "../engine/ports/store.ts";
import { Deposed, type Leadership, type Store } from "../engine/ports/store.ts";

/** A long trace must fit in memory. */
const MOST_ENDED = 1000;

/** Keeps what a restart needs, and the last groups to end. */
export class MemoryStore implements Store {
  readonly groups = new Map<number, GroupRecord>();
  readonly members = new Map<string, MemberRecord>();
  readonly leases = new Map<string, LeaseRecord>();
  readonly reservations = new Map<string, ReservationRecord>();
  watchedUntil: number | undefined;
  readonly #figures = new Map<string, FiguresRecord>();
  readonly #sightings = new Map<string, Sighting>();
  readonly #exclusions = new Map<string, ExclusionRecord>();
  readonly #usage = new Map<string, UsageRecord>();
  readonly #orders = new Map<string, OrderRecord>();
  #ended: EndedGroup[] = [];
  #epoch = 0;
  #lastId = 0;
  #lastSequence = 0;

  async lead(): Promise<Leadership> {
    const epoch = ++this.#epoch;
    return {
      stored: {
        groups: [...this.groups.values()].sort((a, b) => a.id - b.id),
        members: [...this.members.values()],
        leases: [...this.leases.values()],
        reservations: [...this.reservations.values()],
        figures: [...this.#figures.values()],
        sightings: [...this.#sightings.values()],
        exclusions: [...this.#exclusions.values()],
        usage: [...this.#usage.values()],
        orders: [...this.#orders.values()].filter(({ endedAt }) => endedAt === undefined),
        lastId: this.#lastId,
        lastSequence: this.#lastSequence,
        watchedUntil: this.watchedUntil,
      },
      ended: async ({ namespace, knownAs, limit }) => {
        const isNamed = ({ name, workloads }: GroupRecord): boolean =>
          name === knownAs || Object.keys(workloads).some((key) => key.endsWith(`/${knownAs}`));
        return this.#ended
          .filter((group) => group.namespace === namespace && isNamed(group))
          .reverse()
          .slice(0, limit);
      },
      commit: async (changes) => {
        if (epoch !== this.#epoch) throw new Deposed();
        this.#apply(changes);
      },
    };
  }

  #apply({
    groups,
    members,
    leases,
    reservations,
    figures,
    sightings,
    exclusions,
    usage,
    orders,
    deleted,
  }: Changes): void {
    for (const group of groups) {
      const { endedAt, outcome } = group;
      if (endedAt === undefined) this.groups.set(group.id, group);
      else this.groups.delete(group.id);
      if (endedAt !== undefined && outcome) this.#ended.push({ ...group, endedAt, outcome });
      if (this.#ended.length > 2 * MOST_ENDED) this.#ended = this.#ended.slice(MOST_ENDED);
      this.#lastId = Math.max(this.#lastId, group.id);
      this.#lastSequence = Math.max(this.#lastSequence, Math.abs(group.sequence ?? 0));
    }
    for (const member of members) this.members.set(member.uid, member);
    for (const uid of deleted.members) this.members.delete(uid);
    for (const lease of leases) this.leases.set(lease.id, lease);
    for (const id of deleted.leases) this.leases.delete(id);
    for (const reservation of reservations) this.reservations.set(reservation.id, reservation);
    for (const id of deleted.reservations) this.reservations.delete(id);
    for (const record of figures) this.#figures.set(record.pool, record);
    for (const record of sightings) this.#sightings.set(`${record.pool}/${record.namespace}`, record);
    for (const record of exclusions) this.#exclusions.set(record.node, record);
    for (const record of usage) this.#usage.set(record.tenant, record);
    for (const order of orders) this.#orders.set(order.id, order);
  }
}
