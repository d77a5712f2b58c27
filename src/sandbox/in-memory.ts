import type { V1Container } from "@kubernetes/client-node";
import type { Settings } from "../engine/ports/settings.ts";
import { templateReader } from "../kube/admission/template.ts";
import type { AnySource, Lookup } from "../kube/cache/catalog.ts";
import { NOTHING_KNOWN } from "../kube/cache/catalog.ts";
import { withDevices } from "../kube/devices/inventory.ts";
import { CLAIM_TEMPLATES } from "../kube/devices/pod-devices.ts";
import type { Owned } from "../kube/kinds/kind.ts";
import { BUILT_IN_KINDS } from "../kube/kinds/table.ts";
import { readMillis, toAmounts } from "../kube/objects/quantity.ts";
import type { KubePod } from "../kube/objects/wire.ts";
import { translatePod } from "../kube/pods/pod.ts";
import { type Injection, mutate, type NewPod } from "../kube/webhook/mutate.ts";
import { WorkloadFeed } from "../kube/workloads/feed.ts";
import { sourceOf } from "../kube/workloads/owners.ts";
import { nodeOf } from "../sim/job.ts";
import type { MemoryCluster } from "../sim/memory-cluster.ts";
import { World } from "../sim/world.ts";
import type { Example, ExampleJob } from "./examples.ts";
import { narrate } from "./narrator.ts";
import { readScript } from "./pod-script.ts";
import { devicesInMemory } from "./stand-in-driver.ts";
import { playLicenceServer } from "./stand-in-licences.ts";
import type { StandInNode } from "./stand-in-nodes.ts";
import { hasProbe, playProbe } from "./stand-in-vendor.ts";

/** For the webhook. No container runs, so any image and address will do. */
const INJECTION: Injection = {
  image: "berth",
  sidecarResources: { cpu: "10m", memory: "64Mi" },
  attributes: [],
  reports: { url: "", ca: "" },
};

/** Plays Jobs to their end on the in-memory cluster and a virtual clock, and tells what happens. */
export async function playInMemory(
  nodes: readonly StandInNode[],
  examples: readonly Example[],
  settings: Settings,
  say: (line: string) => void,
): Promise<void> {
  const devices = devicesInMemory(nodes);
  const specs = nodes.map(({ name, allocatable, labels }) =>
    withDevices(nodeOf(name, toAmounts(readMillis(allocatable), "capacity"), labels), devices),
  );
  const world = new World(specs, settings).start();
  narrate(world.scheduler, world.clock, say);
  await world.run(0);
  playLicenceServer(world.scheduler, world.clock);
  for (const { jobs, templates } of examples) {
    for (const job of jobs) submit(job, world, withTemplates(templates, devices));
    // One at a time, so that they join the line in this order.
    await world.run(0);
  }
  await world.run(Infinity);
  world.crash();
}

function withTemplates(templates: Example["templates"], known: Lookup): Lookup {
  const get = (source: AnySource, namespace: string, name: string): unknown =>
    source === CLAIM_TEMPLATES
      ? templates.find(({ metadata }) => metadata.name === name)?.spec.spec
      : known.get(source, namespace, name);
  return { ...known, get } as Lookup;
}

function submit(job: ExampleJob, { cluster, scheduler, clock }: World, known: Lookup): void {
  const stored = { ...job, metadata: { ...job.metadata, uid: job.metadata.name } };
  const kind = BUILT_IN_KINDS.withId("batch/v1 Job");
  const lookup: Lookup = {
    ...known,
    owner: () => kind && sourceOf(BUILT_IN_KINDS, kind).keep(stored as Owned),
  };
  const script = readScript(job.spec.template);
  if ("problem" in script) throw new Error(script.problem);
  const pods = podsOf(job).map(admitted);
  const report = reporterOf(job, pods.length, cluster);
  let succeeded = 0;
  report(succeeded);
  for (const pod of pods) {
    const read = translatePod(pod as KubePod, true, lookup);
    // This cluster makes a pod's claims together with the pod.
    cluster.create(read.role.claims ? { ...read, gate: undefined } : read, {
      runMs: script.runForMs,
      stopMs: script.stopTakesMs,
      observe({ uid }, what) {
        if (what === "bound" && hasProbe(pod)) playProbe(scheduler, clock, uid);
        if (what === "succeeded") report(++succeeded);
      },
    });
  }
}

/** Plays the Job controller's part in the Job's status. */
function reporterOf(
  { metadata, spec }: ExampleJob,
  pods: number,
  cluster: MemoryCluster,
): (succeeded: number) => void {
  const feed = new WorkloadFeed(
    BUILT_IN_KINDS,
    (event) => event.type === "workload" && cluster.setWorkload(event.workload),
    templateReader(() => true, NOTHING_KNOWN),
  );
  const name = metadata?.name ?? "";
  return (succeeded) => {
    const status = {
      succeeded,
      conditions: succeeded === pods ? [{ type: "Complete", status: "True" }] : [],
    };
    const job = {
      metadata: { ...metadata, name, uid: name, namespace: "default", resourceVersion: `${succeeded}` },
      spec,
      status,
    };
    feed.put("batch/v1 Job", job as Owned);
  };
}

function admitted(pod: NewPod): NewPod {
  const verdict = mutate(pod, INJECTION);
  if ("refusal" in verdict) throw new Error(verdict.refusal);
  return { ...pod, ...verdict };
}

/** As the Job controller makes them and the API server fills them in. */
function podsOf({ metadata, spec }: ExampleJob): NewPod[] {
  const { template, parallelism = 1 } = spec;
  const name = metadata.name;
  const owner = { apiVersion: "batch/v1", kind: "Job", name, uid: name, controller: true };
  const containers = template.spec.containers.map(requestingItsLimits);
  return Array.from({ length: parallelism }, (_, index) => {
    const own = { name: `${name}-${index}`, uid: `${name}-${index}`, namespace: "default" };
    return {
      metadata: { ...template.metadata, ...own, ownerReferences: [owner] },
      spec: { ...template.spec, containers },
    };
  });
}

function requestingItsLimits({ resources, ...container }: V1Container): V1Container {
  return { ...container, resources: { requests: { ...resources?.limits, ...resources?.requests } } };
}
