import type { V1ConfigMap } from "@kubernetes/client-node";
import { type Entry, examine } from "../doctor/examine.ts";
import { causeOf, failed, ok } from "../doctor/finding.ts";
import type { Setup } from "../doctor/patient.ts";
import { Installation } from "../installation/installation.ts";
import { ApiError, KubeClient } from "../kube/client.ts";
import { loadConnection } from "../kube/kubeconfig.ts";
import { getFromBerth, locateBerth } from "./api-client.ts";
import { type Config, loadConfig, parseConfig } from "./config.ts";
import type { DoctorOptions } from "./doctor.ts";
import { formatJson, formatTable } from "./terminal.ts";

export async function runDoctor(options: DoctorOptions): Promise<void> {
  const checks = await checkAll(options);
  console.log(options.json ? formatJson({ checks }) : formatTable(checks.flatMap(rowsOf)));
  if (checks.some(({ result }) => result === "failed")) process.exitCode = 1;
}

async function checkAll(options: DoctorOptions): Promise<Entry[]> {
  const client = await reachCluster(options.kubeconfig).catch(causeOf);
  if (typeof client === "string") {
    const mend = 'Choose a kubeconfig and a context with which "kubectl version" works.';
    return [{ check: "cluster", ...failed(client, mend) }];
  }
  // If Berth is not found, the scheduler's check says so, and the others still show whether it could run.
  const found = await locateBerth(options).catch(() => undefined);
  const installation = found instanceof Installation ? found : undefined;
  try {
    const { config, entry } = await readConfig(installation, options.config);
    const setup = setupOf(config);
    const rest = await examine({
      client,
      installation,
      setup,
      ask: (path, schema) => getFromBerth(options, path, schema),
    });
    return [entry, ...rest];
  } finally {
    await Promise.all([client.close(), installation?.close()]);
  }
}

async function reachCluster(kubeconfig: string | undefined): Promise<KubeClient> {
  const connection = await loadConnection(kubeconfig);
  const client = new KubeClient(connection);
  // Unlike the version, this is refused to credentials that have expired.
  await client.get("/api").catch(async (error) => {
    await client.close();
    throw new Error(`cannot use ${connection.server}: ${causeOf(error)}`);
  });
  return client;
}

/** With a bad one, the other checks go by the defaults. */
async function readConfig(
  installation: Installation | undefined,
  file: string | undefined,
): Promise<{ config: Config; entry: Entry }> {
  const check = "config";
  const source = installation ? `ConfigMap ${installation.namespace}/${installation.name}` : file;
  try {
    const config = installation ? parseConfig(await installedConfig(installation)) : await loadConfig(file);
    const message = source ? `${source} is valid` : "the defaults are assumed; pass --config for Berth's own";
    return { config, entry: { check, ...ok(message) } };
  } catch (error) {
    if (error instanceof ApiError && error.status === 403)
      throw new Error(`berth doctor is for the cluster's admins: ${error.message}`);
    const where = installation
      ? 'under "config" in the chart\'s values, and run "helm upgrade"'
      : "in the file";
    const mend = `Correct it ${where}. A running Berth keeps its last good config, but a new one cannot start.`;
    return { config: parseConfig(""), entry: { check, ...failed(causeOf(error), mend) } };
  }
}

async function installedConfig({ client, namespace, name }: Installation): Promise<string> {
  const { data } = await client.get<V1ConfigMap>(`/api/v1/namespaces/${namespace}/configmaps/${name}`);
  return data?.["config.yaml"] ?? "";
}

export function setupOf({ schedulerNames, nodeSelector, autoscaling, pools, webhook }: Config): Setup {
  const secret = webhook && {
    namespace: webhook.secret.namespace ?? webhook.service?.namespace ?? "kube-system",
    name: webhook.secret.name ?? `${webhook.name}-webhook-tls`,
  };
  return {
    schedulerNames,
    nodeSelector,
    provisioningRequests: autoscaling?.provisioningRequests !== undefined,
    providers: new Map(
      pools.flatMap(({ name, provider }) =>
        provider ? [[name, { ...provider, timeoutMs: provider.timeout }]] : [],
      ),
    ),
    webhook: webhook && { name: webhook.name, secret: webhook.certFile ? undefined : secret },
  };
}

function rowsOf(entry: Entry): string[][] {
  const { result, check, message } = entry;
  if (entry.result !== "failed") return [[result, check, message]];
  return [
    ["FAILED", check, message],
    ["", "", entry.mend],
  ];
}
