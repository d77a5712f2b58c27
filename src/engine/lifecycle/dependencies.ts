import { groupBy, largest } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Run } from "../gates/dependencies.ts";
import { isMet, isRun, runMeant, waitingFor, waitingInLoop, whyNever } from "../gates/dependencies.ts";
import type { Namesakes } from "../group/dependants.ts";
import { namesOf } from "../group/dependants.ts";
import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { isPlaced } from "../group/member.ts";
import type { Gate } from "../group/request.ts";
import { lingeringVerdictOf } from "../group/verdict.ts";
import type { Dependency } from "../ports/cluster.ts";
import type { DependencyRecord, GroupRecord } from "../ports/records.ts";
import { taskCountsOf } from "../ports/view.ts";
import type { State, Uses } from "../state/state.ts";
import type { Roster } from "./demands.ts";
import { terminate } from "./stop.ts";

/** Each kind has a watch of its own, so a run that was made just before its dependant can be heard of just after. */
const SETTLE_MS = 2 * SECOND;
/** A loop that is longer than this is not found, so that a long chain stays cheap. */
const LONGEST_LOOP = 100;

/** A run, with its groups that are not over. */
type KnownRun = Run & { readonly groups: readonly Group[] };

/** For a group that has not started: ties each name to a run, and opens the gate or ends the group as those runs end. */
export function followDependencies(state: State, { group, terms, members, unmade }: Roster): void {
  const { dependants } = state;
  const { after: before = [] } = group.facts;
  const stated = members.length + unmade.length > 0 ? terms.after : before;
  if (stated.length + before.length === 0) return;
  const records = stated.map(
    ({ name, on }): DependencyRecord =>
      before.find((some) => some.name === name && some.on === on) ?? { name, on },
  );
  dependants.await(group, namesAwaited(records));
  const found = records.map((record) => ({
    record,
    run: record.met ? undefined : runOf(state, group, record),
  }));
  const after = found.map(({ record, run }) =>
    run ? { ...record, run: run.key, met: isMet(record, run) } : record,
  );
  if (JSON.stringify(after) !== JSON.stringify(before)) group.update({ after });
  dependants.await(group, namesAwaited(after));
  const unmet = found.filter((_, i) => !after[i]?.met);
  const lost = unmet.find(({ run }) => run?.outcome);
  if (lost?.run?.outcome)
    terminate(state, group, "DependencyFailed", whyNever(lost.record, lost.run.outcome));
  else group.request.dependencies = unmet.length > 0 ? gateFor(state, group, unmet) : undefined;
}

function namesAwaited(records: readonly DependencyRecord[]): string[] {
  return records.flatMap(({ name, met }) => (met ? [] : name));
}

/** Nothing while it is not known which run is meant. */
function runOf(state: State, dependant: Group, { name, run: known }: DependencyRecord): KnownRun | undefined {
  const { dependants, agenda, now } = state;
  const namesakes = dependants.named(dependant.namespace, name);
  const runs = runsAmong(state, namesakes).filter((run) => !isRunOf(run, dependant));
  if (known !== undefined) {
    const vanished = {
      key: known,
      workloads: [],
      madeAt: 0,
      started: false,
      outcome: "Deleted",
      groups: [],
    } as const;
    return runs.find((run) => isRun(run, known)) ?? (namesakes.complete ? vanished : undefined);
  }
  const madeAt = madeAtOf(state, dependant);
  const run = namesakes.complete ? runMeant(runs, madeAt) : undefined;
  if (!run?.outcome || madeAt + SETTLE_MS <= now) return run;
  agenda.addAt(dependant, madeAt + SETTLE_MS);
  return undefined;
}

function isRunOf(run: Run, { id, facts }: Group): boolean {
  return run.key === id || Object.values(facts.workloads).some(({ uid }) => isRun(run, uid));
}

function madeAtOf({ groups }: Uses<"groups">, { createdAt, facts }: Group): number {
  const parts = Object.values(facts.workloads);
  return Math.min(
    createdAt,
    ...parts.map((part) => part.createdAt ?? groups.workload(part.uid)?.createdAt ?? Infinity),
  );
}

/** A group speaks for its workloads. Where each pod is a group by itself, the workload speaks for them. */
function runsAmong(state: Uses<"groups">, { groups, ended, workloads, gone }: Namesakes): KnownRun[] {
  const all = [
    ...Array.from(groups, (group) => ({ ...runOfGroup(group.record()), groups: [group], lone: group.lone })),
    ...ended.map((record) => ({ ...runOfGroup(record), groups: [], lone: record.lone })),
  ];
  const isPart = ({ lone, workloads }: (typeof all)[number]): boolean => lone && workloads.length > 0;
  const whole = all.filter((run) => !isPart(run));
  const parts = groupBy(all.filter(isPart), ({ workloads }) => workloads[0] ?? "");
  const objects = new Map<string, Pick<Run, "madeAt" | "outcome" | "endedAt">>([
    // Of a workload that has long gone, only its pods' endings are known, and the last says the most.
    ...Array.from(parts, ([uid, [last]]) => [uid, last] as const),
    ...gone.map(
      ({ workload: { uid, createdAt, outcome }, at }) =>
        [
          uid,
          outcome
            ? { madeAt: createdAt, outcome }
            : { madeAt: createdAt, outcome: "Deleted" as const, endedAt: at },
        ] as const,
    ),
    ...workloads.map(({ uid, createdAt, outcome }) => [uid, { madeAt: createdAt, outcome }] as const),
  ]);
  const grouped = new Set(whole.flatMap(({ workloads }) => workloads));
  const alone = [...objects].filter(([uid]) => !grouped.has(uid) && state.groups.ofWorkload(uid).size === 0);
  return [
    ...whole,
    ...alone.map(([key, { madeAt, outcome, endedAt }]) => {
      const pods = parts.get(key) ?? [];
      const started = outcome === "Succeeded" || pods.some(({ started }) => started);
      return {
        key,
        workloads: [],
        madeAt,
        started,
        outcome,
        endedAt,
        groups: pods.flatMap(({ groups }) => groups),
      };
    }),
  ];
}

function runOfGroup(record: GroupRecord): Run {
  const { id, createdAt, state, startedAt, endedAt } = record;
  const parts = Object.values(record.workloads);
  return {
    key: id,
    workloads: parts.map(({ uid }) => uid),
    madeAt: Math.min(createdAt, ...parts.map((part) => part.createdAt ?? Infinity)),
    started: startedAt !== undefined && state !== "starting",
    outcome: endedAt === undefined ? lingeringVerdictOf(record) : record.outcome,
    endedAt,
  };
}

function gateFor(
  state: State,
  group: Group,
  unmet: readonly { record: DependencyRecord; run?: KnownRun }[],
): Gate {
  const { dependants } = state;
  const nameless = unmet.flatMap(({ record: { name }, run }) => {
    const namesakes = dependants.named(group.namespace, name);
    return run || !namesakes.complete || runsAmong(state, namesakes).some((other) => !isRunOf(other, group))
      ? []
      : name;
  });
  const own = nameless.find((name) => namesOf(group).includes(name));
  const loop = own === undefined ? loopThrough(state, group) : [own];
  if (loop) return waitFor("WaitingForDependency", waitingInLoop(loop));
  const wait = waitFor(
    "WaitingForDependency",
    waitingFor(
      unmet.map(({ record }) => record),
      nameless,
    ),
  );
  const times = unmet.map(({ record, run }) =>
    largest(run?.groups ?? [], (other) => expectedAt(state, other, record)),
  );
  const at = Math.max(...times.map((time) => time ?? Infinity));
  return at < Infinity ? { ...wait, estimate: { at, reserved: false, assumed: true } } : wait;
}

/** The names along a chain of dependencies that leads back to the group, if one does. */
function loopThrough({ dependants }: Uses<"dependants">, start: Group): string[] | undefined {
  const paths = new Map<Group, string[]>([[start, []]]);
  for (const [group, path] of paths) {
    for (const { name, run, met } of group.facts.after ?? []) {
      if (met || run === undefined) continue;
      for (const next of dependants.named(group.namespace, name).groups) {
        if (
          next.attempt ||
          (next.id !== run && !Object.values(next.facts.workloads).some(({ uid }) => uid === run))
        )
          continue;
        if (next === start) return [name, ...path];
        if (!paths.has(next) && paths.size < LONGEST_LOOP) paths.set(next, [...path, name]);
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
    facts.predictedMs ?? facts.timeLimitMs ?? settings.assumedMs,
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
