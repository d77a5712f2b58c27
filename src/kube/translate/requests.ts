import type { V1Container, V1ContainerStatus } from "@kubernetes/client-node";
import type { Amounts } from "../../core/amounts.ts";
import { type Millis, readMillis, toAmounts } from "./quantity.ts";
import type { KubePod, Wire } from "./wire.ts";

type Container = Wire<V1Container>;
type List = Record<string, string> | undefined;

/** What the kubelet charges a node for a pod. */
export function effectiveRequests({ spec, status }: KubePod): Amounts {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const asked = (container: Container): List => container.resources?.requests;
  const reported = (read: (status: Wire<V1ContainerStatus>) => List): Millis =>
    overContainers(spec, (container) => {
      const own = statuses.find(({ name }) => name === container.name);
      return (own && read(own)) ?? asked(container);
    });

  // While a pod is resized in place, the old or the new amount may be in force.
  const infeasible = status?.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  const total: Millis = infeasible && statuses.length > 0 ? new Map() : overContainers(spec, asked);
  if (statuses.length > 0) {
    raise(
      total,
      reported((own) => own.allocatedResources ?? own.resources?.requests),
    );
    raise(
      total,
      reported((own) => own.resources?.requests ?? own.allocatedResources),
    );
  }

  for (const [resource, amount] of readMillis(spec.resources?.requests)) {
    if (resource === "cpu" || resource === "memory" || resource.startsWith("hugepages-"))
      total.set(resource, amount);
  }
  add(total, readMillis(spec.overhead));
  return toAmounts(total.set("pods", 1000n), "request");
}

/** The most that is in use at once: all containers and sidecars, or one init container and the sidecars before it. */
function overContainers(spec: KubePod["spec"], requestsOf: (container: Container) => List): Millis {
  const running: Millis = new Map();
  const peak: Millis = new Map();
  for (const container of spec.initContainers ?? []) {
    const own = readMillis(requestsOf(container));
    if (container.restartPolicy === "Always") add(running, own);
    else raise(peak, add(own, running));
  }
  for (const container of spec.containers) add(running, readMillis(requestsOf(container)));
  return raise(peak, running);
}

function add(total: Millis, more: Millis): Millis {
  for (const [resource, amount] of more) total.set(resource, (total.get(resource) ?? 0n) + amount);
  return total;
}

function raise(total: Millis, floor: Millis): Millis {
  for (const [resource, amount] of floor)
    if (amount > (total.get(resource) ?? 0n)) total.set(resource, amount);
  return total;
}
