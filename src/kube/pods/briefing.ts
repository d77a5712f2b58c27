import { ensure } from "../../core/base/collections.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { Coordination } from "../../engine/ports/cluster.ts";
import type { Grant } from "../../engine/ports/outside.ts";
import { BRIEFED } from "../marks/coordination.ts";
import { FLUENCE_BRIEFED, type FluenceRoles } from "../marks/fluence.ts";
import { DEVICE } from "../marks/pool-names.ts";
import { leaseAnnotation } from "./granted.ts";
import type { TranslatedPod } from "./pod.ts";

/**
 * Linux starts no program with a variable over 128 KiB, and all of a pod's annotations may take 256 KiB.
 * This holds 1,000 of Braket's ARNs, and leaves the pod's own annotations more than half.
 */
const MOST_ID_BYTES = 100 * 1024;
/** This holds as many with their submissions. A pod that gets both lists has this much for the two. */
const MOST_EARLIER_BYTES = 120 * 1024;

/** What a pod is told as it is bound. The webhook has pointed its variables at these. */
export function briefingAnnotations(
  pod: Pick<TranslatedPod, "marks" | "fluent">,
  grants: readonly Grant[],
  briefing?: Coordination,
  fluenceRoles?: FluenceRoles,
): Labels {
  if (grants.length === 0 && !briefing) return {};
  const own = {
    ...describeGrants(grants, BRIEFED, ({ pool }) => pool),
    ...leaseAnnotation(grants),
    ...(briefing && describe(briefing, pod)),
  };
  if (!pod.fluent) return own;
  return {
    ...own,
    ...describeGrants(grants, FLUENCE_BRIEFED, ({ pool, attributes }) => attributes[DEVICE] ?? pool),
    ...(briefing && {
      [FLUENCE_BRIEFED.role]: fluenceRoles?.[briefing.role] ?? briefing.role,
      [FLUENCE_BRIEFED.taskId]: briefing.tasks?.id ?? "",
      [FLUENCE_BRIEFED.sessionId]: briefing.session ?? "",
      [FLUENCE_BRIEFED.size]: `${briefing.size ?? ""}`,
    }),
  };
}

/** Every one is written, even if empty, so that nothing survives of what the pod came with. */
function describe(
  { role, tasks, session, earlier = [] }: Coordination,
  { marks }: Pick<TranslatedPod, "marks">,
): Labels {
  const pairs = earlier.map(({ id, submission = "-" }) => `${submission}=${id}`);
  const earlierTasks = newestThatFit(pairs, MOST_EARLIER_BYTES);
  const idBytes = Math.min(MOST_ID_BYTES, MOST_EARLIER_BYTES - earlierTasks.length);
  return {
    [BRIEFED.role]: role,
    [BRIEFED.front]: `${marks?.shared?.front ?? 1}`,
    [BRIEFED.taskId]: tasks?.id ?? "",
    [BRIEFED.taskIds]: newestThatFit(tasks?.ids ?? [], idBytes),
    [BRIEFED.resultUri]: tasks?.resultUri ?? "",
    [BRIEFED.sessionId]: session ?? "",
    [BRIEFED.earlierTasks]: earlierTasks,
  };
}

/** Ids are ASCII, and hold no comma. */
function newestThatFit(ids: readonly string[], bytes: number): string {
  const all = ids.join(",");
  if (all.length <= bytes) return all;
  const comma = all.indexOf(",", all.length - bytes - 1);
  return comma < 0 ? "" : all.slice(comma + 1);
}

/** Where grants differ on a value, it lists them all. */
function describeGrants(
  grants: readonly Grant[],
  names: { readonly backend: string; readonly attributePrefix: string },
  backendOf: (grant: Grant) => string,
): Labels {
  const values = new Map<string, Set<string>>();
  const add = (key: string, value: string) => ensure(values, key, () => new Set()).add(value);
  for (const grant of grants.toSorted((a, b) => a.type.localeCompare(b.type, "en"))) {
    add(names.backend, backendOf(grant));
    for (const [name, value] of Object.entries(grant.attributes))
      if (name !== DEVICE) add(names.attributePrefix + name, value);
  }
  return Object.fromEntries(Array.from(values, ([key, all]) => [key, [...all].join(",")]));
}
