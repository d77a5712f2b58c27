import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { AuthenticationV1TokenRequest, V1Deployment } from "@kubernetes/client-node";
import { parse, stringify } from "yaml";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { deploy, RESTRICTED_NAMESPACE } from "../../test/support/helm.ts";

export const NAMESPACE = RESTRICTED_NAMESPACE.metadata.name;

/** Installs the chart, whose pods no controller here makes, and returns a kubeconfig for the scheduler's account. */
export async function chartAccount(plane: ControlPlane): Promise<string> {
  const { client, kubeconfig, dir } = plane;
  await client.post("/api/v1/namespaces", RESTRICTED_NAMESPACE);
  await deploy(plane);
  const { spec } = await client.get<V1Deployment>(`/apis/apps/v1/namespaces/${NAMESPACE}/deployments/berth`);
  const { status } = await client.post<AuthenticationV1TokenRequest>(
    `/api/v1/namespaces/${NAMESPACE}/serviceaccounts/${spec!.template.spec!.serviceAccountName}/token`,
    { spec: { expirationSeconds: 24 * 60 * 60 } },
  );
  const config = parse(await readFile(kubeconfig, "utf8"));
  config.users[0].user = { token: status!.token };
  const path = join(dir, "berth.kubeconfig");
  await writeFile(path, stringify(config), { mode: 0o600 });
  return path;
}
