import { labelOf } from "../../core/model/labels.ts";
import { byPodGroup, type Membership, ownersGang, type Subject, statedBy } from "./membership.ts";
import { KAI } from "./pod-groups.ts";

const MIN_MEMBER = "kai.scheduler/batch-min-member";
/** KAI heeds these beside any way of marking a gang. */
export const KAI_TOPOLOGY = {
  required: "kai.scheduler/topology-required-placement",
  preferred: "kai.scheduler/topology-preferred-placement",
} as const;

/** The name has no prefix, so a label that bears it is likely to be someone else's. */
const named = byPodGroup(
  ({ pod }) => pod.metadata.annotations?.["pod-group-name"],
  [KAI],
  "kai.scheduler/subgroup-name",
);

/** The minimum comes first, since the PodGroup that KAI makes of it is named on a pod only after the pod exists. */
export function kai(subject: Subject): Membership | undefined {
  return ownersGang(subject, minimumOf(subject)) ?? named(subject) ?? inOneDomain(subject);
}

/** Below a JobSet the mark is about one of its Jobs, and the whole gang covers that. */
function minimumOf(subject: Subject): Membership["size"] {
  const { workload } = subject;
  if (!workload?.gang) return statedBy(subject, MIN_MEMBER);
  const text = labelOf(workload.marks, MIN_MEMBER);
  return text === undefined ? undefined : { text, source: MIN_MEMBER };
}

/** KAI keeps a Job's pods in one domain even if they start one by one. A service's pods each stand alone. */
function inOneDomain(subject: Subject): Membership | undefined {
  const { workload, mark } = subject;
  if (workload?.gang || workload?.service || !mark(KAI_TOPOLOGY.required)) return undefined;
  return ownersGang(subject, { text: "1", source: KAI_TOPOLOGY.required });
}
