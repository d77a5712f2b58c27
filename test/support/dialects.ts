import type { Shape } from "./manifests.ts";

/** One way to write a gang. */
export interface Dialect {
  name: string;
  shape(group: string, size: number): Shape;
  /** The PodGroup of the group's name that goes with it. */
  podGroup?(size: number): { apiVersion: string; spec: object };
  /** It names no group, so the gang is called what its workload is. */
  needsOwner?: boolean;
}

const byMarks = (name: string, groupMark: string, sizeMark: string): Dialect => ({
  name,
  shape: (group, size) => ({ labels: { [groupMark]: group }, annotations: { [sizeMark]: `${size}` } }),
});

const byPodGroup = (name: string, groupMark: string, apiVersion: string): Dialect => ({
  name,
  shape: (group) => ({ annotations: { [groupMark]: group } }),
  podGroup: (minMember) => ({ apiVersion, spec: { minMember } }),
});

const bySize = (name: string, sizeMark: string): Dialect => ({
  name,
  shape: (_, size) => ({ annotations: { [sizeMark]: `${size}` } }),
  needsOwner: true,
});

/** All that are written in labels and annotations. */
export const DIALECTS: Dialect[] = [
  byMarks("berth", "berth.dev/group", "berth.dev/group-size"),
  byMarks("fluence", "fluence.flux-framework.org/group", "fluence.flux-framework.org/group-size"),
  byMarks("fluxnetes", "fluxnetes.group-name", "fluxnetes.group-size"),
  byMarks("flux-k8s", "scheduling.x-k8s.io/pod-group", "fluence.group-size"),
  byPodGroup("coscheduling", "scheduling.x-k8s.io/pod-group", "scheduling.x-k8s.io/v1alpha1"),
  byMarks(
    "old-coscheduling",
    "pod-group.scheduling.x-k8s.io/name",
    "pod-group.scheduling.x-k8s.io/min-available",
  ),
  byPodGroup("volcano-operator", "scheduling.k8s.io/group-name", "scheduling.volcano.sh/v1beta1"),
  byPodGroup("volcano-user", "scheduling.volcano.sh/group-name", "scheduling.volcano.sh/v1beta1"),
  bySize("volcano-minimum", "scheduling.volcano.sh/group-min-member"),
  byMarks("kueue", "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"),
  byPodGroup("kai-podgroup", "pod-group-name", "scheduling.run.ai/v2alpha2"),
  bySize("kai-minimum", "kai.scheduler/batch-min-member"),
  byMarks("armada", "armadaproject.io/gangId", "armadaproject.io/gangCardinality"),
  {
    name: "yunikorn",
    shape: (group, minMember) => ({
      labels: { "yunikorn.apache.org/app-id": group },
      annotations: {
        "yunikorn.apache.org/task-group-name": "all",
        "yunikorn.apache.org/task-groups": JSON.stringify([
          { name: "all", minMember, minResource: { cpu: "1" } },
        ]),
      },
    }),
  },
];
