import type { KubernetesObject } from "@kubernetes/client-node";
import type { Site } from "./site.ts";
import { waitFor } from "./wait-for.ts";

/** Installs a CRD under the real one's names, which takes any spec. Returns the way to make its objects. */
export async function install(site: Site, apiVersion: string, kind: string) {
  const [group, version] = apiVersion.split("/");
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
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
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  });
  await waitFor(`${kind} to be served`, () => site.client.get(`/apis/${apiVersion}/${plural}`));
  return (metadata: KubernetesObject["metadata"], spec: object) =>
    site.create({ apiVersion, kind, metadata, spec });
}
