import type { V1Job, V1SelfSubjectReview } from "@kubernetes/client-node";
import { causeOf } from "../core/base/errors.ts";
import { ApiError, hasStatus } from "../kube/client/api-error.ts";
import type { KubeClient } from "../kube/client/client.ts";
import type { Stored } from "../kube/objects/wire.ts";
import type { Objects } from "./objects.ts";
import { objectsOf } from "./objects.ts";
import type { Request } from "./request/request.ts";

type MadeJob = Stored<V1Job>["metadata"];

/** Makes the request's objects, all or none. Returns the Job's metadata, whose name may be the unique one. */
export async function create(client: KubeClient, request: Request, namespace: string): Promise<MadeJob> {
  const submitter = await whoAmI(client);
  const jobs = `/apis/batch/v1/namespaces/${namespace}/jobs`;
  const named = (name: string): Objects => objectsOf({ ...request, name }, namespace, submitter);

  async function post([job, service]: Objects): Promise<MadeJob> {
    const { metadata } = await client.post<Stored<V1Job>>(jobs, job);
    if (!service) return metadata;
    const { name, uid } = metadata;
    const ownerReferences = [{ apiVersion: job.apiVersion, kind: job.kind, name, uid }];
    const owned = { ...service, metadata: { ...service.metadata, ownerReferences } };
    await client.post(`/api/v1/namespaces/${namespace}/services`, owned).catch(async (error) => {
      await client
        .delete(`${jobs}/${name}`, { preconditions: { uid }, propagationPolicy: "Background" })
        .catch((stuck) => {
          throw new Error(`${causeOf(error)}; and the Job ${name} could not be deleted: ${causeOf(stuck)}`);
        });
      throw error;
    });
    return metadata;
  }

  return post(named(request.name))
    .catch((error) =>
      hasStatus(error, 409) && request.name !== request.uniqueName
        ? post(named(request.uniqueName))
        : Promise.reject(error),
    )
    .catch((error) => {
      throw new Error(`cannot submit ${request.name}: ${causeOf(error)}${adviceFor(error, namespace)}`);
    });
}

function adviceFor(error: unknown, namespace: string): string {
  if (error instanceof ApiError && /^\d+$/.test(namespace))
    return ". Here -n is the namespace, and --nodes counts pods.";
  // A write that got no answer may have landed.
  return error instanceof ApiError ? "" : '. See "kubectl get jobs" before you try again.';
}

/** Nothing if the API server will not say. */
function whoAmI(client: KubeClient): Promise<string | undefined> {
  return client.post<V1SelfSubjectReview>("/apis/authentication.k8s.io/v1/selfsubjectreviews", {}).then(
    ({ status }) => status?.userInfo?.username,
    (error) => {
      if (error instanceof ApiError) return undefined;
      throw new Error(`cannot reach Kubernetes (${causeOf(error)}). Nothing was submitted.`);
    },
  );
}
