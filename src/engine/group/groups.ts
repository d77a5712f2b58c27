import { SetMap } from "../../core/base/collections.ts";
import type { Journal } from "../effects/journal.ts";
import type { Marks, OwnPod, Workload, WorkloadReference } from "../ports/cluster.ts";
import type { Stored, WorkloadRecord } from "../ports/records.ts";
import type { Agenda } from "./agenda.ts";
import { expectsPodsUntil } from "./ending.ts";
import { Group } from "./group.ts";
import { isActive, Member } from "./member.ts";
import { accepts, isLive, predecessorOf } from "./runs.ts";
import { growByNewSets } from "./size.ts";
import { keepsGroup, partOf, setPart } from "./workloads.ts";

/** A newcomer is offered to this many of the newest runs of its name, so that a long line of them stays cheap. */
const MOST_RUNS_TRIED = 100;

/** So many of an array's waiting pods are members. The rest cost nothing until their turn nears. */
const MOST_WAITING_TASKS = 256;

/** The groups that are not over, and which workload and pod belongs to which. */
export class Groups {
  readonly byId = new Map<number, Group>();
  readonly #byPod = new Map<string, Group>();
  /** By the workload's UID. Lone pods' groups are left out, since their workloads have no say in them. */
  readonly #byWorkload = new SetMap<string, Group>();
  /** The runs that a newcomer could join, by `addressOf` and oldest first. */
  readonly #byAddress = new Map<string, Group[]>();
  /** By the workload's UID: its pods that are scheduled one by one, though it has since become a gang by default. */
  readonly #strays = new SetMap<string, string>();
  /** By the pod's UID: the array in whose backlog it is. */
  readonly #backlogs = new Map<string, Group>();
  readonly #workloads = new Map<string, Workload>();
  readonly #journal: Journal;
  readonly #agenda: Agenda;
  #lastId: number;
  #lastSequence: number;
  #lastOrdinal = 0;

  constructor(counters: Pick<Stored, "lastId" | "lastSequence">, journal: Journal, agenda: Agenda) {
    this.#journal = journal;
    this.#agenda = agenda;
    this.#lastId = counters.lastId;
    this.#lastSequence = counters.lastSequence;
  }

  find(podUid: string): { group: Group; member: Member } | undefined {
    const group = this.#byPod.get(podUid);
    const member = group?.members.get(podUid);
    return group && member && { group, member };
  }

  of({ groupId }: { readonly groupId?: number }): Group | undefined {
    return groupId === undefined ? undefined : this.byId.get(groupId);
  }

  workload(uid: string | undefined): Workload | undefined {
    return uid === undefined ? undefined : this.#workloads.get(uid);
  }

  workloads(): Iterable<Workload> {
    return this.#workloads.values();
  }

  /** Those of its groups that are not a lone pod's. */
  ofWorkload(uid: string): ReadonlySet<Group> {
    return this.#byWorkload.get(uid);
  }

  /** Whether no other group has pods of the workload. */
  hasAllOf(group: Group, { uid, podSets }: Workload): boolean {
    if (group.lone) return podSets.reduce((sum, { count }) => sum + count, 0) === 1;
    return this.#byWorkload.get(uid).size === 1;
  }

  /** Whether a group that goes on follows the workload. Those of lone pods do not. */
  isInGang({ uid }: Workload): boolean {
    return [...this.#byWorkload.get(uid)].some(({ over }) => !over);
  }

  nextSequence(): number {
    return ++this.#lastSequence;
  }

  #add(group: Group): Group {
    this.byId.set(group.id, group);
    if (!group.lone || expectsPodsUntil(group) !== undefined) this.expectPods(group);
    if (!group.lone) for (const { uid } of group.parts) this.#byWorkload.add(uid, group);
    return group;
  }

  /** To be called once the cluster's workloads have been observed. Those that are not among them have gone. */
  restore(group: Group): Group {
    this.#add(group);
    for (const [key, part] of group.lone ? [] : Object.entries(group.facts.workloads)) {
      const workload = this.#workloads.get(part.uid);
      if (workload) this.#link(group, workload, undefined);
      else markGone(group, key, part);
    }
    return group;
  }

  remove(group: Group): void {
    this.byId.delete(group.id);
    this.#unlist(group);
    for (const { uid } of group.parts) this.#byWorkload.delete(uid, group);
  }

  /** Lets new pods find the group. A lone pod's can be found only while that pod is to be made again. */
  expectPods(group: Group): void {
    const address = addressOfGroup(group);
    const runs = this.#byAddress.get(address);
    if (!runs) this.#byAddress.set(address, [group]);
    else if (!group.lone || !runs.includes(group)) runs.push(group);
  }

  /** Brings a workload's groups up to date with it. */
  observeWorkload(workload: Workload): void {
    this.#workloads.set(workload.uid, workload);
    for (const group of this.#byWorkload.get(workload.uid)) this.#link(group, workload, undefined);
    if (workload.outcome) this.#stopExpecting(workload, workload.outcome);
  }

  /** Gives a workload that has yet to make a pod its place in the runs that its templates name. */
  admitWorkload(workload: Workload, now: number): void {
    const { uid, namespace, podSets, begun, suspended, autostart, outcome } = workload;
    if (((begun || suspended) && !autostart) || outcome) return;
    if (this.#byWorkload.get(uid).size > 0 || this.#strays.get(uid).size > 0) return;
    for (const { marks, count } of podSets)
      if (marks?.group !== undefined && count > 0) this.#join(namespace, marks.group, marks, now);
  }

  forgetWorkload(uid: string): void {
    const workload = this.#workloads.get(uid);
    if (workload) this.#stopExpecting(workload, "Deleted");
    this.#workloads.delete(uid);
    for (const group of this.#byWorkload.get(uid)) {
      for (const [key, part] of Object.entries(group.facts.workloads))
        if (part.uid === uid) markGone(group, key, part);
      this.#agenda.add(group);
    }
  }

  /** Makes a pod a member of its run, which is founded if need be. Gives nothing if it joins an array's backlog. */
  admitPod(pod: OwnPod, version: string, now: number): { group: Group; member: Member } | undefined {
    const { namespace, marks } = pod;
    // A gang would wait for ever for the strays, so the pods that come beside them start alone too.
    const strays = marks.implicit && marks.workload && this.#strays.get(marks.workload.uid).size > 0;
    const name = strays ? undefined : marks.group;
    const group = name === undefined ? this.#loneGroup(pod, now) : this.#join(namespace, name, marks, now);
    // An array is whole with its first pod.
    if (marks.independent && group.members.size > 0) this.#agenda.add(group);
    else this.#agenda.addLast(group);
    const full = group.members.size >= MOST_WAITING_TASKS || group.backlog?.size;
    const deferred = marks.independent && full && pod.node === undefined;
    if (!deferred || this.#backlogs.get(pod.uid) !== group) this.leaveBacklog(pod.uid);
    if (!deferred) return { group, member: this.#admit(group, pod, version) };
    group.backlog = (group.backlog ?? new Map()).set(pod.uid, { pod, version });
    this.#backlogs.set(pod.uid, group);
    group.show();
    return undefined;
  }

  /** Makes members of an array's next pods. */
  drawBacklog(group: Group): void {
    if (!group.backlog?.size) return;
    let waiting = group.where(({ placement }) => !placement).length;
    for (const { pod, version } of group.backlog.values()) {
      if (waiting++ >= MOST_WAITING_TASKS) return;
      this.leaveBacklog(pod.uid);
      this.#admit(group, pod, version);
    }
  }

  leaveBacklog(podUid: string): void {
    const group = this.#backlogs.get(podUid);
    this.#backlogs.delete(podUid);
    group?.backlog?.delete(podUid);
    group?.show();
  }

  #admit(group: Group, pod: OwnPod, version: string): Member {
    const member = this.attach(group, pod, version, this.#lastOrdinal + 1);
    member.stopping = group.over;
    this.#journal.members.save(pod.uid, member);
    group.save();
    return member;
  }

  attach(group: Group, pod: OwnPod, version: string, ordinal: number): Member {
    const member = new Member(group.id, ordinal, pod, version);
    this.#lastOrdinal = Math.max(this.#lastOrdinal, ordinal);
    group.members.set(pod.uid, member);
    this.#byPod.set(pod.uid, group);
    const { implicit, workload } = pod.marks;
    if (group.lone && implicit && workload) this.#strays.add(workload.uid, pod.uid);
    return member;
  }

  detach(group: Group, { pod, placement }: Member): void {
    group.members.delete(pod.uid);
    this.#byPod.delete(pod.uid);
    if (pod.marks.workload) this.#strays.delete(pod.marks.workload.uid, pod.uid);
    this.#journal.members.delete(pod.uid);
    this.#journal.pastPods.push({ groupId: group.id, name: pod.name, node: placement?.node ?? pod.node });
    group.show();
    this.#agenda.add(group);
  }

  /** Gives a member's workload its part in the group, and takes it out of a run that it has turned out not to be in. */
  enrol(group: Group, marks: Marks): void {
    const reference = marks.workload;
    if (!reference) return;
    const { uid, key, podSet } = reference;
    const known = group.facts.workloads[key];
    if (group.lone) {
      if (known?.uid !== uid) this.#rehome(group, reference);
      return;
    }
    const workload = this.#workloads.get(uid);
    if (known?.uid === uid && (!workload || known.podSets?.some(({ name }) => name === podSet))) return;
    if (known && known.uid !== uid) this.#byWorkload.delete(known.uid, group);
    for (const other of this.#byWorkload.get(uid)) if (other !== group) this.#leaveIfEmpty(other, reference);
    this.#byWorkload.add(uid, group);
    if (workload) this.#link(group, workload, marks);
    else setPart(group, key, { uid });
  }

  #join(namespace: string, name: string, marks: Marks, now: number): Group {
    const run =
      this.#ownRun(name, marks) ??
      (marks.implicit ? undefined : this.#runFor(namespace, name, marks)) ??
      this.#renamedRun(name, marks) ??
      this.#found(namespace, name, false, now);
    this.enrol(run, marks);
    return run;
  }

  /** A workload stays in its run, unless it has outlived the run's end or was only there for some pods that have gone. */
  #ownRun(name: string, { workload }: Marks): Group | undefined {
    if (!workload) return undefined;
    for (const run of this.#byWorkload.get(workload.uid)) {
      const { owns, ending, outcome } = run.facts.workloads[workload.key] ?? {};
      if (run.name === name && (run.over ? (ending ?? outcome) : owns || isLive(run))) return run;
    }
    return undefined;
  }

  /** Workloads fill runs in turn, and bare pods join the newest. */
  #runFor(namespace: string, name: string, marks: Marks): Group | undefined {
    const runs = this.#byAddress.get(`${namespace}/${name}`)?.slice(-MOST_RUNS_TRIED) ?? [];
    const reference = marks.workload;
    const read = reference && this.#workloads.get(reference.uid);
    const workload = reference && {
      key: reference.key,
      part: read ? partOf(read, name, marks, undefined) : { uid: reference.uid },
    };
    return (read ? runs : runs.reverse()).find((run) => !run.over && accepts(run, { marks, workload }));
  }

  /** An operator may put its pods in a PodGroup that their template does not name. That then names the run. */
  #renamedRun(name: string, { workload }: Marks): Group | undefined {
    const [run, other] = workload ? this.#byWorkload.get(workload.uid) : [];
    if (!run || other || run.attempt || run.over || run.members.size > 0) return undefined;
    if (!run.parts.every(({ implicit }) => implicit)) return undefined;
    this.#unlist(run);
    run.update({ name });
    this.expectPods(run);
    return run;
  }

  #loneGroup({ namespace, name, marks: { workload } }: OwnPod, now: number): Group {
    const expecting = this.#byAddress
      .get(loneAddress(namespace, workload?.uid ?? name))
      ?.find((group) => expectsPodsUntil(group) !== undefined && group.where(isActive).length === 0);
    if (expecting) this.#unlist(expecting);
    const group = expecting ?? this.#found(namespace, name, true, now);
    group.update({ name });
    if (workload) setPart(group, workload.key, { uid: workload.uid });
    return group;
  }

  /** A workload that has ended makes none of its lone pods again. */
  #stopExpecting({ namespace, uid, key }: Workload, outcome: Workload["outcome"]): void {
    for (const group of this.#byAddress.get(loneAddress(namespace, uid)) ?? []) {
      setPart(group, key, { uid, ...group.facts.workloads[key], outcome });
      this.#agenda.add(group);
    }
  }

  /** A lone pod has one workload at a time, and its group is found by that. */
  #rehome(group: Group, { uid, key }: WorkloadReference): void {
    this.#unlist(group);
    group.update({ workloads: {} });
    setPart(group, key, { uid });
    if (expectsPodsUntil(group) !== undefined) this.expectPods(group);
  }

  #found(namespace: string, name: string, lone: boolean, now: number): Group {
    return this.#add(new Group({ id: ++this.#lastId, namespace, name, lone, createdAt: now }, this.#journal));
  }

  #link(group: Group, workload: Workload, marks: Marks | undefined): void {
    const known = group.facts.workloads[workload.key];
    const before = known?.uid === workload.uid ? known : undefined;
    const part = partOf(workload, group.name, marks, before);
    const replaced = known || !keepsGroup(part) ? undefined : predecessorOf(group, part);
    if (replaced) this.#dropPart(group, replaced[0], replaced[1].uid);
    if (!part.suspended && group.request.told?.get(part.uid) === "resume")
      group.request.told.delete(part.uid);
    setPart(group, workload.key, part);
    growByNewSets(group, part, before);
    this.#agenda.add(group);
  }

  /** As when a mark is changed while the pods wait. */
  #leaveIfEmpty(group: Group, { uid, key, podSet }: WorkloadReference): void {
    const sets = group.facts.workloads[key]?.podSets ?? [];
    if (group.attempt || !sets.some(({ name }) => name === podSet)) return;
    if (group.where(({ pod }) => pod.marks.workload?.uid === uid).length > 0) return;
    this.#dropPart(group, key, uid);
  }

  #dropPart(group: Group, key: string, uid: string): void {
    this.#byWorkload.delete(uid, group);
    setPart(group, key, undefined);
    this.#agenda.add(group);
  }

  #unlist(group: Group): void {
    const address = addressOfGroup(group);
    const runs = this.#byAddress.get(address) ?? [];
    const index = runs.indexOf(group);
    if (index >= 0) runs.splice(index, 1);
    if (runs.length === 0) this.#byAddress.delete(address);
  }
}

/** A workload that goes without a verdict has been deleted. */
function markGone(group: Group, key: string, part: WorkloadRecord): void {
  const hadEnded = part.outcome !== undefined && !part.ending;
  if (part.podSets && !hadEnded)
    setPart(group, key, { ...part, outcome: part.outcome ?? "Deleted", ending: undefined });
}

/** A lone pod's group is found again by its workload, since the pod that replaces it has another name. */
function loneAddress(namespace: string, workloadUidOrPodName: string): string {
  return `${namespace} ${workloadUidOrPodName}`;
}

function addressOfGroup({ namespace, name, lone, facts }: Group): string {
  return lone
    ? loneAddress(namespace, Object.values(facts.workloads)[0]?.uid ?? name)
    : `${namespace}/${name}`;
}
