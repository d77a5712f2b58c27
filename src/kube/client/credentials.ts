import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { z } from "zod";
import { MINUTE } from "../../core/base/duration.ts";
import type { Credentials } from "./connection.ts";
import { ExecPlugin, runExecPlugin } from "./exec-plugin.ts";
import type { Section } from "./kubeconfig-file.ts";

/** The kubelet replaces a pod's token two minutes or more before it expires. */
export const REREAD_MS = MINUTE;

const optionalText = z.string().optional();

export const Cluster = z.object({
  server: z.url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" }),
  "tls-server-name": optionalText,
  "insecure-skip-tls-verify": z.boolean().optional(),
  "proxy-url": z
    .url({ protocol: /^(https?|socks5)$/, error: "must be an http://, https:// or socks5:// URL" })
    .or(z.literal(""))
    .optional(),
  "certificate-authority": optionalText,
  "certificate-authority-data": optionalText,
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown().optional() })).default([]),
});

export const User = z.object({
  token: optionalText,
  tokenFile: optionalText,
  "client-certificate": optionalText,
  "client-certificate-data": optionalText,
  "client-key": optionalText,
  "client-key-data": optionalText,
  username: optionalText,
  password: optionalText,
  as: optionalText,
  "as-uid": optionalText,
  "as-groups": z.array(z.string()).optional(),
  exec: ExecPlugin.optional(),
  "auth-provider": z.looseObject({ name: z.string() }).optional(),
});

type ClusterSection = Section<z.infer<typeof Cluster>>;
type UserSection = Section<z.infer<typeof User>>;

/** What a kubeconfig and the files that it names hold now. No plugin is run. */
export async function storedCredentials(cluster: ClusterSection, user: UserSection): Promise<Credentials> {
  const { token, tokenFile } = user.value;
  return {
    ca: await certificate(cluster, "certificate-authority"),
    ...(await clientCertificate(user)),
    token: (tokenFile ? await readNamedFile(user, "tokenFile", tokenFile) : token)?.trim() || undefined,
    headers: identityHeaders(user.value),
    refreshAt: Date.now() + REREAD_MS,
  };
}

/** The stored credentials and, if they hold no token, what the user's plugin gives. */
export async function currentCredentials(
  cluster: ClusterSection,
  user: UserSection,
  signal?: AbortSignal,
): Promise<Credentials> {
  const stored = await storedCredentials(cluster, user);
  const { exec, "auth-provider": authProvider } = user.value;
  if (stored.token) return stored;
  if (exec) {
    const command = exec.command.includes("/") ? user.resolve(exec.command) : exec.command;
    const issued = await runExecPlugin({ ...exec, command }, clusterInfo(cluster, stored), signal).catch(
      (error: Error) => Promise.reject(user.error("exec", error.message)),
    );
    return { ...stored, ...issued };
  }
  return authProvider ? { ...stored, token: await authProviderToken(user) } : stored;
}

/** For `oidc` and its like. The library takes half a second to load, so only these users wait for it. */
async function authProviderToken(user: UserSection): Promise<string> {
  const { KubeConfig } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  // The library writes renewed tokens into this object, where the next call finds them.
  const authProvider = user.value["auth-provider"];
  config.loadFromClusterAndUser(
    { name: "", server: "", skipTLSVerify: false },
    { name: "user", authProvider },
  );
  const headers: Record<string, string> = {};
  await config.applyToHTTPSOptions({ headers }).catch((cause: unknown) => {
    throw Object.assign(user.error("auth-provider", "could not renew its token"), { cause });
  });
  if (!headers.Authorization) throw user.error("auth-provider", "gave no token");
  return headers.Authorization.replace(/^Bearer /, "").trim();
}

function clusterInfo({ value }: ClusterSection, { ca }: Credentials): object {
  const { extensions, "certificate-authority": _file, ...settings } = value;
  return {
    ...settings,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    config: extensions.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function identityHeaders(user: z.infer<typeof User>): Credentials["headers"] {
  const basic = Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
  return {
    ...(user.username && { authorization: `Basic ${basic}` }),
    ...(user.as && { "impersonate-user": user.as }),
    ...(user["as-uid"] && { "impersonate-uid": user["as-uid"] }),
    ...(user["as-groups"] && { "impersonate-group": user["as-groups"] }),
  };
}

async function clientCertificate(user: UserSection): Promise<Pick<Credentials, "cert" | "key">> {
  const cert = await certificate(user, "client-certificate");
  if (!cert) return {};
  const key = await pem(user, "client-key");
  if (!key) throw user.error("client-key", "is needed with a client certificate");
  try {
    createSecureContext({ cert, key: key.text });
  } catch {
    throw user.error(key.from, "is not the client certificate's private key, in PEM");
  }
  return { cert, key: key.text };
}

/** A kubeconfig gives PEM as a file under `key`, or in base64 under `key-data`. */
type WithPem<Key extends string> = Section<Partial<Record<NoInfer<Key | `${Key}-data`>, string>>>;

async function certificate<Key extends string>(section: WithPem<Key>, key: Key): Promise<string | undefined> {
  const found = await pem(section, key);
  if (!found) return undefined;
  try {
    new X509Certificate(found.text);
  } catch {
    throw section.error(found.from, "holds no PEM certificate");
  }
  return found.text;
}

async function pem<Key extends string>(section: WithPem<Key>, key: Key) {
  const data = section.value[`${key}-data`];
  if (data) return { from: `${key}-data`, text: Buffer.from(data, "base64").toString() };
  const path = section.value[key];
  return path ? { from: key, text: await readNamedFile(section, key, path) } : undefined;
}

function readNamedFile(section: Section<unknown>, key: string, path: string): Promise<string> {
  return readFile(section.resolve(path), "utf8").catch((error: NodeJS.ErrnoException) => {
    // What does not end like a file name may be the secret itself, pasted under the wrong key.
    const name = /\.\w{1,5}$/.test(path) ? section.resolve(path) : "the file that it names";
    throw section.error(key, `cannot read ${name} (${error.code})`);
  });
}
