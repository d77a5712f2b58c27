import type { V1Container, V1Job } from "@kubernetes/client-node";
import type { Settings } from "../engine/settings.ts";
import type { Lookup } from "../kube/catalog.ts";
import { translatePod } from "../kube/translate/pod.ts";
import { readMillis, toAmounts } from "../kube/translate/quantity.ts";
import type { KubePod } from "../kube/translate/wire.ts";
import { nodeOf } from "../sim/job.ts";
import { World } from "../sim/world.ts";
import { narrate } from "./narrator.ts";
import { readScript } from "./pod-script.ts";
import type { StandInNode } from "./stand-in-nodes.ts";

const NOTHING: Lookup = { get: () => undefined, all: () => [], owner: () => undefined };

/** Plays Jobs to their end on the in-memory cluster and a virtual clock, and tells what happens. */
export async function rehearse(
  nodes: readonly StandInNode[],
  jobs: readonly V1Job[],
  settings: Settings,
  say: (line: string) => void,
): Promise<void> {
  const specs = nodes.map(({ name, allocatable, labels }) =>
    nodeOf(name, toAmounts(readMillis(allocatable), "capacity"), labels),
  );
  const world = new World(specs, settings).start();
  narrate(world.scheduler, world.clock, say);
  for (const job of jobs) {
    const lookup: Lookup = { ...NOTHING, owner: (source) => source.keep(job as never) };
    const script = readScript(job.spec!.template);
    if ("problem" in script) throw new Error(script.problem);
    for (const pod of podsOf(job)) {
      const translated = translatePod(pod, true, lookup);
      world.cluster.create(translated, { runMs: script.runForMs, stopMs: script.stopTakesMs });
    }
    // One at a time, so that they join the line in this order.
    await world.run(0);
  }
  await world.run(Infinity);
  world.crash();
}

/** As the Job controller makes them and the API server fills them in. */
function podsOf({ metadata, spec }: V1Job): KubePod[] {
  const { template, parallelism = 1 } = spec!;
  const name = metadata!.name!;
  const owner = { apiVersion: "batch/v1", kind: "Job", name, uid: name, controller: true };
  const containers = template.spec!.containers.map(requestingItsLimits);
  return Array.from({ length: parallelism }, (_, index) => {
    const own = { name: `${name}-${index}`, uid: `${name}-${index}`, namespace: "default" };
    return {
      metadata: { ...template.metadata, ...own, ownerReferences: [owner] },
      spec: { ...template.spec, containers },
    } as KubePod;
  });
}

function requestingItsLimits({ resources, ...container }: V1Container): V1Container {
  return { ...container, resources: { requests: { ...resources?.limits, ...resources?.requests } } };
}
