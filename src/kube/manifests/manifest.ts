import { groupBy } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import { type Amounts, formatAmount } from "../../core/model/amounts.ts";
import type { AnySource, Lookup } from "../cache/catalog.ts";
import { REQUEST_PREFIXES } from "../marks/pool-marks.ts";
import type { KubePod } from "../objects/wire.ts";
import { type TranslatedPod, translatePod } from "../pods/pod.ts";
import type { StatedContainer, StatedRole, StatedShape } from "../pods/shape.ts";
import type { Owner } from "../workloads/owners.ts";
import { type Manifest, manifestsIn, nameOf, type PodSet, podSetsOf } from "./workloads.ts";

export interface Gang {
  readonly shape: StatedShape;
  readonly namespace?: string;
  readonly timeLimitMs?: number;
  /** What bears on its start, and is not in its shape. */
  readonly omissions?: readonly string[];
}

interface Part {
  readonly manifest: Manifest;
  readonly count: number;
  readonly stated: KubePod;
  /** As the scheduler would read it. */
  readonly pod: TranslatedPod;
}

/** One for each group, and for each workload that names none. */
export function gangsIn(text: string): Gang[] {
  const manifests = manifestsIn(text);
  const parts = manifests.flatMap((manifest) =>
    podSetsOf(manifest).map((set) => partOf(manifest, set, manifests)),
  );
  if (parts.length === 0) throw new Error("it makes no pods");
  const gangs = groupBy(parts, ({ manifest, pod }) => pod.marks!.group ?? manifest);
  return Array.from(gangs, ([key, own]) => gangOf(typeof key === "string" ? key : nameOf(key), own));
}

function partOf(manifest: Manifest, { count, template, marks }: PodSet, all: readonly Manifest[]): Part {
  const name = nameOf(manifest);
  const owner = { apiVersion: "batch/v1", kind: "Job", name, uid: name, controller: true };
  const metadata = { ...template.metadata, name, ownerReferences: manifest.kind === "Pod" ? [] : [owner] };
  // A pod that was read back from a cluster has its RuntimeClass's overhead, which is not to be added twice.
  const overhead = template.spec.runtimeClassName ? undefined : template.spec.overhead;
  const stated = { metadata, spec: { ...template.spec, overhead } } as unknown as KubePod;
  const above = { uid: name, name, key: name, createdAt: undefined, marks, pods: count, podSets: [] };
  const pod = translatePod(stated, true, lookupIn(all, above));
  if (pod.gate?.reason === "InvalidGroup" || pod.gate?.reason === "Unsupported")
    throw new Error(`${manifest.kind} ${name}: ${pod.gate.message}`);
  return { manifest, count, stated, pod };
}

/** The file stands in for the cluster, as far as gangs go. A PodGroup that it lacks states nothing. */
function lookupIn(manifests: readonly Manifest[], owner: Owner): Lookup {
  const get = (source: AnySource, _namespace: string, name: string): unknown => {
    if (!source.path.endsWith("/podgroups")) return undefined;
    const named = manifests.filter((it) => it.kind === "PodGroup" && it.metadata.name === name);
    const own = named.find(({ apiVersion }) => source.path.includes(apiVersion));
    if (own) return source.keep(own as never);
    return named.length > 0 ? undefined : { minimum: undefined };
  };
  return { get, all: () => [], owner: () => owner } as Lookup;
}

function gangOf(name: string, parts: readonly Part[]): Gang {
  const marks = parts.map(({ pod }) => pod.marks!);
  const pods = parts.reduce((sum, { count }) => sum + count, 0);
  const size = marks.find(({ group, size }) => group && size)?.size?.pods ?? pods;
  if (size > pods) throw new Error(`group ${name} has the size ${size}, but it makes ${plural(pods, "pod")}`);

  // Pods beyond the size join later.
  let left = size;
  const roles = parts.flatMap((part) => {
    const count = Math.min(left, part.count);
    left -= count;
    return count > 0 ? roleOf(part, count) : [];
  });
  const limits = parts.flatMap(({ pod }) => pod.timeLimitMs ?? []);
  return {
    shape: {
      name,
      roles,
      requiredTopology: marks.find(({ topology }) => topology.required)?.topology.required,
      preferredTopology: marks.find(({ topology }) => topology.preferred)?.topology.preferred,
      // A shared gang's pool requests count once, though each of its pods states them.
      groupResources: Object.assign(
        {},
        ...marks.flatMap(({ shared, pools }) => [shared && pools?.each, pools?.once]),
      ),
      require: Object.assign({}, ...marks.map(({ pools }) => pools?.require)),
    },
    namespace: parts[0]!.manifest.metadata.namespace,
    timeLimitMs: limits.length > 0 ? Math.max(...limits) : undefined,
    omissions: marks.some(({ minResources }) => minResources) ? ["its PodGroup's minResources"] : [],
  };
}

function roleOf({ stated: { spec }, pod }: Part, count: number): StatedRole {
  const { pods: _, ...ofNode } = pod.role.requests;
  const { shared, pools } = pod.marks!;
  const ports = spec.containers.flatMap(({ ports = [] }) => ports);
  return {
    count,
    requests: { ...written(ofNode), ...(!shared && written(pools?.each, "berth.dev/")) },
    containers: [
      ...(spec.initContainers ?? []).map((some) =>
        containerOf(some, some.restartPolicy === "Always" ? "sidecar" : "init"),
      ),
      ...spec.containers.map((some) => containerOf(some)),
    ],
    priorityClassName: spec.priorityClassName,
    runtimeClassName: spec.runtimeClassName,
    labels: pod.labels,
    nodeSelector: spec.nodeSelector,
    tolerations: spec.tolerations,
    affinity: spec.affinity,
    topologySpreadConstraints: spec.topologySpreadConstraints,
    hostPorts: ports.flatMap(({ containerPort, hostPort, protocol, hostIP }) => {
      const port = spec.hostNetwork ? containerPort : hostPort;
      return port ? { hostPort: port, protocol, hostIP } : [];
    }),
    volumeClaims: spec.volumes?.flatMap(
      ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? [],
    ),
    restartPolicy: spec.restartPolicy ?? "Always",
  };
}

/** Units of pools are left out, since a shared gang's count once and not for each pod. */
function containerOf(
  { resources }: KubePod["spec"]["containers"][number],
  kind?: StatedContainer["kind"],
): StatedContainer {
  const ofNode = (quantities = {}): Record<string, string> =>
    Object.fromEntries(
      Object.entries<string>(quantities).filter(
        ([name]) => !REQUEST_PREFIXES.some((prefix) => name.startsWith(prefix)),
      ),
    );
  return { requests: ofNode(resources?.requests), limits: ofNode(resources?.limits), kind };
}

function written(amounts: Amounts = {}, prefix = ""): Record<string, string> {
  const entries = Object.entries(amounts).map(([name, amount]) => [
    prefix + name,
    formatAmount(prefix + name, amount),
  ]);
  return Object.fromEntries(entries);
}
