import type { Amounts } from "../../core/model/amounts.ts";
import type { Marks } from "../../engine/ports/cluster.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import { controllerOf } from "../kinds/kind.ts";
import { LWS } from "../kinds/leader-worker-set.ts";
import { AUTOSTART } from "../kinds/suspension.ts";
import type { KubePod } from "../objects/wire.ts";
import type { Lineage } from "../workloads/owners.ts";
import { COORDINATION } from "./coordination.ts";
import { COSCHEDULING, NATIVE, type PodGroup, VOLCANO, WORKLOADS } from "./pod-groups.ts";

export interface Subject extends Lineage {
  readonly pod: KubePod;
  readonly lookup: Lookup;
  /** An annotation or label of the pod, or else of its owners. */
  mark(name: string): string | undefined;
}

/** The gang that one dialect puts a pod in. */
export interface Membership extends Pick<Marks, "implicit" | "independent"> {
  readonly group: string;
  /** The mark that holds the name, where a user wrote it. */
  readonly namedBy?: string;
  /** As written, and where. Without one, the pod's owner decides. */
  readonly size?: { readonly text: string; readonly source: string };
  readonly topology?: string;
  readonly minResources?: Amounts;
  /** The gang is an object of its own, whose size is only a minimum. */
  readonly podGroup?: boolean;
  /** What must exist before the size is known. */
  readonly awaits?: string;
}

type Dialect = (subject: Subject) => Membership | undefined;

export const GANG = "berth.dev/gang";
export const GROUP = "berth.dev/group";
export const GROUP_SIZE = "berth.dev/group-size";
const FLUENCE_SIZE = "fluence.flux-framework.org/group-size";
const POD_GROUP = "scheduling.x-k8s.io/pod-group";

/** Other schedulers' ways to mark a gang. The first that claims a pod decides. */
const DIALECTS: readonly Dialect[] = [
  byMarks("fluence.flux-framework.org/group", FLUENCE_SIZE),
  byMarks("fluxnetes.group-name", "fluxnetes.group-size"),
  fluxK8s,
  byPodGroup(({ mark }) => mark(POD_GROUP), [COSCHEDULING]),
  byMarks("pod-group.scheduling.x-k8s.io/name", "pod-group.scheduling.x-k8s.io/min-available"),
  byPodGroup(
    ({ mark }) => mark("scheduling.k8s.io/group-name") ?? mark("scheduling.volcano.sh/group-name"),
    [VOLCANO],
  ),
  volcanoOwner,
  byPodGroup(({ pod }) => pod.spec.schedulingGroup?.podGroupName, NATIVE),
  nativeWorkload,
  leaderWorkerSet,
  byMarks("kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"),
];

/**
 * The group that a pod is in, if any: by Berth's own mark, by another scheduler's, or else by its workload's kind.
 * @param gang what `berth.dev/gang` says, if anything
 */
export function membershipOf(
  subject: Subject,
  gang: boolean | undefined,
  autostart: boolean,
): Membership | undefined {
  const ofKind = (gang ?? subject.workload?.gang) ? [wholeWorkload] : [];
  const others = gang === false ? [] : [...DIALECTS, ...ofKind, sharedOwner];
  for (const dialect of [byMarks(GROUP, GROUP_SIZE), ...others]) {
    const membership = dialect(subject);
    if (membership) return membership;
  }
  return autostart ? waitingWorkload(subject) : undefined;
}

function wholeWorkload({ workload }: Subject): Membership | undefined {
  if (!workload || workload.groupPerReplica) return undefined;
  const { name, key, size } = workload;
  return {
    group: name,
    implicit: true,
    size: size === undefined ? undefined : { text: `${size}`, source: key },
  };
}

/** A workload that waits without pods needs a place in line, though it is no gang. One pod's room lets it begin. */
function waitingWorkload(subject: Subject): Membership | undefined {
  const whole = wholeWorkload(subject);
  if (!whole || subject.workload?.pods === 1) return whole;
  return { ...whole, independent: true, size: { text: "1", source: AUTOSTART } };
}

export function statedBy({ mark }: Subject, source: string): Membership["size"] {
  const text = mark(source);
  return text === undefined ? undefined : { text, source };
}

function byMarks(groupMark: string, sizeMark: string): Dialect {
  return (subject) => {
    const group = subject.mark(groupMark);
    return group === undefined ? undefined : { group, namedBy: groupMark, size: statedBy(subject, sizeMark) };
  };
}

function byPodGroup(
  nameOf: (subject: Subject) => string | undefined,
  sources: readonly Source<never, PodGroup>[],
): Dialect {
  return (subject) => {
    const name = nameOf(subject);
    if (!name) return undefined;
    const found = sources.map((source) => subject.lookup.get(source, subject.pod.metadata.namespace, name));
    return fromObject(name, `PodGroup ${name}`, found.find(Boolean));
  };
}

function fromObject(group: string, source: string, podGroup: PodGroup | undefined): Membership | undefined {
  if (!podGroup) return { group, awaits: source, podGroup: true };
  const { minimum, ...terms } = podGroup;
  return minimum === undefined
    ? undefined
    : { group, size: { text: `${minimum}`, source }, podGroup: true, ...terms };
}

/** It shares coscheduling's label, but its users write no PodGroup. */
function fluxK8s(subject: Subject): Membership | undefined {
  const membership = byMarks(POD_GROUP, "fluence.group-size")(subject);
  return membership?.size || subject.pod.spec.schedulerName === "fluence" ? membership : undefined;
}

/** Volcano would make a PodGroup for the owner, of whatever kind, and for each ReplicaSet of a Deployment. */
function volcanoOwner(subject: Subject): Membership | undefined {
  const size = statedBy(subject, "scheduling.volcano.sh/group-min-member");
  const owner =
    subject.owners.find(({ service }) => service) ?? subject.owners.at(-1) ?? controllerOf(subject.pod);
  return size && owner && { group: owner.name, size };
}

/** As gangs of one, a shared Job's pods would each be a producer. */
function sharedOwner(subject: Subject): Membership | undefined {
  const coordination = COORDINATION.map(subject.mark).find(Boolean);
  const [owner] = subject.owners;
  if (coordination?.trim() !== "shared" || !owner) return undefined;
  return { group: owner.name, size: statedBy(subject, FLUENCE_SIZE) };
}

function nativeWorkload({ pod, lookup }: Subject): Membership | undefined {
  if (!pod.spec.workloadRef) return undefined;
  const { name, podGroup, podGroupReplicaKey } = pod.spec.workloadRef;
  const found = lookup.get(WORKLOADS, pod.metadata.namespace, name)?.get(podGroup);
  const group = [name, podGroup, podGroupReplicaKey].filter(Boolean).join("-");
  return fromObject(group, `Pod group ${podGroup} of Workload ${name}`, found);
}

function leaderWorkerSet(subject: Subject): Membership | undefined {
  const { mark, workload } = subject;
  const [name, index] = [mark(`${LWS}/name`), mark(`${LWS}/group-index`)];
  if (!name || !index) return undefined;
  // The revision keeps a rolling update's new leader apart from the old workers.
  const group = [name, index, mark(`${LWS}/template-revision-hash`)].filter(Boolean).join("-");
  const size = statedBy(subject, `${LWS}/size`);
  const topology = mark(`${LWS}/exclusive-topology`);
  if (workload?.groupPerReplica || !topology || !size || !(Number(size.text) > 1))
    return { group, size, topology };
  // Berth cannot read the workers' template, and they are made only once the leader has a node.
  const leads = mark(`${LWS}/worker-index`) === "0";
  return {
    group: leads ? `${group}-leader` : group,
    size: { ...size, text: leads ? "1" : `${Number(size.text) - 1}` },
  };
}
