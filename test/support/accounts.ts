import type { KubeClient } from "../../src/kube/client/client.ts";

export const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts";

/** Service accounts of the default namespace, and their roles. */
export function accountsOn(plane: () => { client: KubeClient }) {
  /** Makes one, and returns its token. */
  async function account(name: string): Promise<string> {
    const { client } = plane();
    await client.post(ACCOUNTS, { metadata: { name } });
    const { status } = await client.post<{ status: { token: string } }>(`${ACCOUNTS}/${name}/token`, {
      spec: {},
    });
    return status.token;
  }

  /** The rule is on Berth's groups, unless it says otherwise. */
  async function grant(name: string, kind: "Role" | "ClusterRole", rule: object, subject?: object) {
    const { client } = plane();
    const roles = kind === "Role" ? `${RBAC}/namespaces/default/role` : `${RBAC}/clusterrole`;
    await client.post(`${roles}s`, {
      metadata: { name },
      rules: [{ apiGroups: ["berth.dev"], resources: ["groups"], ...rule }],
    });
    await client.post(`${roles}bindings`, {
      metadata: { name },
      roleRef: { kind, name },
      subjects: [subject ?? { kind: "ServiceAccount", name, namespace: "default" }],
    });
  }

  return { account, grant };
}
