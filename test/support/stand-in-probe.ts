import type { AuthenticationV1TokenRequest, V1Container, V1Pod } from "@kubernetes/client-node";
import { Agent, request } from "undici";
import type { Report } from "../../src/probe/report.ts";
import type { Site } from "./site.ts";

/** A container's variables, as its kubelet would work them out. */
export function variablesOf(pod: V1Pod, container = "main"): Record<string, string> {
  const { uid, annotations = {} } = pod.metadata!;
  const field = (path = ""): string =>
    (path === "metadata.uid" ? uid : annotations[path.split("'")[1]!]) ?? "";
  const { env = [] } = containerOf(pod, container);
  return Object.fromEntries(
    env.map(({ name, value, valueFrom }) => [name, value ?? field(valueFrom?.fieldRef?.fieldPath)]),
  );
}

export function containerOf({ spec }: V1Pod, name: string): V1Container {
  return [...(spec!.initContainers ?? []), ...spec!.containers].find((container) => container.name === name)!;
}

/** The token that the kubelet would project into the pod, with these changes to its request. */
export async function tokenFor(site: Site, { metadata, spec }: V1Pod, changes: object = {}): Promise<string> {
  const { projected } = spec!.volumes!.find(({ name }) => name === "berth-token")!;
  const { status } = await site.client.post<AuthenticationV1TokenRequest>(
    `/api/v1/namespaces/default/serviceaccounts/${spec!.serviceAccountName}/token`,
    {
      spec: {
        audiences: [projected!.sources![0]!.serviceAccountToken!.audience],
        boundObjectRef: { apiVersion: "v1", kind: "Pod", name: metadata!.name, uid: metadata!.uid },
        ...changes,
      },
    },
  );
  return status!.token;
}

export function queuedAt(position: number, id = "task-1"): Report {
  const task = { id, state: "queued", position, resultUri: `s3://results/${id}` } as const;
  return { tasks: [task], settled: true, signalled: false };
}

/** Reports as the pod's probe would: to the address, and trusting the authority, that its spec names. */
export async function reportFrom(
  pod: V1Pod,
  token: string,
  report: object,
): Promise<{ status: number; body: unknown }> {
  const { BERTH_REPORT_URL, BERTH_REPORT_CA } = variablesOf(pod, "berth-probe");
  const dispatcher = new Agent({ connect: { ca: BERTH_REPORT_CA } });
  try {
    const { statusCode, body } = await request(`${BERTH_REPORT_URL}/v1/reports`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(report),
      dispatcher,
    });
    return { status: statusCode, body: await body.json() };
  } finally {
    await dispatcher.destroy();
  }
}
