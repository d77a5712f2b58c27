import type { CoreV1Event, V1ContainerStatus } from "@kubernetes/client-node";
import type { ClusterPod, Trouble } from "../../engine/ports/cluster.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import { isBerthContainer, PROBE_CONTAINER } from "../marks/coordination.ts";
import type { ExitCodes } from "../marks/marks.ts";
import type { KubePod, Stored, Wire } from "../objects/wire.ts";
import { NOTIFIED } from "./ending.ts";

type ContainerStatus = Wire<V1ContainerStatus>;

/** The kubelet's reasons for a rejection are many, such as `OutOfcpu`, but its message always begins so. */
const REJECTION = /^Pod was rejected: (.*)/;
/** The reasons for which a container waits when nothing is wrong. */
const ON_ITS_WAY = ["ContainerCreating", "PodInitializing"];
/** The kubelet stopped the containers itself, so their exit codes are no verdict. */
const STOPPED = ["Evicted", "DeadlineExceeded"];

/** A pod's status does not say that a pull has begun, but its kubelet's event does. */
export const PULLS: Source<Stored<CoreV1Event>, true> = {
  path: "/api/v1/events?fieldSelector=reason%3DPulling",
  dispensable: true,
  keep: () => true,
  shelf: ({ involvedObject }) => involvedObject.uid ?? "",
};

/** A long init container is not a stalled start, but an image that cannot be pulled after it is. */
export function hasStarted(pod: KubePod): boolean {
  if (pod.status?.phase === "Running") return true;
  const containers = containersOf(pod);
  return containers.some(hasBegun) && !containers.some(isStuck);
}

/** How far a bound pod has got that has not started. */
export function startupOf(pod: KubePod, lookup: Lookup): ClusterPod["startup"] {
  if (!pod.spec.nodeName || hasStarted(pod)) return undefined;
  if (containersOf(pod).some(isStuck)) return "failing";
  // With its volumes mounted and its network up, a pod lacks only its images.
  const sandboxed = pod.status?.conditions?.some(
    ({ type, status }) => type === "PodReadyToStartContainers" && status === "True",
  );
  return sandboxed || lookup.all(PULLS, pod.metadata.uid).length > 0 ? "pulling" : undefined;
}

export function troubleOf(pod: KubePod, { requeue, badNode }: ExitCodes): Trouble | undefined {
  const { metadata, spec, status = {} } = pod;
  const deleted = metadata.deletionTimestamp !== undefined;
  const disrupted = status.conditions?.some(
    ({ type, status, reason }) =>
      type === "DisruptionTarget" && status === "True" && reason !== NOTIFIED.reason,
  );
  if (disrupted || status.phase === "Succeeded") return undefined;

  const why = status.phase === "Failed" && !deleted ? REJECTION.exec(status.message ?? "")?.[1] : undefined;
  if (why !== undefined)
    return {
      kind: "rejected",
      cause: `was rejected by the kubelet (${status.reason}: ${why.slice(0, 200)})`,
    };
  if (STOPPED.includes(status.reason ?? "")) return undefined;

  // Under OnFailure the kubelet may have restarted the container before its exit is seen.
  const exits = containersOf(pod).map(({ name, state, lastState }) => ({
    name,
    code: (state?.terminated ?? (spec.restartPolicy === "OnFailure" ? lastState?.terminated : undefined))
      ?.exitCode,
  }));
  const exitWith = (kind: Trouble["kind"], codes: readonly number[]): Trouble | undefined => {
    const exit = exits.find(({ code }) => code !== undefined && codes.includes(code));
    return exit && { kind, cause: `exited with ${exit.code} (container ${exit.name})` };
  };
  // A pod that has been told to stop can ask to go on, but its exit says nothing of its node.
  return exitWith("bad-node", deleted ? [] : badNode) ?? exitWith("requeue", requeue);
}

/**
 * How the application has ended, in a pod whose probe may keep it running. Its requests stay as they are,
 * since the kubelet charges them until the whole pod ends.
 */
export function exitOf({ spec, status }: KubePod): ClusterPod["exited"] {
  if (!spec.containers.some(({ name }) => name === PROBE_CONTAINER)) return undefined;
  const codes = spec.containers
    .filter((container) => !isBerthContainer(container))
    .map(
      ({ name }) => status?.containerStatuses?.find((it) => it.name === name)?.state?.terminated?.exitCode,
    );
  if (codes.includes(undefined) || (spec.restartPolicy ?? "Always") === "Always") return undefined;
  if (codes.every((code) => code === 0)) return "succeeded";
  return spec.restartPolicy === "Never" ? "failed" : undefined;
}

/** The user's own: those that Berth adds say nothing of whether the job has begun, or how it went. */
function containersOf({ status }: KubePod): ContainerStatus[] {
  const all = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return all.filter((container) => !isBerthContainer(container));
}

function hasBegun({ state, lastState }: ContainerStatus): boolean {
  return Boolean(state?.running ?? state?.terminated ?? lastState?.terminated);
}

function isStuck(container: ContainerStatus): boolean {
  const reason = container.state?.waiting?.reason;
  return reason !== undefined && !ON_ITS_WAY.includes(reason) && !hasBegun(container);
}
