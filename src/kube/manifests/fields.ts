import { valueAt } from "../kinds/paths.ts";
import type { SiteKind } from "../kinds/site.ts";
import { isRecord, type Manifest, subjectOf } from "./documents.ts";
import { Count, checked, Metadata, Template } from "./schemas.ts";

// The table of kinds takes objects on trust, since the API server has checked them. Nobody has checked a file.

/** What the built-in kinds call the numbers that decide how many pods they make. */
const COUNT =
  /^((min|max)?(replicas|executors)|parallelism|completions|size|instances|minAvailable|numOfHosts|numNodes)$/i;
/** Maps whose keys are the user's own. */
const FREE_FORM = /(labels|annotations|selector|params|resources|options|conf|envVars|data)$/i;

/**
 * The object as the API server would store it, with text in its labels and no status. Throws at a bad count or template.
 * @param site its kind, if that is a site's own
 */
export function asStored(manifest: Manifest, site: SiteKind | undefined): Manifest {
  const subject = subjectOf(manifest);

  function visit(value: unknown, path: readonly string[]): unknown {
    const key = path.at(-1) ?? "";
    if (key === "metadata") return checked(Metadata, value, subject, path);
    if (FREE_FORM.test(key)) return value;
    // A wrapper may hold a disruption budget, whose `minAvailable` can be a percentage.
    if (valueAt(value, ["kind"]) === "PodDisruptionBudget") return value;
    if (!site && COUNT.test(key)) return checked(Count, value, subject, path);
    if (Array.isArray(value)) return value.map((item, i) => visit(item, [...path, `${i}`]));
    if (!isRecord(value)) return value;
    if (valueAt(value, ["spec", "containers"]))
      return { ...value, ...checked(Template, value, subject, path) };
    const fields = Object.entries(value).filter(([name, field]) => name !== "status" || !isRecord(field));
    return Object.fromEntries(fields.map(([name, field]) => [name, visit(field, [...path, name])]));
  }

  for (const { count } of site?.podSets ?? [])
    if (typeof count !== "number") checked(Count.optional(), valueAt(manifest, count), subject, count);
  return visit(manifest, []) as Manifest;
}
