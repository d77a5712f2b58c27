import { labelOf } from "../../core/model/labels.ts";
import type { EndCause, Workload } from "../../engine/ports/cluster.ts";
import { marksOf } from "../objects/marks.ts";
import type { Edit, Edits } from "./edit.ts";
import { FIELD_MANAGER } from "./edit.ts";
import type { Owned, Suspension } from "./kind.ts";
import { masterOf } from "./kind.ts";
import { patchAt, valueAt } from "./paths.ts";
import { withNeeds, withOwnSettings } from "./set-aside.ts";

// How Berth suspends and resumes a workload of any kind. What it has done is marked on the workload in the same
// write, so nothing is done twice, and it never lifts a suspension that is someone else's.

export const AUTOSTART = "berth.dev/autostart";
/** On a workload that Berth has suspended. It holds the time from which the workload's own deadline was running. */
const INTERRUPTED = "berth.dev/interrupted";
/** On one whose controller has yet to act on that suspension. It holds the time of the last reminder. */
const REMINDED = "berth.dev/reminded";
/** On a workload with `autostart` that has been started. Whoever suspends it from then on means it to stay so. */
const STARTED = "berth.dev/autostarted";
/** On a workload that Berth has suspended for good. It holds the cause, since the workload reaches no verdict of its own. */
export const ENDED = "berth.dev/ended";

type Any = Suspension<never>;

export function suspensionOf(
  how: Any,
  object: Owned,
): Pick<Workload, "suspended" | "resumable" | "autostart"> {
  const { [INTERRUPTED]: interrupted, [STARTED]: started } = object.metadata.annotations ?? {};
  const suspended = valueAt(object, how.field) === true;
  const asks = asksForAutostart(object) && !isKueues(how, object);
  if (interrupted === undefined) {
    const fresh = asks && started === undefined;
    return { suspended, ...(fresh && (suspended ? { autostart: true } : { resumable: true })) };
  }
  // Someone else has had a say since, and only the mark is left to remove.
  if (!isBerths(how, object)) return { suspended, resumable: true };
  if (!how.isSettled(object as never)) return { suspended };
  return asks ? { suspended, autostart: true } : { suspended, resumable: true };
}

export function suspend(how: Any, object: Owned, now: number): Edits {
  const master = masterOf(object) ?? (isKueues(how, object) ? "Kueue" : undefined);
  const refusal = master ? `${master} says when it is suspended` : how.objection?.(object as never);
  if (refusal) return { refusal };
  if (valueAt(object, how.field)) return [];
  const since = how.deadline?.since(object as never) ?? new Date(now).toISOString();
  const annotations = { [INTERRUPTED]: since, [ENDED]: null };
  return [{ patch: withNeeds(how, object, { metadata: { annotations }, ...patchAt(how.field, true) }) }];
}

/** Berth has suspended it, and its controller has yet to act on that. */
export function isUnsettled(how: Any, object: Owned): boolean {
  return (
    INTERRUPTED in (object.metadata.annotations ?? {}) &&
    isBerths(how, object) &&
    !how.isSettled(object as never)
  );
}

/**
 * A Job's controller does nothing while it expects a pod that went before it could see it, as can happen after an
 * outage. It stops expecting after five minutes, but looks again only when something changes.
 */
export function remind(how: Any, object: Owned, now: number): Edits {
  const annotations = { [REMINDED]: new Date(now).toISOString() };
  return isUnsettled(how, object) ? [{ patch: { metadata: { annotations } } }] : [];
}

export function resume(how: Any, object: Owned, now: number): Edits {
  const { resumable, autostart } = suspensionOf(how, object);
  if (!resumable && !autostart) return [];
  const { [INTERRUPTED]: since, [STARTED]: started = new Date(now).toISOString() } =
    object.metadata.annotations ?? {};
  const metadata = {
    annotations: {
      [INTERRUPTED]: null,
      [REMINDED]: null,
      ...(asksForAutostart(object) && { [STARTED]: started }),
    },
  };
  if (!autostart && !(since && isBerths(how, object)))
    return [
      { patch: valueAt(object, how.field) ? { metadata } : withOwnSettings(how, object, { metadata }) },
    ];
  const patch = withOwnSettings(how, object, { metadata, ...patchAt(how.field, false) });
  return (
    how.deadline?.resume(object as never, patch, since ? Date.parse(since) : undefined, now) ?? [{ patch }]
  );
}

/** Suspends a workload for good: it is not marked as interrupted, so nothing lifts it. */
export function shelve(field: readonly string[], object: Owned, cause: EndCause): Edit[] {
  const { [INTERRUPTED]: interrupted, [STARTED]: started } = object.metadata.annotations ?? {};
  const inLine = asksForAutostart(object) && started === undefined;
  if (valueAt(object, field) && interrupted === undefined && !inLine) return [];
  const annotations = {
    [INTERRUPTED]: null,
    [REMINDED]: null,
    [ENDED]: `${cause.reason}: ${cause.message}`,
    // Or it would join the line again.
    ...(inLine && { [STARTED]: "never" }),
  };
  return [{ patch: { metadata: { annotations }, ...patchAt(field, true) } }];
}

function asksForAutostart({ metadata }: Owned): boolean {
  return labelOf(marksOf(metadata), AUTOSTART)?.trim().toLowerCase() === "true";
}

/** Whoever has set the field since Berth did is recorded as one of its managers. */
function isBerths(how: Any, object: Owned): boolean {
  return (
    valueAt(object, how.field) === true &&
    managersOf(how, object).every((manager) => manager === FIELD_MANAGER)
  );
}

/** Kueue can also be set to manage workloads that name no queue. */
function isKueues(how: Any, object: Owned): boolean {
  return (
    object.metadata.labels?.["kueue.x-k8s.io/queue-name"] !== undefined ||
    managersOf(how, object).includes("kueue")
  );
}

function managersOf({ field }: Any, { metadata }: Owned): (string | undefined)[] {
  const path = field.map((key) => `f:${key}`);
  return (metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => valueAt(fieldsV1, path))
    .map(({ manager }) => manager);
}
