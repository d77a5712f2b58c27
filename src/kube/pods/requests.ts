import type { V1Container } from "@kubernetes/client-node";
import type { Amounts } from "../../core/model/amounts.ts";
import { type Millis, readMillis, toAmounts } from "../objects/quantity.ts";
import type { KubePod, Wire } from "../objects/wire.ts";

type Container = Wire<V1Container>;

const asked = ({ resources }: Container): Millis => readMillis(resources?.requests);

/** What the kubelet charges a node for a pod. */
export function effectiveRequests({ spec, status }: KubePod): Amounts {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const infeasible = status?.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  // While a container is resized in place, the old or the new amount may be in force.
  const total = overContainers(spec, (container) => {
    const own = statuses.find(({ name }) => name === container.name);
    if (!own?.resources) return asked(container);
    const reported = raise(readMillis(own.resources.requests), readMillis(own.allocatedResources));
    return infeasible ? reported : raise(reported, asked(container));
  });

  for (const [resource, amount] of readMillis(spec.resources?.requests)) {
    if (resource === "cpu" || resource === "memory" || resource.startsWith("hugepages-"))
      total.set(resource, amount);
  }
  add(total, readMillis(spec.overhead));
  return toAmounts(total.set("pods", 1000n), "request");
}

/** The most that is in use at once: all containers and sidecars, or one init container and the sidecars before it. */
export function overContainers(spec: KubePod["spec"], inUseBy = asked): Millis {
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
