import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { GPU, pod } from "../../../test/support/manifests.ts";
import { translated } from "../objects.fixture.ts";

const GI = 2 ** 30;

const asking = (cpu: string, more = {}): V1Container => ({
  name: "main",
  resources: { requests: { cpu, ...more } },
});
const sidecar = (cpu: string): V1Container => ({ ...asking(cpu), name: "sidecar", restartPolicy: "Always" });

function charged(spec: Partial<V1PodSpec>, status?: object) {
  return translated({ ...pod("pod", { spec }), status }).role.requests;
}

describe("a pod is charged as the kubelet charges it", () => {
  test.for<[string, Partial<V1PodSpec>, object]>([
    ["one that asks for nothing still takes a slot", {}, {}],
    ["containers add up", { containers: [asking("1"), asking("500m")] }, { cpu: 1500 }],
    [
      "an init container that asks for more than the containers sets the charge, resource by resource",
      { initContainers: [asking("8", { memory: "1Gi" })], containers: [asking("2", { memory: "4Gi" })] },
      { cpu: 8000, memory: 4 * GI },
    ],
    [
      "init containers run in turn, so they do not add up",
      { initContainers: [asking("3"), asking("2")], containers: [asking("1")] },
      { cpu: 3000 },
    ],
    [
      "a 250m native sidecar beside a 4-CPU container makes 4,250m",
      { initContainers: [sidecar("250m")], containers: [asking("4")] },
      { cpu: 4250 },
    ],
    [
      "an init container runs beside the sidecars before it, and not those after",
      { initContainers: [sidecar("1"), asking("8"), sidecar("2")], containers: [asking("1")] },
      { cpu: 9000 },
    ],
    [
      "a RuntimeClass's overhead comes on top of the largest",
      { initContainers: [asking("2")], containers: [asking("1")], overhead: { cpu: "250m", memory: "1Gi" } },
      { cpu: 2250, memory: GI },
    ],
    [
      "pod-level requests replace the containers' for what they name",
      {
        resources: { requests: { cpu: "6", "hugepages-2Mi": "1Gi" } },
        containers: [asking("1", { memory: "1Gi", [GPU]: "2" })],
      },
      { cpu: 6000, "hugepages-2Mi": GI, memory: GI, [GPU]: 2 },
    ],
    [
      "overhead comes on top of pod-level requests",
      { resources: { requests: { cpu: "6" } }, overhead: { cpu: "100m" } },
      { cpu: 6100 },
    ],
    [
      "fractions of a byte are added before they are rounded",
      { containers: [asking("1", { memory: "500m" }), asking("1", { memory: "500m" })] },
      { cpu: 2000, memory: 1 },
    ],
  ])("%s", ([, spec, amounts]) => expect(charged(spec)).toEqual({ pods: 1, ...amounts }));
});

describe("while a pod is resized in place", () => {
  interface Resize {
    asked: string;
    allocated: string;
    actual: string;
    pending?: string;
  }

  test.for<[string, Resize, number]>([
    [
      "growth that is deferred is charged already",
      { asked: "4", allocated: "2", actual: "2", pending: "Deferred" },
      4,
    ],
    [
      "growth that is infeasible is not",
      { asked: "400", allocated: "2", actual: "2", pending: "Infeasible" },
      2,
    ],
    ["shrinking frees nothing before the kubelet accepts it", { asked: "1", allocated: "3", actual: "2" }, 3],
    ["nor before the container has shrunk", { asked: "1", allocated: "1", actual: "3" }, 3],
    ["but does once it has", { asked: "1", allocated: "1", actual: "1" }, 1],
  ])("%s", ([, { asked, allocated, actual, pending }, cpus]) => {
    const status = {
      conditions: pending ? [{ type: "PodResizePending", status: "True", reason: pending }] : [],
      containerStatuses: [
        { name: "main", allocatedResources: { cpu: allocated }, resources: { requests: { cpu: actual } } },
      ],
    };
    expect(charged({ containers: [asking(asked)] }, status).cpu).toBe(cpus * 1000);
    const {
      conditions,
      containerStatuses: [{ name, ...ofPod }],
    } = status;
    const spec = { resources: { requests: { cpu: asked } } };
    expect(charged(spec, { conditions, ...ofPod }).cpu).toBe(cpus * 1000);
  });

  test("the pod's own status counts only for what is requested at its level", () => {
    const spec = {
      resources: { requests: { memory: "1Gi" } },
      containers: [asking("1")],
      overhead: { memory: "1Gi" },
    };
    const status = { resources: { requests: { cpu: "8", memory: "2Gi" } } };
    expect(charged(spec, status)).toEqual({ cpu: 1000, memory: 3 * GI, pods: 1 });
  });

  test("a sidecar's old size counts too, beside a container that reports none", () => {
    const status = {
      initContainerStatuses: [{ name: "sidecar", resources: { requests: { cpu: "2" } } }],
    };
    expect(charged({ initContainers: [sidecar("1")], containers: [asking("4")] }, status).cpu).toBe(6000);
  });
});
