import { type Amounts, formatAmount } from "../../core/model/amounts.ts";
import { REQUEST_PREFIXES, splitRequests } from "../marks/pool-marks.ts";
import type { KubePod } from "../objects/wire.ts";
import { effectiveRequests } from "../pods/requests.ts";
import type { StatedContainer, StatedRole } from "../pods/shape.ts";
import type { Part } from "./parts.ts";

export function roleOf({ stated, pod, marks, claims }: Part, count: number): StatedRole {
  const { spec } = stated;
  // Its role counts claims too, by classes that only the cluster knows.
  const { pods: _, ...ofNode } = splitRequests(effectiveRequests(stated)).ofNode;
  const { shared, pools } = marks;
  const ports = spec.containers.flatMap(({ ports = [] }) => ports);
  const slices =
    pod.rank?.slices.flatMap(({ key, size, soft }) => (soft ? [] : { topology: key, size })) ?? [];
  return {
    count,
    ...(slices.length > 0 && { slices, sequence: pod.rank?.sequence.trim() || "pods" }),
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
    nodeFeatures: pod.role.nodeRules.features,
    hostPorts: ports.flatMap(({ containerPort, hostPort, protocol, hostIP }) => {
      const port = spec.hostNetwork ? containerPort : hostPort;
      return port ? { hostPort: port, protocol, hostIP } : [];
    }),
    volumeClaims: spec.volumes?.flatMap(
      ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? [],
    ),
    resourceClaims: claims,
    // A shape's pods never end if they always restart, but a RayJob ends such pods itself.
    restartPolicy: pod.role.perpetual ? "Always" : spec.restartPolicy === "OnFailure" ? "OnFailure" : "Never",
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
