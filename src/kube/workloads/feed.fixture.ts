import { templateReader } from "../admission/template.ts";
import { NOTHING_KNOWN } from "../cache/catalog.ts";
import { kindIdOf } from "../kinds/kind.ts";
import { BUILT_IN_KINDS } from "../kinds/table.ts";
import { stored } from "../objects.fixture.ts";
import { WorkloadFeed } from "./feed.ts";

/** The workloads that the engine is left knowing, by UID, once it has been fed these objects. */
export function fedWith(kinds, ...manifests) {
  const known = new Map();
  const feed = new WorkloadFeed(
    kinds,
    (event) =>
      event.type === "workload" ? known.set(event.workload.uid, event.workload) : known.delete(event.uid),
    templateReader((name) => name === "berth", NOTHING_KNOWN),
  );
  for (const manifest of manifests) feed.put(kindIdOf(manifest), stored(manifest));
  return { known, feed };
}

export const fed = (...manifests) => fedWith(BUILT_IN_KINDS, ...manifests);

/** The first object's workload. */
export const workloadOf = (manifest, ...others) => fed(manifest, ...others).known.get(manifest.metadata.name);

export const condition = (type, status = "True") => ({ conditions: [{ type, status }] });

/** Each pod set in words, such as `worker: 2 to 4, 0 until ready, stages 1-2`. */
export function setsOf({ podSets }): string[] {
  return podSets.map(({ name, count, most, spent, late, stages, vital }) =>
    [
      `${name}: ${count}${most ? ` to ${most}` : ""}`,
      spent && `${spent} spent`,
      late && `${late.first} until ${late.after}`,
      stages && `stages ${stages.join("-")}`,
      vital && "vital",
    ]
      .filter(Boolean)
      .join(", "),
  );
}
