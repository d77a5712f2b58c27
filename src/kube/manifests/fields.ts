import { z } from "zod";
import { asTemplate, valueAt } from "../kinds/paths.ts";
import type { SiteKind } from "../kinds/site.ts";
import { BUILT_IN_KINDS } from "../kinds/table.ts";
import { isRecord, type Manifest, subjectOf } from "./documents.ts";
import { Count, checked, Metadata, Template } from "./schemas.ts";

// The table of kinds takes objects on trust, since the API server has checked them. Nobody has checked a file.

/** What the built-in kinds call the numbers and the switches that decide how many pods they make. */
const COUNT =
  /^((min|max)?(replicas|executors)|parallelism|completions|size|instances|minAvailable|numOfHosts|numNodes)$/i;
const SWITCH = /^(suspend|enabled|enableInTreeAutoscaling|runLauncherAsNode)$/;
/** Maps whose keys are the user's own. */
const FREE_FORM = /(labels|annotations|attributes|selector|params|resources|options|conf|envVars|data)$/i;

/**
 * The object as the API server would store it, with text in its labels and no status. Throws at a bad count or template.
 * @param siteKindOf the kind of an object, if that is a site's own
 */
export function asStored(
  manifest: Manifest,
  siteKindOf: (object: Manifest) => SiteKind | undefined,
): Manifest {
  const subject = subjectOf(manifest);

  function visit(value: unknown, path: readonly string[]): unknown {
    const key = path.at(-1) ?? "";
    if (key === "metadata") return checked(Metadata, value, subject, path);
    if (FREE_FORM.test(key)) return value;
    if (COUNT.test(key)) return checked(Count, value, subject, path);
    if (SWITCH.test(key)) return checked(z.boolean(), value, subject, path);
    if (Array.isArray(value)) return value.map((item, i) => visit(item, [...path, `${i}`]));
    if (!isRecord(value)) return value;
    if (isObject(value)) {
      const site = siteKindOf(value);
      if (site) checkPodSets(site, value, path);
      // A wrapper may hold any kind, and the names above mean nothing in another's spec.
      if (site || (value !== manifest && !BUILT_IN_KINDS.of(value))) {
        const { status, metadata, ...rest } = value;
        return { ...rest, metadata: visit(metadata, [...path, "metadata"]) };
      }
    }
    if (valueAt(value, ["spec", "containers"]))
      return { ...value, ...checked(Template, value, subject, path) };
    const fields = Object.entries(value).filter(([name, field]) => name !== "status" || !isRecord(field));
    return Object.fromEntries(fields.map(([name, field]) => [name, visit(field, [...path, name])]));
  }

  function checkPodSets({ podSets }: SiteKind, object: Manifest, path: readonly string[]): void {
    for (const { count } of podSets)
      if (typeof count !== "number")
        checked(Count.optional(), valueAt(object, count), subject, [...path, ...count]);
    if (podSets.some(({ template }) => asTemplate(valueAt(object, template)))) return;
    const places = podSets.map(({ template }) => [...path, ...template].join("."));
    throw new Error(`${subject} has no pod template at ${places.join(" or ")}`);
  }

  return visit(manifest, []) as Manifest;
}

/** A whole object, and not a reference to one. */
function isObject(value: Record<string, unknown>): value is Manifest {
  return typeof value.apiVersion === "string" && typeof value.kind === "string" && !("name" in value);
}
