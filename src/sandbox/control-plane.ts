import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { KubeClient } from "../kube/client/client.ts";
import { loadConnection } from "../kube/client/kubeconfig.ts";
import { type Binaries, findBinaries } from "./binaries.ts";
import {
  apiServerFlags,
  controllerManagerFlags,
  DEVICE_GATES,
  etcdFlags,
  kubeSchedulerConfig,
  servingFlags,
  TAINT_RULES_API,
} from "./component-flags.ts";
import { readAsAdmin, writeCredentials } from "./credentials.ts";
import { freePort } from "./free-port.ts";
import { Supervisor } from "./supervisor.ts";

/** The node lifecycle controller would taint stand-in nodes, which send no heartbeats. */
const DEFAULT_CONTROLLERS = ["*", "-node-lifecycle-controller"];

export interface ControlPlaneOptions {
  /** As for kube-controller-manager's `--controllers`. With none, it is not started. */
  controllers?: string[];
  apiServerFlags?: string[];
  /** Turns on the optional features of dynamic resource allocation, which can be alpha. */
  allDeviceFeatures?: boolean;
}

export interface ControlPlane {
  /** The path of a kubeconfig that holds an admin's token. */
  readonly kubeconfig: string;
  /** The admin's client. */
  readonly client: KubeClient;
  readonly binaries: Binaries;
  readonly etcdUrl: string;
  /** Holds the data, the credentials and a `<program>.log` for each component. */
  readonly dir: string;
  /** Resolves, with the end of its log, only if a component ends without being asked to. */
  readonly crashed: Promise<Error>;
  startKubeScheduler(options?: { schedulerName?: string }): Promise<KubeScheduler>;
  /** Abruptly, as in an outage. */
  stopApiServer(): Promise<void>;
  /** Brings it back on the same port, with the same data and certificate. */
  startApiServer(): Promise<void>;
  /** Ends every component and removes `dir`. */
  stop(): Promise<void>;
}

export interface KubeScheduler {
  /** Its Prometheus metrics, as text. */
  metrics(): Promise<string>;
  stop(): Promise<void>;
}

/** Starts a real control plane on loopback, with no nodes and no scheduler. Resolves once it takes pods. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const binaries = await findBinaries();
  const supervisor = await Supervisor.create("berth-sandbox-");
  try {
    return await startComponents(supervisor, binaries, options);
  } catch (error) {
    await supervisor.stop();
    throw error;
  }
}

async function startComponents(
  supervisor: Supervisor,
  binaries: Binaries,
  {
    controllers = DEFAULT_CONTROLLERS,
    apiServerFlags: ownFlags = [],
    allDeviceFeatures,
  }: ControlPlaneOptions,
): Promise<ControlPlane> {
  const gates = allDeviceFeatures ? [DEVICE_GATES] : [];
  const extraFlags = [...(allDeviceFeatures ? [DEVICE_GATES, TAINT_RULES_API] : []), ...ownFlags];
  const { dir } = supervisor;
  const [etcdPort, peerPort, apiPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const credentials = await writeCredentials(dir, `https://127.0.0.1:${apiPort}`);

  const startApiServer = () =>
    supervisor.start(
      binaries["kube-apiserver"],
      [...apiServerFlags(credentials, apiPort, etcdPort), ...extraFlags],
      async () => {
        await readAsAdmin(credentials, apiPort, "/readyz");
        await readAsAdmin(credentials, apiPort, "/api/v1/namespaces/default");
      },
    );

  const startServing = async (program: string, flags: string[], healthPath: string) => {
    const port = await freePort();
    const read = (path: string) => readAsAdmin(credentials, port, path);
    const allFlags = [...flags, ...gates, ...servingFlags(credentials, port)];
    const daemon = await supervisor.start(program, allFlags, () => read(healthPath));
    return { metrics: () => read("/metrics"), stop: () => daemon.stop() };
  };

  await supervisor.start(binaries.etcd, etcdFlags(dir, etcdPort, peerPort), () =>
    fetch(`http://127.0.0.1:${etcdPort}/health`, { method: "HEAD" }),
  );
  let apiServer = await startApiServer();
  if (controllers.length > 0) {
    const flags = controllerManagerFlags(credentials, dir, controllers);
    await startServing(binaries["kube-controller-manager"], flags, "/healthz");
  }
  const client = new KubeClient(await loadConnection(credentials.kubeconfig));

  return {
    kubeconfig: credentials.kubeconfig,
    client,
    binaries,
    etcdUrl: `http://127.0.0.1:${etcdPort}`,
    dir,
    crashed: supervisor.crashed,
    async startKubeScheduler({ schedulerName = "default-scheduler" } = {}) {
      const config = join(dir, `${schedulerName}.json`);
      await writeFile(config, JSON.stringify(kubeSchedulerConfig(credentials, schedulerName)));
      return startServing(binaries["kube-scheduler"], [`--config=${config}`], "/readyz");
    },
    stopApiServer: () => apiServer.stop(),
    async startApiServer() {
      apiServer = await startApiServer();
    },
    async stop() {
      await supervisor.stop();
      await client.close();
    },
  };
}
