import type { V1Container, V1ContainerStatus } from "@kubernetes/client-node";
import type { Amounts } from "../../core/model/amounts.ts";
import { type Millis, readMillis, toAmounts } from "../objects/quantity.ts";
import type { KubePod, Wire } from "../objects/wire.ts";

type Container = Wire<V1Container>;
type Given = Pick<Wire<V1ContainerStatus>, "resources" | "allocatedResources">;

const asked = ({ resources }: Container): Millis => readMillis(resources?.requests);

/** What a pod's requests depend on. */
export interface Requesting {
  readonly spec: Pick<KubePod["spec"], "containers" | "initContainers" | "resources" | "overhead">;
  readonly status?: KubePod["status"];
}

/** Without what differs among a gang's pods. The status counts only once a kubelet has reported amounts in it. */
export function requestingPartOf({ spec, status }: KubePod): Requesting {
  const { containers, initContainers, resources, overhead } = spec;
  const reports = (given?: Given): boolean => given?.resources !== undefined;
  const reported =
    reports(status) ||
    status?.containerStatuses?.some(reports) ||
    status?.initContainerStatuses?.some(reports);
  return { spec: { containers, initContainers, resources, overhead }, status: reported ? status : undefined };
}

/** What the kubelet charges a node for a pod. */
export function effectiveRequests({ spec, status }: Requesting): Amounts {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const infeasible = status?.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  // While a container or a pod is resized in place, the old or the new amount may be in force.
  const inForce = (wanted: Millis, given: Given | undefined): Millis => {
    if (!given?.resources) return wanted;
    const reported = raise(readMillis(given.resources.requests), readMillis(given.allocatedResources));
    return infeasible ? reported : raise(reported, wanted);
  };
  const total = overContainers(spec, (container) =>
    inForce(
      asked(container),
      statuses.find(({ name }) => name === container.name),
    ),
  );

  const ofPod = readMillis(spec.resources?.requests);
  for (const resource of ofPod.keys()) {
    if (resource === "cpu" || resource === "memory" || resource.startsWith("hugepages-"))
      total.set(resource, inForce(ofPod, status).get(resource) ?? 0n);
  }
  add(total, readMillis(spec.overhead));
  return toAmounts(total.set("pods", 1000n), "request");
}

/** The most that is in use at once: all containers and sidecars, or one init container and the sidecars before it. */
export function overContainers(spec: Requesting["spec"], inUseBy = asked): Millis {
  const running: Millis = new Map();
  const peak: Millis = new Map();
  for (const container of spec.initContainers ?? []) {
    if (container.restartPolicy === "Always") add(running, inUseBy(container));
    else raise(peak, add(asked(container), running));
  }
  for (const container of spec.containers) add(running, inUseBy(container));
  return raise(peak, running);
}

export function add(total: Millis, more: Millis): Millis {
  for (const [resource, amount] of more) total.set(resource, (total.get(resource) ?? 0n) + amount);
  return total;
}

export function raise(total: Millis, floor: Millis): Millis {
  for (const [resource, amount] of floor)
    if (amount > (total.get(resource) ?? 0n)) total.set(resource, amount);
  return total;
}
