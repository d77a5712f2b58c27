import type {
  Changes,
  GroupRecord,
  HoldRecord,
  LeaseRecord,
  MemberRecord,
  OrderRecord,
  UsageRecord,
} from "../engine/ports/records.ts";
import { Deposed, type Leadership, type Store } from "../engine/ports/store.ts";

/** Keeps what a restart needs, and forgets groups as they end. */
export class MemoryStore implements Store {
  readonly groups = new Map<number, GroupRecord>();
  readonly members = new Map<string, MemberRecord>();
  readonly leases = new Map<string, LeaseRecord>();
  readonly holds = new Map<string, HoldRecord>();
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
        holds: [...this.holds.values()],
        usage: [...this.#usage.values()],
        orders: [...this.#orders.values()].filter(({ endedAt }) => endedAt === undefined),
        lastId: this.#lastId,
        lastSequence: this.#lastSequence,
      },
      commit: async (changes) => {
        if (epoch !== this.#epoch) throw new Deposed();
        this.#apply(changes);
      },
    };
  }

  #apply({ groups, members, departed, leases, released, holds, lifted, usage, orders }: Changes): void {
    for (const group of groups) {
      if (group.endedAt === undefined) this.groups.set(group.id, group);
      else this.groups.delete(group.id);
      this.#lastId = Math.max(this.#lastId, group.id);
      this.#lastSequence = Math.max(this.#lastSequence, Math.abs(group.sequence ?? 0));
    }
    for (const member of members) this.members.set(member.uid, member);
    for (const uid of departed) this.members.delete(uid);
    for (const lease of leases) this.leases.set(lease.id, lease);
    for (const id of released) this.leases.delete(id);
    for (const hold of holds) this.holds.set(hold.id, hold);
    for (const id of lifted) this.holds.delete(id);
    for (const record of usage) this.#usage.set(record.tenant, record);
    for (const order of orders) this.#orders.set(order.id, order);
  }
}
