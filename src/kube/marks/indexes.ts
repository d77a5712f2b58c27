import { type Labels, labelOf } from "../../core/model/labels.ts";
import type { Rank } from "../../core/model/ranks.ts";
import { controllerOf } from "../kinds/kind.ts";
import { LWS } from "../kinds/leader-worker-set.ts";
import { marksOf } from "../objects/marks.ts";
import { type OwnedSet, setLabelled, workloadOf } from "../workloads/owners.ts";
import type { Subject } from "./membership.ts";

const JOB_INDEX = "jobset.sigs.k8s.io/job-index";
const KUEUE_INDEX_LABEL = "kueue.x-k8s.io/pod-group-pod-index-label";
const KUEUE_OFFSET = "kueue.x-k8s.io/pod-index-offset";

/** The first that a pod has is its index. An operator's own come before those of the Jobs and StatefulSets that it makes. */
const INDEX_LABELS = [
  "kueue.x-k8s.io/pod-group-pod-index",
  `${LWS}/worker-index`,
  "training.kubeflow.org/replica-index",
  "volcano.sh/task-index",
  "batch.kubernetes.io/job-completion-index",
  "apps.kubernetes.io/pod-index",
];

/** The pod's set, as the workload that makes it describes it. A wrapper knows nothing of that. */
export function setOf({ pod, owners, podSet }: Subject): OwnedSet | undefined {
  const maker = owners.findLast(({ wraps }) => !wraps);
  return podSet ?? (maker && setLabelled(maker.podSets, marksOf(pod.metadata)));
}

/** Which pods the pod is numbered with, and its index among them. A template stands for many pods, and has no index. */
export function readIndex(subject: Subject, set: OwnedSet | undefined): Omit<Rank, "slices"> {
  const { pod, owners, workload, podSet } = subject;
  const { leader, labelledFrom = 0, first = 0 } = set?.numbering ?? {};
  const reference = workloadOf(pod, owners);
  const name = podSet?.name ?? reference?.podSet ?? "";
  // Inside a wrapper, a set's name begins with that of its part.
  const sequence = `${workload?.key ?? reference?.key ?? ""} ${leader ? name.replace(/\S+$/, leader) : name}`;
  const index = pod.metadata.uid === "" ? undefined : indexOf(subject, set, labelledFrom);
  return index === undefined ? { sequence, first } : { sequence, index: first + index };
}

function indexOf(
  { pod, mark }: Subject,
  set: OwnedSet | undefined,
  labelledFrom: number,
): number | undefined {
  const own = marksOf(pod.metadata);
  const label = [mark(KUEUE_INDEX_LABEL) ?? [], INDEX_LABELS]
    .flat()
    .find((name) => labelOf(own, name) !== undefined);
  if (label === undefined) {
    const handmade = !controllerOf(pod) && !pod.metadata.generateName;
    return handmade ? wholeNumber(/-(\d+)$/.exec(pod.metadata.name)?.[1]) : undefined;
  }
  const stated = numberAt(own, label);
  if (stated === undefined) return undefined;
  // Jobs with an exclusive topology are each a set of their own.
  const job = set?.labels?.[JOB_INDEX] === undefined ? (numberAt(own, JOB_INDEX) ?? 0) : 0;
  return (
    job * (set?.numbering?.perJob ?? 0) + Math.max(0, stated - (numberAt(own, KUEUE_OFFSET) ?? labelledFrom))
  );
}

function numberAt(marks: Labels, name: string): number | undefined {
  return wholeNumber(labelOf(marks, name));
}

function wholeNumber(text = ""): number | undefined {
  return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}
