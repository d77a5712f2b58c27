import type { V1Container, V1EnvVar } from "@kubernetes/client-node";
import { parseDuration } from "../../core/base/duration.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import { type Marks, RELEASES, type SharedMarks } from "../../engine/ports/cluster.ts";
import { MOST_POSITION } from "../../probe/report.ts";
import { marksOf } from "../objects/marks.ts";
import {
  annotationPath,
  BRIEFED,
  COORDINATION,
  completionIndex,
  GATE,
  OBSERVE,
  PROBE_CONTAINER,
  ROLE,
} from "./coordination.ts";
import { fluenceRelease, isBatch } from "./fluence.ts";
import { DURATION_RULE, oneOf, TRUTH_RULE, truth, wholeUpTo } from "./mark-values.ts";
import type { Subject } from "./membership.ts";

/** Whether the pod is in a shared gang or is observed, and on what terms. */
export function readCoordination({ pod, mark, read }: Subject): Pick<Marks, "shared" | "observed"> {
  const choose = <T extends string>(name: string, values: readonly T[]): T | undefined =>
    read(name, listOf(values), oneOf(values));
  const stated = (names: readonly string[]): string => names.find((name) => mark(name)) ?? names[0]!;
  const probed = pod.spec.containers.some(({ name }) => name === PROBE_CONTAINER);

  if (!isBatch(mark) && choose(stated(COORDINATION), ["shared", "independent"]) !== "shared")
    return read(stated(OBSERVE), TRUTH_RULE, truth) && probed ? { observed: true } : {};
  return {
    shared: {
      role: choose(ROLE, ["producer", "consumer"]),
      index: completionIndex(marksOf(pod.metadata)),
      release: choose("berth.dev/release", RELEASES) ?? fluenceRelease(mark),
      front: read(
        "berth.dev/front",
        `a whole number from 0 to ${MOST_POSITION.toLocaleString("en")}`,
        wholeUpTo(MOST_POSITION, 0),
      ),
      longestWaitMs: read(
        "berth.dev/longest-wait",
        DURATION_RULE,
        (text) => parseDuration(text) || undefined,
      ),
      keepsTasks: read("berth.dev/cancel-tasks", TRUTH_RULE, truth) === false || undefined,
      probed,
      gated: pod.spec.schedulingGates?.some(({ name }) => name === GATE) ?? false,
    },
  };
}

/**
 * A pod that cannot be told its role would submit a task of its own. That is judged by its spec, which is
 * fixed, and not by its gate or an annotation, which anyone who may patch it can change.
 */
export function missedWebhook({ pod, owners }: Subject, { role, probed }: SharedMarks): Wait | undefined {
  const briefed = pod.spec.containers.some(readsRole);
  if (briefed && (probed || role !== "producer")) return undefined;

  const own = marksOf(pod.metadata);
  const names = (briefed ? [ROLE] : COORDINATION).filter((name) => !own[name]);
  const inherited = briefed || names.length === COORDINATION.length;
  const owner = inherited && owners.find(({ marks }) => names.some((name) => marks[name]));
  const lack = briefed ? "It has no probe" : "It cannot be told its role, and would submit a task of its own";
  const remedy = owner
    ? `${names.find((name) => owner.marks[name])} is set on its owner ${owner.name}, where Berth's webhook ` +
      "cannot see it. Move the mark to the pod template, and make the pods again"
    : "Berth's webhook did not see it with these marks when it was created. Check that `webhook` is set in " +
      "Berth's config, and make the pods again";
  return waitFor("NotAdmitted", `${lack}: ${remedy}.`);
}

export function isRoleVariable({ valueFrom }: V1EnvVar): boolean {
  return valueFrom?.fieldRef?.fieldPath === annotationPath(BRIEFED.role);
}

function readsRole({ env = [] }: Pick<V1Container, "env">): boolean {
  return env.some(isRoleVariable);
}

function listOf(values: readonly string[]): string {
  return `${values.slice(0, -1).join(", ")} or ${values.at(-1)}`;
}
