import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pino } from "pino";
import { watch } from "../../../src/kube/client/watch.ts";
import type { KubePod } from "../../../src/kube/objects/wire.ts";
import type { ControlPlane } from "../../../src/sandbox/control-plane.ts";
import { Supervisor } from "../../../src/sandbox/supervisor.ts";
import { waitFor } from "../../support/wait-for.ts";
import { SCHEDULER_NAME } from "./world.ts";

export interface Answer {
  readonly nodes: readonly string[];
  /** The pod's condition, which gives the reasons for refusing the other nodes. */
  readonly message: string;
}

/**
 * The nodes that kube-scheduler finds for each pod, by name. It passes them to an extender, which notes them
 * and refuses them all. So no pod is changed in order to ask about it, and none is bound.
 *
 * The scheduler starts anew each time, since only then is it known to have seen every object.
 */
export async function askKubeScheduler(plane: ControlPlane, pods: number): Promise<Map<string, Answer>> {
  const found = new Map<string, string[]>();
  const extender = createServer(async (request, response) => {
    const { Pod, NodeNames } = (await json(request)) as { Pod: KubePod; NodeNames: string[] };
    found.set(Pod.metadata.name, NodeNames);
    response.end(JSON.stringify({ NodeNames: [] }));
  });
  await once(extender.listen(0, "127.0.0.1"), "listening");

  const answers = new Map<string, Answer>();
  const put = ({ metadata: { name }, status }: KubePod): void => {
    const condition = status?.conditions?.find(({ type }) => type === "PodScheduled");
    if (condition) answers.set(name, { nodes: found.get(name) ?? [], message: condition.message ?? "" });
  };
  const path = `/api/v1/pods?fieldSelector=spec.schedulerName=${SCHEDULER_NAME}`;
  const watching = watch(plane.client, path, { put, remove() {} }, { log: pino({ level: "silent" }) });

  const supervisor = await Supervisor.create("berth-differential-");
  try {
    const config = join(supervisor.dir, "config.json");
    await writeFile(config, JSON.stringify(configuration(plane, extender.address() as AddressInfo)));
    await supervisor.start(plane.binaries["kube-scheduler"], [`--config=${config}`, "--secure-port=0"], () =>
      waitFor(`answers for ${pods} pods`, () => answers.size, {
        until: (size) => size === pods,
        timeoutMs: 1000,
      }),
    );
    return answers;
  } finally {
    watching.stop();
    await supervisor.stop();
    extender.close();
  }
}

function configuration({ kubeconfig }: ControlPlane, { port }: AddressInfo): object {
  return {
    apiVersion: "kubescheduler.config.k8s.io/v1",
    kind: "KubeSchedulerConfiguration",
    clientConnection: { kubeconfig, qps: 10_000, burst: 10_000 },
    leaderElection: { leaderElect: false },
    // Every default filter runs. Only preemption is off.
    profiles: [{ schedulerName: SCHEDULER_NAME, plugins: { postFilter: { disabled: [{ name: "*" }] } } }],
    extenders: [{ urlPrefix: `http://127.0.0.1:${port}`, filterVerb: "filter", nodeCacheCapable: true }],
  };
}
