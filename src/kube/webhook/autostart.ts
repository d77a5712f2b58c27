import { labelOf } from "../../core/model/labels.ts";
import { masterOf, type Owned, type Part, type PodSetTemplate } from "../kinds/kind.ts";
import { patchAt, valueAt } from "../kinds/paths.ts";
import { AUTOSTART, suspensionOf } from "../kinds/suspension.ts";
import type { Kinds } from "../kinds/table.ts";
import { truth } from "../marks/mark-values.ts";
import { marksOf } from "../objects/marks.ts";
import { describeSafely } from "../workloads/owners.ts";
import { type Addition, addition } from "./json-patch.ts";

/** A workload on its way in. It has no UID yet, and may have no name. */
export type NewWorkload = Pick<Part, "apiVersion" | "kind"> & Owned;

export interface AutostartTerms {
  readonly kinds: Kinds;
  readonly schedulerNames: readonly string[];
}

/** What has a new workload wait without pods. Nothing, unless Berth is sure to resume it. */
export function autostartPatch(object: NewWorkload, { kinds, schedulerNames }: AutostartTerms): Addition[] {
  const kind = kinds.of(object);
  const how = kind?.suspension;
  if (!kind || !how || valueAt(object, how.field) || masterOf(object) || how.objection?.(object as never))
    return [];
  if (how.needs?.isLacking(object as never)) return [];

  const { podSets } = describeSafely(kinds, kind, object);
  const isBerths = ({ count, template }: PodSetTemplate): boolean =>
    count > 0 && !template?.spec?.nodeName && schedulerNames.includes(template?.spec?.schedulerName ?? "");
  const layers = podSets.flatMap(({ inherited = {}, template }) => [inherited, marksOf(template?.metadata)]);
  const declines = [marksOf(object.metadata), ...layers].some(
    (marks) => truth(labelOf(marks, AUTOSTART)?.trim() ?? "true") !== true,
  );
  if (declines || !podSets.some(isBerths)) return [];

  // The scheduler would not resume one that is Kueue's, or a copy of one that it has started.
  const annotations = { ...object.metadata.annotations, [AUTOSTART]: "true" };
  const waiting = { metadata: { ...object.metadata, annotations }, ...patchAt(how.field, true) };
  if (!suspensionOf(how, waiting).autostart) return [];
  return [
    addition(object, ["metadata", "annotations", AUTOSTART], "true"),
    addition(object, how.field, true),
  ];
}
