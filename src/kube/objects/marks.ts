import type { Labels } from "../../core/model/labels.ts";
import type { Metadata } from "../objects/wire.ts";

/** Annotations can be large, such as kubectl's copy of a whole manifest. Only two marks are. */
export const LONGEST_MARK = 512;
/** YuniKorn's description of a gang, in JSON. */
export const TASK_GROUPS = "yunikorn.apache.org/task-groups";
/** Cut short, this list would lose a dependency unnoticed. */
export const AFTER = "berth.dev/after";
const LONG_MARKS = [TASK_GROUPS, AFTER];

export const TIME_LIMIT = "berth.dev/time-limit";

export function keepMarks(annotations: Labels = {}): Record<string, string> {
  const kept = Object.entries(annotations).filter(
    ([name]) => name !== "kubectl.kubernetes.io/last-applied-configuration",
  );
  return Object.fromEntries(
    kept.map(([name, value]) => [name, LONG_MARKS.includes(name) ? value : value.slice(0, LONGEST_MARK)]),
  );
}

/** An object's labels and annotations, either of which can carry a mark. */
export function marksOf(metadata: Pick<Metadata, "labels" | "annotations"> = {}): Labels {
  return { ...metadata.labels, ...keepMarks(metadata.annotations) };
}
