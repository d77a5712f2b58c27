import type { Pod } from "../core/model.ts";
import type { ClusterPod } from "./cluster.ts";
import type { Group, Member } from "./group.ts";
import type { Changes } from "./records.ts";
import type { Notice, Update } from "./view.ts";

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
  #groups = new Set<Group>();
  #shown = new Set<Group>();
  #members = new Map<string, Member | undefined>();
  #history: Notice[] = [];
  #effects: Effect[] = [];

  saveGroup(group: Group): void {
    this.#groups.add(group);
    this.#shown.add(group);
  }

  /** For a change that is not stored. */
  show(group: Group): void {
    this.#shown.add(group);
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
    const members: Changes["members"][number][] = [];
    const departed: string[] = [];
    for (const [uid, member] of this.#members) {
      if (member) members.push(member.record());
      else departed.push(uid);
    }
    const groups = Array.from(this.#groups, (group) => group.record());
    const history = this.#history;
    const effects = this.#effects;
    // Even an empty commit proves that this is still the leader, which every effect needs.
    const needed = groups.length + this.#members.size + effects.length > 0;
    const update = { groups: Array.from(this.#shown, (group) => group.view()), history };
    this.#groups = new Set();
    this.#shown = new Set();
    this.#members = new Map();
    this.#history = [];
    this.#effects = [];
    return { changes: needed ? { groups, members, departed, history } : undefined, effects, update };
  }
}
