import { groupBy } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { Run } from "../gates/dependencies.ts";
import { isRun, runMeant } from "../gates/dependencies.ts";
import type { Namesakes } from "../group/dependants.ts";
import { hasRun, hasStarted } from "../group/dependants.ts";
import type { Group } from "../group/group.ts";
import { lingeringVerdictOf } from "../group/verdict.ts";
import type { DependencyRecord, GroupRecord } from "../ports/records.ts";
import type { Uses } from "../state/state.ts";

// Which run each of a dependant's names means.

/** Each kind has a watch of its own, so a run that was made just before its dependant can be heard of just after. */
const SETTLE_MS = 2 * SECOND;

/** A run, with its groups that are not over. */
export type KnownRun = Run & { readonly groups: readonly Group[] };

/** Nothing while it is not known which run is meant. */
export function runOf(
  state: Uses<"dependants" | "groups" | "agenda">,
  dependant: Group,
  { name, run: known }: DependencyRecord,
): KnownRun | undefined {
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

/** No run but the dependant's own has that name, or has had it. */
export function isNameless(state: Uses<"dependants" | "groups">, dependant: Group, name: string): boolean {
  const namesakes = state.dependants.named(dependant.namespace, name);
  return namesakes.complete && runsAmong(state, namesakes).every((run) => isRunOf(run, dependant));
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
  // A group that has just been made is known by its names only once it has been reviewed.
  const live = new Set([...groups, ...workloads.flatMap(({ uid }) => [...state.groups.ofWorkload(uid)])]);
  const all = [
    ...Array.from(live, (group) => ({
      ...runOfGroup(group.record()),
      started: hasStarted(group),
      groups: [group],
      lone: group.lone,
    })),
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
  const { id, createdAt, state, startedAt, endedAt, lastExit } = record;
  // A group that ended may have been placed and never bound. One whose pod exited within a second has used no time.
  const exited = lastExit?.outcome === "Succeeded" || lastExit?.outcome === "Failed";
  const bound = endedAt === undefined ? state !== "starting" : exited;
  const parts = Object.values(record.workloads);
  return {
    key: id,
    workloads: parts.map(({ uid }) => uid),
    madeAt: Math.min(createdAt, ...parts.map((part) => part.createdAt ?? Infinity)),
    started: hasRun(record) || (startedAt !== undefined && bound),
    outcome: endedAt === undefined ? lingeringVerdictOf({ parts }) : record.outcome,
    endedAt,
  };
}
