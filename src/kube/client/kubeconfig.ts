import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { z } from "zod";
import type { Connection } from "./connection.ts";
import { Cluster, currentCredentials, REREAD_MS, storedCredentials, User } from "./credentials.ts";
import { type EntryKind, findEntry, readKubeconfig, Section } from "./kubeconfig-file.ts";

export type { Connection };

const SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount";

const Context = z.object({
  cluster: z.string({ error: "must name a cluster" }),
  user: z.string().optional(),
});
const Namespaced = z.object({ namespace: z.string().optional() });

/**
 * From the path, else `$KUBECONFIG`, else `~/.kube/config`, else the pod's service account. A source that
 * is named but broken is an error: falling through to the next could mean scheduling the wrong cluster.
 */
export async function loadConnection(kubeconfigPath?: string): Promise<Connection> {
  const paths = findKubeconfigs(kubeconfigPath);
  if (paths.length > 0) return fromKubeconfig(paths);

  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
  if (KUBECONFIG) throw new Error(`kubeconfig ${KUBECONFIG}, named by $KUBECONFIG, does not exist`);
  if (host) return fromServiceAccount(host, port, SERVICE_ACCOUNT_DIR);
  throw new Error(`no cluster to connect to: pass --kubeconfig, set $KUBECONFIG, or create ${inHome()}`);
}

/** The namespace that kubectl would use. It needs no cluster or credentials, nor any kubeconfig at all. */
export async function contextNamespace(kubeconfigPath: string | undefined): Promise<string> {
  const files = await Promise.all(findKubeconfigs(kubeconfigPath).map(readKubeconfig));
  const current = files.map(({ value }) => value["current-context"]).find(Boolean);
  return (current && findEntry(files, "context", current, Namespaced)?.value.namespace) || "default";
}

/** Nothing for a user who has only a client certificate. */
export async function bearerToken(connection: Connection): Promise<string | undefined> {
  return (await connection.credentials?.())?.token;
}

export async function fromServiceAccount(host: string, port: string, directory: string): Promise<Connection> {
  const read = (name: string) =>
    readFile(join(directory, name), "utf8").catch((error: NodeJS.ErrnoException) => {
      throw new Error(`cannot read ${error.path} (${error.code}); is automountServiceAccountToken off?`);
    });
  const credentials = async () => ({
    token: (await read("token")).trim(),
    ca: await read("ca.crt"),
    refreshAt: Date.now() + REREAD_MS,
  });
  await credentials();
  return { server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`, credentials };
}

function findKubeconfigs(named: string | undefined): string[] {
  if (named) return [named];
  const { KUBECONFIG } = process.env;
  return (KUBECONFIG ? KUBECONFIG.split(delimiter) : [inHome()]).filter((path) => existsSync(path));
}

function inHome(): string {
  return join(homedir(), ".kube", "config");
}

async function fromKubeconfig(paths: readonly string[]): Promise<Connection> {
  const { cluster, user } = await currentContext(paths);
  // A missing file should fail the start, and not the first request.
  await storedCredentials(cluster, user);
  return {
    server: cluster.value.server,
    tlsServerName: cluster.value["tls-server-name"],
    insecureSkipTlsVerify: cluster.value["insecure-skip-tls-verify"],
    proxyUrl: cluster.value["proxy-url"],
    credentials: (signal) => currentCredentials(cluster, user, signal),
  };
}

async function currentContext(paths: readonly string[]) {
  const files = await Promise.all(paths.map(readKubeconfig));
  const follow = <T>(
    from: Section<unknown>,
    key: string,
    kind: EntryKind,
    name: string,
    schema: z.ZodType<T>,
  ) => {
    const entry = findEntry(files, kind, name, schema);
    if (!entry) throw from.error(key, `there is no ${kind} named "${name}"`);
    return entry;
  };

  const root = files.find(({ value }) => value["current-context"]);
  const name = root?.value["current-context"];
  if (!root || !name) throw new Error(`kubeconfig ${paths.join(delimiter)}: current-context: is not set`);
  const context = follow(root, "current-context", "context", name, Context);
  const { cluster, user } = context.value;
  return {
    cluster: follow(context, "cluster", "cluster", cluster, Cluster),
    user: user ? follow(context, "user", "user", user, User) : new Section(context.file, [], User, {}),
  };
}
