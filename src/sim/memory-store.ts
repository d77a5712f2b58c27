import type {
  Changes,
  ExclusionRecord,
  FiguresRecord,
  GroupRecord,
  LeaseRecord,
  MemberRecord,
  OrderRecord,
  ReservationRecord,
  UsageRecord,
} from "../engine/ports/records.ts";
import { Deposed, type Leadership, type Store } from "../engine/ports/store.ts";

/** Keeps what a restart needs, and forgets groups as they end. */
export class MemoryStore implements Store {
  readonly groups = new Map<number, GroupRecord>();
  readonly members = new Map<string, MemberRecord>();
  readonly leases = new Map<string, LeaseRecord>();
  readonly reservations = new Map<string, ReservationRecord>();
  watchedUntil: number | undefined;
  readonly #figures = new Map<string, FiguresRecord>();
  readonly #exclusions = new Map<string, ExclusionRecord>();
  readonly #usage = new Map<string, UsageRecord>();
  readonly #orders = new Map<string, OrderRecord>();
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
        exclusions: [...this.#exclusions.values()],
        usage: [...this.#usage.values()],
        orders: [...this.#orders.values()].filter(({ endedAt }) => endedAt === undefined),
        lastId: this.#lastId,
        lastSequence: this.#lastSequence,
        watchedUntil: this.watchedUntil,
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
    exclusions,
    usage,
    orders,
    deleted,
  }: Changes): void {
    for (const group of groups) {
      if (group.endedAt === undefined) this.groups.set(group.id, group);
      else this.groups.delete(group.id);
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
    for (const record of exclusions) this.#exclusions.set(record.node, record);
    for (const record of usage) this.#usage.set(record.tenant, record);
    for (const order of orders) this.#orders.set(order.id, order);
  }
}
