import { once } from "node:events";
import { pino } from "pino";
import { z } from "zod";
import { Agent, type AgentOptions } from "../../agent/agent.ts";
import { KubeSite } from "../../agent/kube/kube-site.ts";
import { type AskScheduler, StateCollector } from "../../agent/kube/state-collector.ts";
import { Workloads } from "../../agent/kube/workloads.ts";
import { Namespace } from "../../http/schemas.ts";
import { Name } from "../../hub/requests.ts";
import { OwnKeys } from "../../hub/selection/report.ts";
import { KubeClient } from "../../kube/client/client.ts";
import { loadConnection } from "../../kube/client/kubeconfig.ts";
import { stopSignal } from "../../service/stop-signal.ts";
import { systemClock } from "../../service/system-clock.ts";
import type { ClientOptions } from "../input/client-options.ts";
import { connectToHub, type HubOptions } from "../input/hub-options.ts";
import { conforming, readUserFile, readYamlFile } from "../input/user-files.ts";
import { getFromBerth } from "./api-client.ts";

export interface AgentCommandOptions extends HubOptions, Pick<ClientOptions, "server" | "kubeconfig"> {
  readonly name: string;
  readonly secretFile: string;
  readonly namespaces: readonly string[];
  readonly kinds: readonly string[];
  readonly state?: string;
  readonly reportEvery: number;
}

const Flags = z.object({
  name: Name,
  namespaces: z.array(Namespace),
  kinds: z.array(z.string().regex(/^([a-z0-9.-]+\/)?v\w+\/\w+$/, "must be written as batch/v1/Job is")),
});

export async function runAgent(options: AgentCommandOptions): Promise<void> {
  const { name, ...allowed } = conforming(Flags, options);
  const { state, secretFile, server, kubeconfig } = options;
  const secret = (): Promise<string> => readUserFile(secretFile, (text) => text);
  const ownKeys: AgentOptions["ownKeys"] = async () =>
    state === undefined ? {} : readYamlFile(state, OwnKeys);
  const hub = await connectToHub(options, secret);
  // A mistake in either file should stop it now. Later, one is only logged.
  await Promise.all([secret(), ownKeys()]);

  const signal = stopSignal();
  const kube = new KubeClient(await loadConnection(kubeconfig));
  const log = pino();
  const askScheduler: AskScheduler = (path, schema) =>
    getFromBerth({ server, kubeconfig, token: process.env.BERTH_TOKEN }, path, schema);
  const [workloads, collector] = [new Workloads(kube, name), new StateCollector(kube, askScheduler)];
  const site = new KubeSite({ allowed, workloads, collector, askScheduler, log });
  const agent = new Agent(
    { name, hub, site, ownKeys, reportEveryMs: options.reportEvery, clock: systemClock, log },
    signal,
  );
  // It keeps nothing, so it can stop at any point.
  await Promise.race([agent.run(), once(signal, "abort")]).finally(() => kube.close());
}
