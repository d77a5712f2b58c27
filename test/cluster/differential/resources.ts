import type { PodDraft, Rule, Rules, World } from "./world.ts";

type Container = PodDraft["spec"]["containers"][number];

/** A runtime class, which the test makes once. Admission copies its overhead into pods. */
export const RUNTIME_CLASS = {
  metadata: { name: "heavy" },
  handler: "heavy",
  overhead: { podFixed: { cpu: "750m" } },
};

const NO_CPU = /Insufficient cpu/;
const NO_PORT = /free ports/;

/** In steps, so that a pod often fits exactly. */
const cpu = (world: World, most: number): string => `${250 * world.int(0, 4 * most)}m`;
const memory = (world: World, most: number): string => `${world.int(1, most)}Gi`;

function container(world: World, requests: Record<string, string>, rest?: Partial<Container>): Container {
  const { cpu, memory, ...limits } = requests;
  return { name: world.name("container"), image: "none", resources: { requests, limits }, ...rest };
}

function addInitContainers({ spec }: PodDraft, world: World, sidecars: number): void {
  const drawn = world.times(2, 3, () =>
    container(world, { cpu: cpu(world, 2) }, { restartPolicy: world.maybe(sidecars, "Always") }),
  );
  spec.initContainers = [...(spec.initContainers ?? []), ...drawn];
}

function requestForPod({ spec }: PodDraft, world: World): void {
  spec.resources = { requests: { cpu: `${world.int(1, 4)}` } };
}

function addHostPort({ spec }: PodDraft, world: World, where: "main" | "sidecar" | "init"): void {
  const port = {
    containerPort: 80,
    hostPort: world.pick([8080, 8081]),
    protocol: world.pick([undefined, undefined, "UDP"]),
    hostIP: world.pick([undefined, "0.0.0.0", "127.0.0.1", "127.0.0.2"]),
  };
  const restartPolicy = where === "sidecar" ? "Always" : undefined;
  if (where === "main") spec.containers[0]!.ports = [port];
  else
    spec.initContainers = [
      ...(spec.initContainers ?? []),
      container(world, {}, { ports: [port], restartPolicy }),
    ];
}

/** These alone use memory, so a pod that is short of it has met a resize. */
function addResizingResident(world: World): void {
  const names = world.times(1, 3, () => world.name("container"));
  const resources = () => ({ requests: { memory: memory(world, 2) } });
  const statusOf = (name: string) => ({
    name,
    image: "none",
    resources: world.maybe(0.8, resources()),
    allocatedResources: world.maybe(0.8, resources().requests),
  });
  const reason = world.pick([undefined, "Deferred", "Infeasible"]);
  const [initNames, mainNames] = [names.slice(2), names.slice(0, 2)];
  const { spec } = world.resident({
    status: {
      conditions: reason && [{ type: "PodResizePending", status: "True", reason }],
      containerStatuses: mainNames.map(statusOf),
      initContainerStatuses: initNames.map(statusOf),
    },
  });
  const restartPolicy = world.maybe(0.6, "Always");
  spec.containers = mainNames.map((name) => ({ name, image: "none", resources: resources() }));
  spec.initContainers = initNames.map((name) => ({
    name,
    image: "none",
    resources: resources(),
    restartPolicy,
  }));
}

export function addResourceUsers(world: World): void {
  for (let i = 0; i < 16; i++) {
    const phase = world.maybe(0.2, world.pick(["Succeeded", "Failed"]));
    const pod = world.resident({ status: phase && { phase }, terminating: !phase && world.chance(0.2) });
    if (i % 5 === 0) requestForPod(pod, world);
    else if (i % 5 === 1) addInitContainers(pod, world, 0.5);
    else
      pod.spec.containers.push(
        container(world, { cpu: cpu(world, 1), "example.com/gpu": `${world.int(0, 1)}` }),
      );
    if (world.chance(0.2)) pod.spec.runtimeClassName = RUNTIME_CLASS.metadata.name;
    addHostPort(pod, world, world.pick(["main", "main", "sidecar", "init"]));
  }
  for (let i = 0; i < 12; i++) addResizingResident(world);
}

function request(refusal: RegExp, draw: (world: World) => Record<string, string>): Rule {
  return {
    refusal,
    apply(pod, world) {
      // A pod's own request may not be less than its containers' together.
      pod.spec.resources = undefined;
      pod.spec.containers.push(container(world, draw(world)));
    },
  };
}

function initContainers(sidecars: number): Rule {
  return {
    refusal: NO_CPU,
    apply(pod, world) {
      pod.spec.resources = undefined;
      pod.spec.containers.push(container(world, { cpu: cpu(world, 1) }));
      addInitContainers(pod, world, sidecars);
    },
  };
}

export const RESOURCE_RULES: Rules = {
  "pod count": { refusal: /Too many pods/, apply() {} },
  cpu: request(NO_CPU, (world) => ({ cpu: cpu(world, 4) })),
  "memory, beside pods being resized": request(/Insufficient memory/, (world) => ({
    memory: memory(world, 8),
  })),
  "ephemeral storage": request(/Insufficient ephemeral-storage/, (world) => ({
    "ephemeral-storage": world.pick(["10Gi", "10241Mi", "2e10", "19Gi"]),
  })),
  "huge pages": request(/Insufficient hugepages/, (world) => ({
    cpu: "1m",
    "hugepages-2Mi": `${2 * world.int(3, 5)}Mi`,
  })),
  "extended resources": request(/Insufficient example/, (world) => ({
    "example.com/gpu": `${world.int(0, 3)}`,
  })),
  "init containers": initContainers(0),
  sidecars: initContainers(0.6),
  overhead: {
    refusal: NO_CPU,
    apply({ spec }) {
      spec.runtimeClassName = RUNTIME_CLASS.metadata.name;
    },
  },
  "pod-level requests": {
    refusal: NO_CPU,
    apply(pod, world) {
      pod.spec.containers = [container(world, { cpu: cpu(world, 1) })];
      pod.spec.initContainers = undefined;
      requestForPod(pod, world);
    },
  },
  "host ports": { refusal: NO_PORT, apply: (pod, world) => addHostPort(pod, world, "main") },
  "host ports of init containers and sidecars": {
    refusal: NO_PORT,
    apply: (pod, world) => addHostPort(pod, world, world.pick(["sidecar", "sidecar", "init"])),
  },
};
