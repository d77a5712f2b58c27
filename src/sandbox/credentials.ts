import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Client } from "undici";
import { stringify } from "yaml";

const PROBE_TIMEOUT_MS = 10_000;

/** The secrets of one control plane. All but the token are paths of files. */
export interface Credentials {
  adminToken: string;
  kubeconfig: string;
  tokenFile: string;
  serviceAccountKey: string;
  /** The API server makes this pair at its first start. The certificate is its own authority. */
  certificate: string;
  certificateKey: string;
}

export async function writeCredentials(dir: string, server: string): Promise<Credentials> {
  const credentials = {
    adminToken: randomUUID(),
    kubeconfig: join(dir, "kubeconfig"),
    tokenFile: join(dir, "tokens.csv"),
    serviceAccountKey: join(dir, "service-account.key"),
    certificate: join(dir, "apiserver.crt"),
    certificateKey: join(dir, "apiserver.key"),
  };
  const name = "berth-sandbox";
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority": credentials.certificate } }],
    users: [{ name: "admin", user: { token: credentials.adminToken } }],
    contexts: [{ name, context: { cluster: name, user: "admin" } }],
    "current-context": name,
  };
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

  const secret = { mode: 0o600 };
  await writeFile(credentials.kubeconfig, stringify(kubeconfig), secret);
  await writeFile(credentials.tokenFile, `${credentials.adminToken},admin,admin,system:masters\n`, secret);
  await writeFile(credentials.serviceAccountKey, privateKey.export({ type: "pkcs1", format: "pem" }), secret);
  return credentials;
}

/** Reads a page of any component, such as `/readyz` or `/metrics`, once and on a connection of its own. */
export async function readAsAdmin(credentials: Credentials, port: number, path: string): Promise<string> {
  const ca = await readFile(credentials.certificate);
  const client = new Client(`https://127.0.0.1:${port}`, { connect: { ca } });
  try {
    const { statusCode, body } = await client.request({
      method: "GET",
      path,
      headers: { authorization: `Bearer ${credentials.adminToken}` },
      signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
    });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`GET ${path} answered ${statusCode}: ${text}`);
    return text;
  } finally {
    await client.destroy();
  }
}
