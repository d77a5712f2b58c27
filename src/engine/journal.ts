import type { Pod } from "../core/model/specs.ts";
import type { Group, Member } from "./group.ts";
import type { Hold } from "./holds/hold.ts";
import type { Errand } from "./outside/errands.ts";
import type { Lease } from "./outside/leases.ts";
import type { Briefing, ClusterPod } from "./ports/cluster.ts";
import type { Grant } from "./ports/outside.ts";
import type { Changes, GroupRecord, OrderRecord, UsageRecord } from "./ports/records.ts";
import type { GroupView, Notice, Setback, Update } from "./ports/view.ts";

/** Something to do to the cluster, once the plan behind it is committed. */
export type Effect =
  | {
      readonly type: "bind";
      readonly pod: ClusterPod;
      readonly version: string;
      readonly node: string;
      readonly grants: readonly Grant[];
      readonly briefing: Briefing | undefined;
    }
  | {
      readonly type: "claim";
      readonly pod: ClusterPod;
      readonly node: string;
      readonly volumes: ReadonlyMap<string, string | undefined>;
    }
  | { readonly type: "ungate" | "fence" | "evict" | "delete"; readonly pod: ClusterPod }
  | { readonly type: "evict"; readonly pod: Pod };

export interface Page {
  /** Missing if there is nothing to commit. */
  readonly changes: Changes | undefined;
  readonly effects: readonly Effect[];
  readonly errands: readonly Errand[];
  readonly update: Update;
}

/** Collects what one cycle has to store, do and tell. */
export class Journal {
  /** Each group that has changed, and whether the change is one to store. */
  readonly #groups = new Map<Group, boolean>();
  readonly #members = new Map<string, Member | undefined>();
  readonly #leases = new Map<string, Lease | undefined>();
  readonly #holds = new Map<string, Hold | undefined>();
  readonly #shownHolds = new Set<Hold>();
  readonly #usage = new Map<string, UsageRecord>();
  readonly #orders = new Map<string, OrderRecord>();
  readonly #errands: Errand[] = [];
  readonly #history: Notice[] = [];
  readonly #effects: Effect[] = [];

  saveGroup(group: Group): void {
    this.#groups.set(group, true);
  }

  /** For a change that is not stored. */
  show(group: Group): void {
    if (!this.#groups.has(group)) this.#groups.set(group, false);
  }

  saveMember(member: Member): void {
    this.#members.set(member.pod.uid, member);
  }

  dropMember(uid: string): void {
    this.#members.set(uid, undefined);
  }

  saveLease(lease: Lease): void {
    this.#leases.set(lease.id, lease);
  }

  dropLease(id: string): void {
    this.#leases.set(id, undefined);
  }

  saveHold(hold: Hold): void {
    this.#holds.set(hold.terms.id, hold);
    this.#shownHolds.add(hold);
  }

  dropHold(hold: Hold): void {
    this.#holds.set(hold.terms.id, undefined);
    this.#shownHolds.add(hold);
  }

  saveUsage(record: UsageRecord): void {
    this.#usage.set(record.tenant, record);
  }

  saveOrder(record: OrderRecord): void {
    this.#orders.set(record.id, record);
  }

  send(errand: Errand): void {
    this.#errands.push(errand);
  }

  note(group: Group, at: number, event: string, message: string, setback?: Setback): void {
    const [member] = group.members.values();
    this.#history.push({ groupId: group.id, at, event, message, setback, pod: member?.pod });
    this.saveGroup(group);
  }

  act(effect: Effect): void {
    this.#effects.push(effect);
  }

  /** Everything since the last page. */
  turn(): Page {
    const groups: GroupRecord[] = [];
    const shown: GroupView[] = [];
    for (const [group, saved] of this.#groups) {
      shown.push(group.view());
      if (saved) groups.push(group.record());
    }
    if (this.#groups.size > 0) this.#groups.clear();
    const rows = groups.length + this.#members.size + this.#leases.size + this.#holds.size;
    const [members, departed] = drain(this.#members, (member) => member.record());
    const [leases, released] = drain(this.#leases, (lease) => lease.record());
    const [holds, lifted] = drain(this.#holds, (hold) => hold.record());
    const shownHolds = Array.from(this.#shownHolds, ({ terms: { id, namespace } }) => ({ id, namespace }));
    if (shownHolds.length > 0) this.#shownHolds.clear();
    const [usage] = drain(this.#usage, (record) => record);
    const [orders] = drain(this.#orders, (record) => record);
    const history = this.#history.splice(0);
    const effects = this.#effects.splice(0);
    const errands = this.#errands.splice(0);
    // Even an empty commit proves that this is still the leader, which all but a poll needs.
    const needed =
      rows + usage.length + orders.length + effects.length > 0 || errands.some(({ type }) => type !== "poll");
    const changes = needed
      ? { groups, members, departed, leases, released, holds, lifted, usage, orders, history }
      : undefined;
    return { changes, effects, errands, update: { groups: shown, history, holds: shownHolds } };
  }
}

/** The records of what is saved, and the keys of what is dropped. */
function drain<T, R>(changed: Map<string, T | undefined>, record: (item: T) => R): [R[], string[]] {
  const saved: R[] = [];
  const dropped: string[] = [];
  for (const [key, item] of changed) {
    if (item) saved.push(record(item));
    else dropped.push(key);
  }
  if (changed.size > 0) changed.clear();
  return [saved, dropped];
}
