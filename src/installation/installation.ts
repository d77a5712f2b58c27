import type { AuthenticationV1TokenRequest, V1ClusterRole } from "@kubernetes/client-node";
import { ApiError, KubeClient } from "../kube/client/client.ts";
import { bearerToken, type Connection } from "../kube/client/kubeconfig.ts";
import type { KubePod } from "../kube/objects/wire.ts";

const NAMESPACE_ANNOTATION = "berth.dev/namespace";
/** The least that Kubernetes allows. */
const TOKEN_LIFE_SECONDS = 600;

/** A release of the Helm chart, as one user of its cluster can reach it. */
export class Installation {
  readonly name: string;
  readonly namespace: string;
  readonly connection: Connection;
  readonly client: KubeClient;

  /**
   * By its ClusterRole. A search for labelled pods would let any tenant pose as Berth, and be sent tokens.
   * The caller must `close` it.
   */
  static async find(connection: Connection, name: string): Promise<Installation> {
    const client = new KubeClient(connection);
    try {
      const role = await client
        .get<V1ClusterRole>(`/apis/rbac.authorization.k8s.io/v1/clusterroles/${name}`)
        .catch(unless(404));
      const namespace = role?.metadata?.annotations?.[NAMESPACE_ANNOTATION];
      if (!namespace) throw new Error(`${connection.server} has no Helm release of Berth named "${name}"`);
      return new Installation(name, namespace, connection, client);
    } catch (error) {
      await client.close();
      throw error;
    }
  }

  private constructor(name: string, namespace: string, connection: Connection, client: KubeClient) {
    this.name = name;
    this.namespace = namespace;
    this.connection = connection;
    this.client = client;
  }

  /** Those of one component, such as `postgres`, that are not on their way out. */
  async pods(component: string): Promise<KubePod[]> {
    const labelSelector = `app.kubernetes.io/instance=${this.name},app.kubernetes.io/component=${component}`;
    const { items } = await this.client.get<{ items: KubePod[] }>(
      `/api/v1/namespaces/${this.namespace}/pods?${new URLSearchParams({ labelSelector })}`,
    );
    return items.filter(({ metadata, status }) => !metadata.deletionTimestamp && status?.phase !== "Failed");
  }

  /**
   * The user's own. A client certificate proves nothing past the API server, so one who has only that borrows
   * the first of the chart's service accounts that Kubernetes lets them.
   */
  async token(userNamespace: string): Promise<string> {
    const token =
      (await bearerToken(this.connection)) ??
      (await this.#borrow(this.namespace, `${this.name}-operator`)) ??
      (await this.#borrow(userNamespace, `${this.name}-user`));
    if (token) return token;
    throw new Error(
      `your kubeconfig has no token, and you cannot make one for the service account ${userNamespace}/${this.name}-user. ` +
        "Pass -n with a namespace that you may edit, and have it listed in the chart's access.namespaces.",
    );
  }

  close(): Promise<void> {
    return this.client.close();
  }

  async #borrow(namespace: string, account: string): Promise<string | undefined> {
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${account}/token`;
    const issued = await this.client
      .post<AuthenticationV1TokenRequest>(path, { spec: { expirationSeconds: TOKEN_LIFE_SECONDS } })
      .catch(unless(403, 404));
    return issued?.status?.token;
  }
}

export function isReady({ status }: KubePod): boolean {
  return status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

function unless(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ApiError && statuses.includes(error.status))) throw error;
  };
}
