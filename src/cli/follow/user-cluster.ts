import type { V1Job, V1SelfSubjectReview } from "@kubernetes/client-node";
import { causeOf } from "../../core/base/errors.ts";
import { unlessNotFound } from "../../kube/client/api-error.ts";
import { KubeClient } from "../../kube/client/client.ts";
import { loadConnection } from "../../kube/client/kubeconfig.ts";
import type { Stored } from "../../kube/objects/wire.ts";
import { printable } from "../format/terminal.ts";
import type { ClientOptions } from "../input/client-options.ts";
import type { Target } from "../input/group-argument.ts";

export type KubeJob = Stored<V1Job>;

export class NoCredentials extends Error {}

/** Kubernetes, with the user's own credentials. Those are read only once they are needed. */
export class UserCluster {
  readonly #kubeconfig: string | undefined;
  #client: Promise<KubeClient> | undefined;

  private constructor(kubeconfig: string | undefined) {
    this.#kubeconfig = kubeconfig;
  }

  static async during<T>(
    { kubeconfig }: ClientOptions,
    work: (cluster: UserCluster) => Promise<T>,
  ): Promise<T> {
    const cluster = new UserCluster(kubeconfig);
    try {
      return await work(cluster);
    } finally {
      await (await cluster.#client?.catch(() => undefined))?.close();
    }
  }

  client(): Promise<KubeClient> {
    this.#client ??= loadConnection(this.#kubeconfig).then(
      (connection) => new KubeClient(connection),
      (error) => Promise.reject(new NoCredentials(causeOf(error))),
    );
    return this.#client;
  }

  async job(target: Target): Promise<KubeJob | undefined> {
    return unlessNotFound((await this.client()).get<KubeJob>(jobPath(target)));
  }

  /** With its pods, and only if no other Job has taken its name. */
  async deleteJob({ metadata: { namespace = "", name, uid } }: KubeJob): Promise<void> {
    const terms = { propagationPolicy: "Background", preconditions: { uid } };
    await (await this.client()).delete(jobPath({ namespace, name }), terms);
  }

  async userName(): Promise<string> {
    try {
      const client = await this.client();
      const { status } = await client.post<V1SelfSubjectReview>(
        "/apis/authentication.k8s.io/v1/selfsubjectreviews",
        {},
      );
      if (!status?.userInfo?.username) throw new Error("it gives no name");
      return status.userInfo.username;
    } catch (error) {
      throw new Error(`cannot ask Kubernetes who you are (${printable(causeOf(error))})`);
    }
  }
}

export function jobPath({ namespace, name }: Target): string {
  return `/apis/batch/v1/namespaces/${encodeURIComponent(namespace)}/jobs/${encodeURIComponent(name)}`;
}
