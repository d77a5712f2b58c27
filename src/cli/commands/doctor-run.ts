import type { V1ConfigMap } from "@kubernetes/client-node";
import { type Config, parseConfig } from "../../config/config.ts";
import { withExtendedNames } from "../../config/limits.ts";
import { requireContent, rereading } from "../../config/rereading.ts";
import { sharingWarnings, tokenWarnings } from "../../config/warnings.ts";
import { causeOf } from "../../core/base/errors.ts";
import { type Entry, runChecks } from "../../doctor/checks.ts";
import { failed, ok } from "../../doctor/finding.ts";
import type { Setup } from "../../doctor/target.ts";
import { Installation } from "../../installation/installation.ts";
import { ApiError, KubeClient } from "../../kube/client/client.ts";
import { loadConnection } from "../../kube/client/kubeconfig.ts";
import { readYaml } from "../../yaml/read.ts";
import { formatJson, formatTable } from "../format/terminal.ts";
import type { ClientOptions } from "../input/client-options.ts";
import { DEFAULT_RELEASE } from "../input/client-options.ts";
import { getFromBerth, locateBerth } from "./api-client.ts";

export interface DoctorOptions extends ClientOptions {
  readonly config?: string;
}

export async function runDoctor(options: DoctorOptions): Promise<void> {
  const checks = await checkAll(options);
  console.log(options.json ? formatJson({ checks }) : formatTable(checks.flatMap(rowsOf)));
  if (checks.some(({ result }) => result === "failed")) process.exitCode = 1;
}

export async function checkAll(options: DoctorOptions): Promise<Entry[]> {
  const client = await reachCluster(options.kubeconfig).catch(causeOf);
  if (typeof client === "string") {
    const mend = 'Choose a kubeconfig and a context with which "kubectl version" works.';
    return [{ check: "cluster", ...failed(client, mend) }];
  }
  // If Berth is not found, the scheduler's check says so, and the others still show whether it could run.
  const found = await locate(options).catch(() => undefined);
  const installation = found instanceof Installation ? found : undefined;
  const server = found instanceof Installation ? `helm/${found.name}` : (options.server ?? found?.origin);
  try {
    const { config, entry } = await readConfig(installation, options.config);
    const setup = setupOf(config);
    const rest = await runChecks({
      client,
      installation,
      server,
      setup,
      ask: (path, schema) => getFromBerth(installation ? { ...options, server } : options, path, schema),
    });
    return [entry, ...rest];
  } finally {
    await Promise.all([client.close(), installation?.close()]);
  }
}

/** Unlike other commands, the release first: a sandbox or a forwarded port would pass for it, and hide its faults. */
function locate(options: DoctorOptions): Promise<URL | Installation> {
  if (options.server || options.config) return locateBerth(options);
  return locateBerth({ ...options, server: `helm/${DEFAULT_RELEASE}` }).catch(() => locateBerth(options));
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
  try {
    const { config, message } = await (installation ? installedConfig(installation) : givenConfig(file));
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

interface ValidConfig {
  readonly config: Config;
  readonly message: string;
}

async function givenConfig(file: string | undefined): Promise<ValidConfig> {
  const message = file ? `${file} is valid` : "the defaults are assumed; pass --config for Berth's own";
  return { config: await rereading(file)(), message };
}

async function installedConfig({ client, namespace, name }: Installation): Promise<ValidConfig> {
  const { data } = await client.get<V1ConfigMap>(`/api/v1/namespaces/${namespace}/configmaps/${name}`);
  const text = data?.["config.yaml"] ?? "";
  requireContent(`ConfigMap ${namespace}/${name}`, text);
  const valid = `ConfigMap ${namespace}/${name} is valid`;
  const document = (readYaml(text) ?? {}) as { fluence?: { resources?: string } };
  const resources = document.fluence?.resources;
  if (!resources) return { config: parseConfig(text), message: valid };

  // These may name the pools of that file, which only the pod has.
  const rest = { ...document, tenants: undefined, rankPoolsBy: undefined };
  const message = `${valid}; tenants, rankPoolsBy and ${resources} were not checked`;
  return { config: parseConfig(JSON.stringify(rest)), message };
}

export function setupOf(config: Config): Setup {
  const { schedulerNames, nodeSelector, autoscaling, pools, webhook } = config;
  const secret = webhook && {
    namespace: webhook.secret.namespace ?? webhook.service?.namespace ?? "kube-system",
    name: webhook.secret.name ?? `${webhook.name}-webhook-tls`,
  };
  return {
    schedulerNames,
    workloadKinds: config.workloadKinds,
    nodeSelector,
    provisioningRequests: autoscaling?.provisioningRequests !== undefined,
    warnings: (nodes, extended) => [
      ...sharingWarnings(withExtendedNames(config, extended), nodes),
      ...tokenWarnings(config),
    ],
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
