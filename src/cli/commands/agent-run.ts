import { once } from "node:events";
import { type Logger, pino } from "pino";
import { z } from "zod";
import { Agent, type AgentOptions } from "../../agent/agent.ts";
import { KubeSite } from "../../agent/kube/kube-site.ts";
import { type AskScheduler, StateCollector } from "../../agent/kube/state-collector.ts";
import type { OrderScheduler } from "../../agent/kube/withdraw.ts";
import { Workloads } from "../../agent/kube/workloads.ts";
import type { Site } from "../../agent/site.ts";
import { commandsAs } from "../../agent/slurm/account.ts";
import { SlurmSite } from "../../agent/slurm/slurm-site.ts";
import { isDevice } from "../../core/model/amounts.ts";
import { Namespace } from "../../http/schemas.ts";
import { Name } from "../../hub/requests.ts";
import { OwnKeys } from "../../hub/selection/report.ts";
import { KubeClient } from "../../kube/client/client.ts";
import { loadConnection } from "../../kube/client/kubeconfig.ts";
import { RESOURCE_NAME } from "../../kube/objects/quantity.ts";
import { stopSignal } from "../../service/stop-signal.ts";
import { systemClock } from "../../service/system-clock.ts";
import type { ClientOptions } from "../input/client-options.ts";
import { connectToHub, type HubOptions } from "../input/hub-options.ts";
import { conforming, readUserFile, readYamlFile } from "../input/user-files.ts";
import { callBerth, getFromBerth, Refusal } from "./api-client.ts";

export interface AgentCommandOptions extends HubOptions, Pick<ClientOptions, "server" | "kubeconfig"> {
  readonly name: string;
  readonly secretFile: string;
  readonly namespaces: readonly string[];
  readonly kinds: readonly string[];
  readonly state?: string;
  readonly reportEvery: number;
  readonly slurm?: true;
  readonly user?: string;
  readonly workDir?: string;
  readonly partitions?: readonly string[];
  readonly gpuResource: string;
  readonly dataDir: string;
}

const Flags = z.object({
  name: Name,
  namespaces: z.array(Namespace),
  kinds: z.array(z.string().regex(/^([a-z0-9.-]+\/)?v\w+\/\w+$/, "must be written as batch/v1/Job is")),
  gpuResource: z
    .string()
    .refine((name) => RESOURCE_NAME.test(name) && isDevice(name), "must be written as amd.com/gpu is"),
});

export async function runAgent(options: AgentCommandOptions): Promise<void> {
  conforming(Flags, options);
  const { name, state, secretFile } = options;
  const secret = (): Promise<string> => readUserFile(secretFile, (text) => text);
  const ownKeys: AgentOptions["ownKeys"] = async () =>
    state === undefined ? {} : readYamlFile(state, OwnKeys);
  const hub = await connectToHub(options, secret);
  // A mistake in either file should stop it now. Later, one is only logged.
  await Promise.all([secret(), ownKeys()]);

  const [signal, log] = [stopSignal(), pino()];
  const serve = async (site: Site): Promise<void> => {
    const agent = new Agent(
      { name, hub, site, ownKeys, reportEveryMs: options.reportEvery, clock: systemClock, log },
      signal,
    );
    // Each step can be repeated, so it can stop at any point.
    await Promise.race([agent.run(), once(signal, "abort")]);
  };
  if (options.slurm) return serve(await slurmSite(options, log, signal));
  const kube = new KubeClient(await loadConnection(options.kubeconfig));
  await serve(kubeSite(options, kube, log)).finally(() => kube.close());
}

function kubeSite(options: AgentCommandOptions, kube: KubeClient, log: Logger): Site {
  const { name, kinds, namespaces, server, kubeconfig } = options;
  const berth = () => ({ server, kubeconfig, token: process.env.BERTH_TOKEN });
  const askScheduler: AskScheduler = (path, schema) => getFromBerth(berth(), path, schema);
  const orderScheduler: OrderScheduler = (path) =>
    callBerth(berth(), { method: "POST", path }, z.undefined()).catch((error) => {
      if (error instanceof Refusal && [403, 404, 409].includes(error.status)) return error.message;
      throw error;
    });
  const [workloads, collector] = [new Workloads(kube, name), new StateCollector(kube, askScheduler)];
  return new KubeSite({
    allowed: { kinds, namespaces },
    workloads,
    collector,
    askScheduler,
    orderScheduler,
    log,
  });
}

async function slurmSite(options: AgentCommandOptions, log: Logger, signal: AbortSignal): Promise<Site> {
  const { name: cluster, user, namespaces, partitions, gpuResource, dataDir, reportEvery: pollMs } = options;
  if (user === undefined) throw new Error("on Slurm, say with --user which Unix user the hub's jobs run as");
  const commands = await commandsAs({ ...options, user }, log);
  return new SlurmSite(
    { cluster, namespaces, partitions, gpuResource, dataDir, pollMs, commands, clock: systemClock, log },
    signal,
  );
}
