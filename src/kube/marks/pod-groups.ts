import { sum } from "../../core/base/collections.ts";
import type { Topology } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Source } from "../cache/catalog.ts";
import type { Network } from "../kinds/network.ts";
import { RESOURCE_NAME, readMillis, toAmounts } from "../objects/quantity.ts";
import type { Metadata } from "../objects/wire.ts";
import { poolTypeOf } from "./pool-marks.ts";

// Other projects' objects that state a gang's size. Each CRD may be absent, or installed later.

export interface PodGroup {
  /** Missing if its pods are not meant to be a gang. */
  readonly minimum: number | undefined;
  /** How many pods of each task are among that minimum. */
  readonly taskMinima?: Readonly<Record<string, number>>;
  readonly topology?: Topology;
  readonly network?: Network;
  readonly minResources?: Amounts;
}

const QUOTA_KEY = /^(requests\.|limits\.|count\/)|\.storageclass\.storage\.k8s\.io\//;

interface Policy {
  gang?: { minCount: number };
}

type WithSpec<T> = { metadata: Metadata; spec?: T };

type ResourceList = Record<string, string | number>;
type WithMinima = WithSpec<
  Omit<Network, "partitionPolicy"> & {
    minMember?: number;
    minTaskMember?: Record<string, number>;
    minResources?: ResourceList;
  }
>;

function byMinMember(path: string): Source<WithMinima, PodGroup> {
  const keep = ({ spec }: WithMinima): PodGroup => ({
    minimum: minimumOf(spec ?? {}),
    network: (spec?.networkTopology ?? spec?.subGroupPolicy) && {
      networkTopology: spec?.networkTopology,
      subGroupPolicy: spec?.subGroupPolicy,
    },
    taskMinima: taskMinimaOf(Object.entries(spec?.minTaskMember ?? {})),
    minResources: spec?.minResources && requestsIn(spec.minResources),
  });
  return { path, optional: true, keep };
}

function minimumOf({ minMember, subGroupPolicy = [] }: WithMinima["spec"] = {}): number {
  const inSubGroups = sum(
    subGroupPolicy,
    ({ minSubGroups = 0, subGroupSize = 1 }) => minSubGroups * subGroupSize,
  );
  return inSubGroups > 0 ? Math.max(minMember ?? 0, inSubGroups) : minMember || 1;
}

function taskMinimaOf(stated: readonly (readonly [task: string, least: number])[]): PodGroup["taskMinima"] {
  const needed = stated.filter(([, least]) => Number.isInteger(least) && least > 0);
  return needed.length > 0 ? Object.fromEntries(needed) : undefined;
}

/** Volcano adds a quota's keys, such as `requests.cpu` and `count/pods`. No node has those, nor any pool's units. */
export function requestsIn(list: ResourceList): Amounts {
  const requests = Object.entries(list)
    .filter(([name]) => RESOURCE_NAME.test(name) && !QUOTA_KEY.test(name) && !poolTypeOf(name))
    .map(([name, quantity]) => [name, `${quantity}`]);
  return toAmounts(readMillis(Object.fromEntries(requests)), "request");
}

export const COSCHEDULING = byMinMember("/apis/scheduling.x-k8s.io/v1alpha1/podgroups");
export const VOLCANO = byMinMember("/apis/scheduling.volcano.sh/v1beta1/podgroups");

type Kai = WithSpec<{
  minMember?: number;
  subGroups?: { name: string; minMember?: number; parent?: string }[];
  topologyConstraint?: { requiredTopologyLevel?: string; preferredTopologyLevel?: string };
}>;

export const KAI: Source<Kai, PodGroup> = {
  path: "/apis/scheduling.run.ai/v2alpha2/podgroups",
  optional: true,
  dispensable: true,
  keep({ spec }) {
    const { minMember = 0, subGroups = [], topologyConstraint: levels } = spec ?? {};
    const parents = new Set(subGroups.map(({ parent }) => parent));
    // Subgroups form a tree, whose leaves have the pods.
    const leaves = subGroups.filter(({ name }) => !parents.has(name));
    const taskMinima = taskMinimaOf(leaves.map(({ name, minMember = 1 }) => [name, minMember]));
    return {
      minimum: Math.max(
        1,
        minMember,
        sum(Object.values(taskMinima ?? {}), (least) => least),
      ),
      taskMinima,
      topology: {
        required: levels?.requiredTopologyLevel || undefined,
        preferred: levels?.preferredTopologyLevel || undefined,
      },
    };
  },
};

type Native = WithSpec<{
  schedulingPolicy?: Policy;
  schedulingConstraints?: { topology?: { key: string }[] };
}>;

/** Each Kubernetes release from 1.36 serves it under another version. */
export const NATIVE = ["v1beta1", "v1alpha3", "v1alpha2"].map(
  (version): Source<Native, PodGroup> => ({
    path: `/apis/scheduling.k8s.io/${version}/podgroups`,
    optional: true,
    keep: ({ spec }) => ({
      minimum: spec?.schedulingPolicy?.gang?.minCount,
      topology: { required: spec?.schedulingConstraints?.topology?.[0]?.key },
    }),
  }),
);

/** Kubernetes 1.35 keeps the groups inside one object. */
export const WORKLOADS: Source<
  WithSpec<{ podGroups?: { name: string; policy?: Policy }[] }>,
  Map<string, PodGroup>
> = {
  path: "/apis/scheduling.k8s.io/v1alpha1/workloads",
  optional: true,
  keep: ({ spec }) =>
    new Map(spec?.podGroups?.map(({ name, policy }) => [name, { minimum: policy?.gang?.minCount }])),
};

export const POD_GROUP_SOURCES = [COSCHEDULING, VOLCANO, KAI, ...NATIVE, WORKLOADS];
