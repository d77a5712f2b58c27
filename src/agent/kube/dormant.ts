import type { Kind } from "../../kube/kinds/kind.ts";
import { patchAt, valueAt } from "../../kube/kinds/paths.ts";
import { AUTOSTART } from "../../kube/kinds/suspension.ts";
import { DORMANT, FINALIZER, type Workload } from "./workload.ts";

// A create takes no precondition, so one that arrives late cannot be fenced off. A workload is therefore created
// dormant: suspended, with nothing that would resume it. It is woken by a patch that names its version, and
// deleting it makes that patch fail.

const KUEUE_QUEUE = "kueue.x-k8s.io/queue-name";

type Draft = Pick<Workload, "spec"> & {
  readonly metadata: Pick<Workload["metadata"], "labels" | "annotations" | "finalizers">;
};

/** The path to the field that suspends the object, unless its kind has none or would refuse that. */
export function suspendFieldOf(kind: Kind | undefined, object: object): readonly string[] | undefined {
  const how = kind?.suspension;
  return how?.objection?.(object as never) || how?.needs?.isLacking(object as never) ? undefined : how?.field;
}

export function dormantForm(object: Draft, field: readonly string[]): Draft {
  const { labels, annotations } = object.metadata;
  const metadata = {
    ...object.metadata,
    labels: withoutAutostart(labels),
    annotations: { ...withoutAutostart(annotations), [DORMANT]: "true" },
    finalizers: undefined,
  };
  return { ...(withTrueAt(object, field) as Draft), metadata };
}

/** Whether it has come through admission dormant. An old CRD drops the field, and Kueue lifts a suspension itself. */
export function staysDormant(admitted: Draft, field: readonly string[]): boolean {
  const marks = { ...admitted.metadata.labels, ...admitted.metadata.annotations };
  return (
    valueAt(admitted, field) === true && !(AUTOSTART in marks || KUEUE_QUEUE in marks) && DORMANT in marks
  );
}

/** @param wanted what admission would have made of the job's own manifest, which a webhook may suspend */
export function wakingPatch({ metadata }: Workload, wanted: Draft, field: readonly string[]): object {
  const { labels, annotations } = wanted.metadata;
  return {
    ...patchAt(field, valueAt(wanted, field) ?? false),
    metadata: {
      resourceVersion: metadata.resourceVersion,
      labels: { [AUTOSTART]: labels?.[AUTOSTART] },
      annotations: { [AUTOSTART]: annotations?.[AUTOSTART], [DORMANT]: null },
      finalizers: [...(metadata.finalizers ?? []), FINALIZER],
    },
  };
}

function withoutAutostart(marks: Readonly<Record<string, string>> = {}): Record<string, string> {
  const { [AUTOSTART]: _, ...rest } = marks;
  return rest;
}

function withTrueAt(value: unknown, [key, ...rest]: readonly string[]): unknown {
  return key === undefined ? true : { ...(value as object), [key]: withTrueAt(valueAt(value, [key]), rest) };
}
