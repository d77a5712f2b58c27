import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Supervisor } from "../../src/sandbox/supervisor.ts";
import { fileOf, type GoModule, MODULES, programOf } from "./modules.ts";

/** How to run one real operator outside a cluster. */
export interface Operator {
  readonly module: GoModule;
  /** Other modules whose CRDs it needs. */
  readonly needs?: readonly GoModule[];
  launch(place: Place): Launch;
}

interface Place {
  readonly kubeconfig: string;
  readonly healthPort: number;
  readonly webhookPort: number;
  readonly certDir: string;
}

interface Launch {
  readonly flags: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** The contents of its `--config` file. */
  readonly config?: object;
  /** It answers here once it is ready, if not at `/readyz` of its health port. */
  readonly health?: string;
}

export const jobSetOperator = configured(MODULES.jobSet, "config.jobset.x-k8s.io/v1alpha1");
export const leaderWorkerSetOperator = configured(MODULES.leaderWorkerSet, "config.lws.x-k8s.io/v1alpha1");

export const mpiOperator: Operator = {
  module: MODULES.mpi,
  launch: ({ kubeconfig }) => ({
    flags: [
      `--kubeConfig=${kubeconfig}`,
      "--lock-namespace=default",
      "--kube-api-qps=500",
      "--kube-api-burst=500",
    ],
    health: "http://127.0.0.1:8080/healthz",
  }),
};

/** @param dashboards the URL of a proxy that answers for every cluster's dashboard */
export function kubeRay(dashboards = ""): Operator {
  return {
    module: MODULES.kubeRay,
    launch: ({ healthPort }) => ({
      flags: [
        "--metrics-addr=0",
        `--health-probe-bind-address=127.0.0.1:${healthPort}`,
        "--enable-leader-election=false",
        "--reconcile-concurrency=4",
      ],
      env: { HTTP_PROXY: dashboards },
    }),
  };
}

/** For one kind, so that two can run side by side. Its webhooks only validate, and are left out. */
export function trainingOperator(kind: "pytorchjob" | "tfjob", gangScheduler = ""): Operator {
  return {
    module: MODULES.training,
    needs: [MODULES.volcano],
    launch: ({ healthPort, webhookPort }) => ({
      flags: [
        `--enable-scheme=${kind}`,
        `--gang-scheduler-name=${gangScheduler}`,
        "--metrics-bind-address=0",
        `--health-probe-bind-address=127.0.0.1:${healthPort}`,
        `--webhook-server-port=${webhookPort}`,
        "--kube-api-qps=500",
      ],
      env: { MY_POD_NAMESPACE: "default" },
    }),
  };
}

/** The Training Operator waits until it has written a certificate of its own here. */
export const TRAINING_SECRET = { metadata: { name: "training-operator-webhook-cert" } };

function configured(module: GoModule, apiVersion: string): Operator {
  return {
    module,
    launch: ({ healthPort, webhookPort, certDir }) => ({
      flags: [],
      config: {
        apiVersion,
        kind: "Configuration",
        leaderElection: { leaderElect: false },
        internalCertManagement: { enable: false },
        metrics: { bindAddress: "0" },
        health: { healthProbeBindAddress: `127.0.0.1:${healthPort}` },
        webhook: { host: "127.0.0.1", port: webhookPort, certDir },
      },
    }),
  };
}

/** Its CRDs must be installed. The caller must `stop` what this returns. */
export async function startOperator(plane: ControlPlane, { module, launch }: Operator): Promise<Supervisor> {
  const supervisor = await Supervisor.create("berth-operator-");
  const { dir } = supervisor;
  // Webhooks look here by default. The API server's certificate is for loopback, so it does for them too.
  const certDir = join(dir, "k8s-webhook-server/serving-certs");
  await mkdir(certDir, { recursive: true });
  for (const part of ["crt", "key"])
    await copyFile(join(plane.dir, `apiserver.${part}`), join(certDir, `tls.${part}`));

  const { kubeconfig } = plane;
  const place = { kubeconfig, certDir, healthPort: await freePort(), webhookPort: await freePort() };
  const { flags, env, config, health = `http://127.0.0.1:${place.healthPort}/readyz` } = launch(place);
  if (config) await writeFile(join(dir, "config.json"), JSON.stringify(config));
  await registerWebhooks(plane, module, place);
  const settings = Object.entries({ KUBECONFIG: kubeconfig, TMPDIR: dir, ...env }).map((pair) =>
    pair.join("="),
  );
  const command = [programOf(module), ...flags, ...(config ? ["--config=config.json"] : [])];
  await supervisor.start("env", [...settings, ...command], async () => {
    const { ok, status } = await fetch(health, { method: "HEAD" });
    if (!ok) throw new Error(`${health} answered ${status}`);
  });
  return supervisor;
}

/** The operator's own webhooks, at a URL in place of their Service. */
async function registerWebhooks({ client }: ControlPlane, module: GoModule, { certDir, webhookPort }: Place) {
  if (!module.webhooks) return;
  const caBundle = await readFile(join(certDir, "tls.crt"), "base64");
  for (const document of parseAllDocuments(await readFile(fileOf(module, module.webhooks), "utf8"))) {
    const { kind, webhooks } = document.toJS();
    await client.post(`/apis/admissionregistration.k8s.io/v1/${kind.toLowerCase()}s`, {
      metadata: { generateName: "operator-" },
      webhooks: webhooks.map((hook) => ({
        ...hook,
        clientConfig: { caBundle, url: `https://127.0.0.1:${webhookPort}${hook.clientConfig.service.path}` },
      })),
    });
  }
}
