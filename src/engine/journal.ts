import type { Pod } from "../core/model.ts";
import type { ClusterPod } from "./cluster.ts";
import type { Group, Member } from "./group.ts";
import type { Changes, GroupRecord, MemberRecord } from "./records.ts";
import type { GroupView, Notice, Update } from "./view.ts";

/** Something to do to the cluster, once the plan behind it is committed. */
export type Effect =
  | { readonly type: "bind"; readonly pod: ClusterPod; readonly version: string; readonly node: string }
  | {
      readonly type: "claim";
      readonly pod: ClusterPod;
      readonly node: string;
      readonly volumes: ReadonlyMap<string, string | undefined>;
    }
  | { readonly type: "fence"; readonly pod: ClusterPod }
  | { readonly type: "evict" | "delete"; readonly pod: Pod };

export interface Page {
  /** Missing if there is nothing to commit. */
  readonly changes: Changes | undefined;
  readonly effects: readonly Effect[];
  readonly update: Update;
}

/** Collects what one cycle has to store, do and tell. */
export class Journal {
  /** Each group that has changed, and whether the change is one to store. */
  readonly #groups = new Map<Group, boolean>();
  readonly #members = new Map<string, Member | undefined>();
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

  note(group: Group, at: number, event: string, message: string): void {
    const [member] = group.members.values();
    this.#history.push({ groupId: group.id, at, event, message, pod: member?.pod });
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
    const members: MemberRecord[] = [];
    const departed: string[] = [];
    for (const [uid, member] of this.#members) {
      if (member) members.push(member.record());
      else departed.push(uid);
    }
    const history = this.#history.splice(0);
    const effects = this.#effects.splice(0);
    // Even an empty commit proves that this is still the leader, which every effect needs.
    const needed = groups.length + this.#members.size + effects.length > 0;
    if (this.#groups.size > 0) this.#groups.clear();
    if (this.#members.size > 0) this.#members.clear();
    const changes = needed ? { groups, members, departed, history } : undefined;
    return { changes, effects, update: { groups: shown, history } };
  }
}
