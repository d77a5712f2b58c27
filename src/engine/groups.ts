import { SetMap } from "../core/base/collections.ts";
import { Group, Member } from "./group.ts";
import type { Journal } from "./journal.ts";
import { noteOwner } from "./owners.ts";
import type { ClusterPod, Marks } from "./ports/cluster.ts";
import type { Stored } from "./ports/records.ts";

/** The groups that are not over, and which pod belongs to which. */
export class Groups {
  readonly byId = new Map<number, Group>();
  readonly #members = new Map<string, Member>();
  /** The groups that a new pod could join, by `addressOf`. */
  readonly #open = new SetMap<string, Group>();
  readonly #journal: Journal;
  #lastId: number;
  #lastSequence: number;

  constructor(stored: Stored, journal: Journal) {
    this.#journal = journal;
    this.#lastId = stored.lastId;
    this.#lastSequence = stored.lastSequence;
    for (const record of stored.groups) this.#register(Group.restore(record));
  }

  member(uid: string): Member | undefined {
    return this.#members.get(uid);
  }

  nextSequence(): number {
    return ++this.#lastSequence;
  }

  /** Makes one of Berth's pods a member of the group that it names, which is founded if need be. */
  admit(pod: ClusterPod, version: string, now: number): Member {
    const { group: name, controller } = pod.marks!;
    const lone = name === undefined;
    const group =
      this.#find(addressOf(pod.namespace, name, controller?.uid ?? pod.name), pod.marks!) ??
      this.#register(
        new Group({
          id: ++this.#lastId,
          namespace: pod.namespace,
          name: name ?? pod.name,
          lone,
          createdAt: now,
        }),
      );
    if (lone) {
      this.#open.delete(groupAddress(group), group);
      group.name = pod.name;
    }
    if (controller) noteOwner(this.#journal, group, controller);
    const member = this.attach(group, pod, version);
    this.#journal.saveGroup(group);
    this.#journal.saveMember(member);
    return member;
  }

  attach(group: Group, pod: ClusterPod, version: string): Member {
    const member = new Member(group, pod, version);
    group.members.set(pod.uid, member);
    this.#members.set(pod.uid, member);
    return member;
  }

  detach({ pod, group }: Member): void {
    group.members.delete(pod.uid);
    this.#members.delete(pod.uid);
    this.#journal.dropMember(pod.uid);
    this.#journal.show(group);
  }

  /** Lets new pods find the group. A gang of one is open only while it expects its pod to be made again. */
  open(group: Group): void {
    this.#open.add(groupAddress(group), group);
  }

  remove(group: Group): void {
    this.byId.delete(group.id);
    this.#open.delete(groupAddress(group), group);
  }

  #register(group: Group): Group {
    this.byId.set(group.id, group);
    if (!group.lone) this.open(group);
    return group;
  }

  #find(address: string, { controller, shared, size }: Marks): Group | undefined {
    let found: Group | undefined;
    for (const group of this.#open.get(address)) {
      const lingers = group.members.size === 0 && group.standby?.release !== undefined;
      const over =
        group.outcome !== undefined ||
        (group.members.size === 0 && group.expectedUntil === undefined && !lingers);
      if (over || (group.lone && group.where((member) => !member.dismissed).length > 0)) continue;
      const known = controller && group.owners[controller.key]?.uid;
      if (known !== undefined && known === controller?.uid) return group;
      // An owner that is made again under the same name starts a new group.
      if (known !== undefined) continue;
      // So does a new one that brings its own size, and would otherwise start in part.
      if (controller && group.started && !size && !shared) continue;
      // Nor may a new run be released by an old one's task.
      if (!lingers || (shared?.role === "consumer" && group.standingBy && group.fate === "Succeeded"))
        found = group;
    }
    return found;
  }
}

/** A gang of one is found again by its controller, since the pod that replaces it has another name. */
function addressOf(namespace: string, group: string | undefined, loneKey: string): string {
  return group === undefined ? `${namespace} ${loneKey}` : `${namespace}/${group}`;
}

function groupAddress({ namespace, name, lone, owners }: Group): string {
  return lone
    ? addressOf(namespace, undefined, Object.values(owners)[0]?.uid ?? name)
    : addressOf(namespace, name, name);
}
