import type { Edit } from "./edit.ts";
import type { Owned, Suspension } from "./kind.ts";
import { valueAt } from "./paths.ts";

// Settings that keep a workload from being suspended are set aside in the write that suspends it, and put back in
// the write that resumes it.

/** With a field's name, this annotation holds that field's own value, as JSON. */
const OWN = "berth.dev/own-";

type Patch = Edit["patch"];

export function withNeeds({ needs }: Suspension<never>, object: Owned, patch: Patch): Patch {
  if (!needs?.isLacking(object as never)) return patch;
  const own = Object.keys(needs.spec).map((field) => [
    OWN + field,
    JSON.stringify(valueAt(object, ["spec", field]) ?? null),
  ]);
  return joined(patch, Object.fromEntries(own), needs.spec);
}

export function withOwnSettings({ needs }: Suspension<never>, { metadata }: Owned, patch: Patch): Patch {
  return Object.keys(needs?.spec ?? {}).reduce((sum, field) => {
    const own = metadata.annotations?.[OWN + field];
    return own === undefined ? sum : joined(sum, { [OWN + field]: null }, { [field]: parsed(own) });
  }, patch);
}

/** An annotation that someone has spoilt must not keep the workload suspended. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function joined(patch: Patch, annotations: object, spec: object): Patch {
  const marked = valueAt(patch, ["metadata", "annotations"]) as object | undefined;
  return {
    ...patch,
    metadata: { ...patch.metadata, annotations: { ...marked, ...annotations } },
    spec: { ...patch.spec, ...spec },
  };
}
