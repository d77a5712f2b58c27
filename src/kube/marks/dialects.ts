import { controllerOf } from "../kinds/kind.ts";
import { LWS } from "../kinds/leader-worker-set.ts";
import { AUTOSTART } from "../kinds/suspension.ts";
import { COORDINATION } from "./coordination.ts";
import { isBatch } from "./fluence.ts";
import { kai } from "./kai.ts";
import { matching, NAME, readLabelKey } from "./mark-values.ts";
import {
  byMarks,
  byPodGroup,
  type Dialect,
  fromObject,
  GROUP_SIZE,
  type Membership,
  ownersGang,
  type Subject,
  statedBy,
} from "./membership.ts";
import { COSCHEDULING, NATIVE, VOLCANO, WORKLOADS } from "./pod-groups.ts";
import { yuniKorn } from "./yunikorn.ts";

export const GANG = "berth.dev/gang";
export const GROUP = "berth.dev/group";
export const GROUP_NAME = "berth.dev/name";
const FLUENCE_SIZE = "fluence.flux-framework.org/group-size";
const FLUX_K8S_SIZE = "fluence.group-size";
const POD_GROUP = "scheduling.x-k8s.io/pod-group";

/** Other schedulers' ways to mark a gang. The first that claims a pod decides. */
const DIALECTS: readonly Dialect[] = [
  byFluxMarks("fluence.flux-framework.org/group", FLUENCE_SIZE),
  byFluxMarks("fluxnetes.group-name", "fluxnetes.group-size"),
  fluxK8s,
  byPodGroup(({ mark }) => mark(POD_GROUP), [COSCHEDULING]),
  byMarks("pod-group.scheduling.x-k8s.io/name", "pod-group.scheduling.x-k8s.io/min-available"),
  byPodGroup(
    ({ mark }) => mark("scheduling.k8s.io/group-name") ?? mark("scheduling.volcano.sh/group-name"),
    [VOLCANO],
    "volcano.sh/task-spec",
  ),
  (subject) => ownersGang(subject, statedBy(subject, "scheduling.volcano.sh/group-min-member")),
  byPodGroup(({ pod }) => pod.spec.schedulingGroup?.podGroupName, NATIVE),
  nativeWorkload,
  leaderWorkerSet,
  byMarks("kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"),
  kai,
  yuniKorn,
  armada,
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
  const name = subject.read(GROUP_NAME, "a name of letters, digits, dots and dashes", matching(NAME));
  const membership = firstMembership(subject, gang, autostart);
  // Such a group stays its workload's alone, whatever else has that name.
  return membership?.implicit && name ? { ...membership, group: name } : membership;
}

function firstMembership(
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
  return array(subject) ?? (autostart ? waitingWorkload(subject) : undefined);
}

/** The pods of a shared Job that is no gang are each a producer, and a group can have only one. */
function array(subject: Subject): Membership | undefined {
  const { workload } = subject;
  if (!workload?.indexed || isShared(subject)) return undefined;
  return {
    group: workload.name,
    implicit: true,
    independent: true,
    size: { text: "1", source: "its tasks" },
  };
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

/** To Flux's schedulers a pod that states no size is a gang of one. One that has an owner takes its owner's. */
function byFluxMarks(groupMark: string, sizeMark: string): Dialect {
  return (subject) => {
    const membership = byMarks(groupMark, sizeMark)(subject);
    return membership && !membership.size && isBare(subject)
      ? { ...membership, size: { text: "1", source: sizeMark } }
      : membership;
  };
}

function isBare({ pod, workload }: Subject): boolean {
  return !workload && !controllerOf(pod);
}

/** It shares coscheduling's label, but only its first versions had their users write a PodGroup. */
function fluxK8s(subject: Subject): Membership | undefined {
  const { pod, lookup, mark } = subject;
  const membership = byFluxMarks(POD_GROUP, FLUX_K8S_SIZE)(subject);
  if (!membership || mark(FLUX_K8S_SIZE) !== undefined) return membership;
  if (pod.spec.schedulerName !== "fluence") return undefined;
  const sized = isBare(subject) && lookup.get(COSCHEDULING, pod.metadata.namespace, membership.group);
  return sized ? undefined : membership;
}

function armada(subject: Subject): Membership | undefined {
  const membership = byMarks("armadaproject.io/gangId", "armadaproject.io/gangCardinality")(subject);
  const uniformity = "armadaproject.io/gangNodeUniformityLabel";
  // To Armada an empty label is none.
  return membership && subject.mark(uniformity)
    ? { ...membership, topology: { required: readLabelKey(subject.read, uniformity) } }
    : membership;
}

/** As gangs of one, a shared Job's pods would each be a producer. */
function sharedOwner(subject: Subject): Membership | undefined {
  const [owner] = subject.owners;
  if (!isShared(subject) || !owner) return undefined;
  return { group: owner.name, size: statedBy(subject, FLUENCE_SIZE) };
}

function isShared({ mark }: Subject): boolean {
  return COORDINATION.map(mark).find(Boolean)?.trim() === "shared" || isBatch(mark);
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
    return { group, size, topology: { required: topology } };
  // Berth cannot read the workers' template, and they are made only once the leader has a node.
  const leads = mark(`${LWS}/worker-index`) === "0";
  return {
    group: leads ? `${group}-leader` : group,
    size: { ...size, text: leads ? "1" : `${Number(size.text) - 1}` },
  };
}
