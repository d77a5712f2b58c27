import { largest } from "../../core/base/collections.ts";
import { waitFor } from "../../core/model/reasons.ts";
import { waitingFor, waitingInLoop } from "../gates/dependencies.ts";
import { namesOf } from "../group/dependants.ts";
import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { isPlaced } from "../group/member.ts";
import type { DependencyGate } from "../group/request.ts";
import { predictedMsOf } from "../group/run-times.ts";
import type { Dependency } from "../ports/cluster.ts";
import type { DependencyRecord } from "../ports/records.ts";
import { taskCountsOf } from "../ports/view.ts";
import type { Uses } from "../state/state.ts";
import type { KnownRun } from "./awaited-runs.ts";
import { isNameless } from "./awaited-runs.ts";

// What a dependant is told while it waits.

/** A loop is looked for, and an estimate is passed on, through only so many dependants. A long chain then stays cheap. */
const LONGEST_CHAIN = 100;

export function dependencyGate(
  state: Uses<"dependants" | "groups" | "allocations" | "settings">,
  group: Group,
  unmet: readonly { readonly record: DependencyRecord; readonly run?: KnownRun }[],
): DependencyGate {
  const records = unmet.map(({ record }) => record);
  const nameless = unmet.flatMap(({ record: { name }, run }) =>
    !run && isNameless(state, group, name) ? name : [],
  );
  const wait = waitFor("WaitingForDependency", waitingFor(records, nameless));
  const times = unmet.map(({ record, run }) =>
    largest(run?.groups ?? [], (other) => expectedAt(state, other, record)),
  );
  const at = Math.max(...times.map((time) => time ?? Infinity));
  const awaited = unmet.flatMap(({ run }) => run?.groups ?? []);
  // Around a loop each estimate would rest on the one before without end, so this bound is what stops them.
  const depth = 1 + (largest(awaited, ({ request }) => request.dependencies?.depth) ?? 0);
  if (at < Infinity && depth <= LONGEST_CHAIN)
    return {
      ...wait,
      depth,
      estimate: { at, reserved: false, assumed: awaited.some((other) => isGuessed(state, other)) },
    };
  const own = nameless.find((name) => namesOf(group).includes(name));
  const loop = own === undefined ? loopThrough(state, group) : [own];
  return loop ? waitFor("WaitingForDependency", waitingInLoop(loop)) : wait;
}

/** Its start or its end rests on something other than time limits. */
function isGuessed({ settings }: Uses<"settings">, { attempt, facts, request }: Group): boolean {
  return (
    facts.timeLimitMs === undefined ||
    predictedMsOf(settings, facts) !== undefined ||
    (!attempt && Boolean(request.estimate?.assumed))
  );
}

/** The names along a chain of dependencies that leads back to the group, if one does. */
function loopThrough({ dependants }: Uses<"dependants">, start: Group): string[] | undefined {
  const paths = new Map<Group, string[]>([[start, []]]);
  for (const [group, path] of paths) {
    for (const { name, run, met } of group.facts.after ?? []) {
      if (met || run === undefined) continue;
      for (const next of dependants.named(group.namespace, name).groups) {
        if (next.attempt || (next.id !== run && !next.parts.some(({ uid }) => uid === run))) continue;
        if (next === start) return [name, ...path];
        if (!paths.has(next) && paths.size < LONGEST_CHAIN) paths.set(next, [...path, name]);
      }
    }
  }
  return undefined;
}

/** When a group should have started or ended. That is never, for all that is known, if it has no estimate. */
function expectedAt(
  { allocations, settings, now }: Uses<"allocations" | "settings">,
  group: Group,
  { on }: Dependency,
): number {
  const { attempt, facts, request } = group;
  const startAt = attempt?.startedAt ?? request.estimate?.at ?? Infinity;
  if (on === "started") return startAt;
  const runMs = Math.min(
    predictedMsOf(settings, facts) ?? facts.timeLimitMs ?? settings.assumedMs,
    facts.timeLimitMs ?? Infinity,
  );
  const placed = group.where(isPlaced);
  const endOf = ({ pod, placement }: PlacedMember): number =>
    Math.min(placement.deadline ?? Infinity, allocations.get(pod.uid)?.end ?? now);
  const waves = Math.ceil((taskCountsOf(group.view())?.waiting ?? 0) / Math.max(1, placed.length));
  if (placed.length > 0) return (largest(placed, endOf) ?? now) + waves * runMs;
  // How many of an array's tasks will run at once is not known before some do.
  return waves > 1 ? Infinity : (request.estimate?.at ?? Infinity) + runMs;
}
