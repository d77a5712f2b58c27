import type { KubeClient } from "../kube/client/client.ts";
import type { SiteKind } from "../kube/kinds/site.ts";
import { getIfThere, servedAt } from "./discovery.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";
import type { Target } from "./target.ts";

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const MEND = "Correct its entry in workloadKinds.";

interface Schema {
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | true;
  items?: Schema;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
}

interface Definition {
  spec: { versions: { name: string; schema?: { openAPIV3Schema?: Schema } }[] };
}

/** To the scheduler a misspelt kind is one that is not installed yet, and a misspelt path a field that is left out. */
export function checkSiteKinds({ client, setup }: Target): Promise<Finding[]> {
  return Promise.all(setup.workloadKinds.map((kind) => checkSiteKind(client, kind)));
}

async function checkSiteKind(client: KubeClient, site: SiteKind): Promise<Finding> {
  const { apiVersion, kind, plural } = site;
  const id = `${apiVersion} ${kind}`;
  const resources = await servedAt(client, `/apis/${apiVersion}`);
  const served = resources.find(
    (some) => !some.name.includes("/") && (some.kind === kind || some.name === plural),
  );
  if (!served) return warning(`the cluster does not serve ${id}`);
  if (served.kind !== kind || served.name !== plural)
    return failed(`the cluster has ${served.kind} as ${served.name}, and not ${kind} as ${plural}`, MEND);
  if (!served.namespaced) return failed(`${id} has no namespace, so it cannot be a workload`, MEND);

  const [group, version] = apiVersion.split("/");
  const definition = await getIfThere<Definition>(client, `${CRDS}/${plural}.${group}`);
  const schema = definition?.spec.versions.find(({ name }) => name === version)?.schema?.openAPIV3Schema;
  const missing = schema ? pathsOf(site).filter((path) => !allows(schema, path)) : [];
  return missing.length > 0
    ? failed(`${id} has no field ${missing.map((path) => path.join(".")).join(" or ")}`, MEND)
    : ok(`${id} can have the fields that workloadKinds names`);
}

function pathsOf({ podSets, suspend, conditions, phase }: SiteKind): string[][] {
  // Conditions are looked for in their usual place even if the kind has none.
  const stated = conditions.join(".") === "status.conditions" ? undefined : conditions;
  const paths = [...podSets.flatMap(({ template, count }) => [template, count]), suspend, phase, stated];
  return paths.filter((path) => Array.isArray(path)).filter(([top]) => top !== "metadata");
}

function allows(schema: Schema, [key, ...rest]: readonly string[]): boolean {
  if (key === undefined) return true;
  const item = /^\d+$/.test(key) ? schema.items : undefined;
  const field = schema.properties?.[key] ?? item ?? schema.additionalProperties;
  if (field === undefined) return schema["x-kubernetes-preserve-unknown-fields"] === true;
  return field === true || allows(field, rest);
}
