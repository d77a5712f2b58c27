import type { KubernetesObject } from "@kubernetes/client-node";
import type { Site } from "./site.ts";
import { waitFor } from "./wait-for.ts";

export const ANY_FIELDS = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

/** Installs a CRD under the real one's names, which by default takes any spec. Returns the way to make its objects. */
export async function install(
  site: Site,
  apiVersion: string,
  kind: string,
  openAPIV3Schema: object = ANY_FIELDS,
) {
  const [group, version] = apiVersion.split("/");
  const plural = `${kind.toLowerCase()}s`;
  await site.create({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: `${plural}.${group}`,
      annotations: { "api-approved.kubernetes.io": "unapproved, for a test" },
    },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  await waitFor(`${kind} to be served`, () => site.client.get(`/apis/${apiVersion}/${plural}`));
  return (metadata: KubernetesObject["metadata"], spec: object) =>
    site.create({ apiVersion, kind, metadata, spec });
}
