import { sum } from "../../core/base/collections.ts";
import type { OwnPod, PodSetSpec } from "../ports/cluster.ts";
import type { PodSetRecord, WorkloadRecord } from "../ports/records.ts";
import type { Group } from "./group.ts";
import type { Member } from "./member.ts";
import { statedSizeOf } from "./size.ts";
import { spentOf, workloadsWhere } from "./workloads.ts";

// To most gangs one pod is as good as another, and their size says all. This is for the others, whose pod sets
// come at different times, or each need some number of pods.

/** How many pods of one pod set, or of one of a PodGroup's tasks, a gang cannot do without. */
export interface Minimum extends Pick<PodSetSpec, "late" | "stages"> {
  readonly key: string;
  /** Missing for a task. */
  readonly source?: { readonly workload: string; readonly podSet: string };
  /** Those whose work is done are left out. */
  readonly least: number;
  /** Pods beyond these take only idle room. */
  readonly elastic: boolean;
  /** Its workload is suspended, and makes no pod before Berth resumes it. */
  readonly dormant: boolean;
}

interface WorkloadSet extends PodSetRecord {
  readonly dormant: boolean;
}

/** None for a gang whose size says all. */
export function minimaOf(group: Group, members: readonly Member[]): Minimum[] {
  const ofPodSets = group.lone ? [] : podSetMinimaOf(group, members);
  return ofPodSets.length > 0 ? ofPodSets : taskMinimaOf(group, members);
}

export function podSetKeyOf({ marks: { workload } }: OwnPod): string | undefined {
  return workload && `${workload.key} ${workload.podSet}`;
}

export function taskOf({ marks }: OwnPod): string | undefined {
  return marks.tasks?.own;
}

function podSetMinimaOf(group: Group, members: readonly Member[]): Minimum[] {
  const isUneven = ({ late, stages, most }: PodSetRecord): boolean => Boolean(late ?? stages ?? most);
  const matters = ({ autostart, podSets }: WorkloadRecord): unknown => autostart || podSets?.some(isUneven);
  if (workloadsWhere(group, matters).length === 0) return [];
  const sets = workloadsWhere(group, ({ podSets }) => podSets).flatMap(
    ([key, { uid, autostart, podSets = [] }]) =>
      podSets.map((set) => ({ ...set, key, uid, dormant: autostart === true && !group.attempt })),
  );
  const size = statedSizeOf(group, members);
  // A size below what is made at once can be made up from any of the sets.
  if (size !== undefined && size < sum(sets, upfrontOf) && !sets.some(({ dormant }) => dormant)) return [];
  const shares = size === undefined ? undefined : shareOut(size, sets);
  return sets.map(({ key, uid, name, count, spent, late, stages, most, dormant }, i) => ({
    key: `${key} ${name}`,
    source: { workload: uid, podSet: name },
    least: Math.max(0, (shares?.[i] ?? count) - spent),
    elastic: most !== undefined,
    late,
    stages,
    dormant,
  }));
}

/** Each set's share of a stated size: first the pods that are made at once, then the rest, then an elastic set's further pods. */
function shareOut(size: number, sets: readonly WorkloadSet[]): number[] {
  const shares = sets.map(() => 0);
  let left = size;
  for (const capOf of [upfrontOf, ({ count }: WorkloadSet) => count, mostAwaitedOf]) {
    for (const [i, set] of sets.entries()) {
      const share = shares[i] ?? 0;
      const more = Math.min(left, Math.max(0, capOf(set) - share));
      shares[i] = share + more;
      left -= more;
    }
  }
  return shares;
}

function upfrontOf({ count, late, stages }: PodSetRecord): number {
  return stages?.[0] ? 0 : Math.min(count, late?.first ?? count);
}

/** An elastic set's further pods make up a size by coming. Those that cannot come yet need room kept for them. */
function mostAwaitedOf({ most = 0, late, dormant }: WorkloadSet): number {
  return late || dormant ? most : 0;
}

/** As in Volcano, tasks' minima count only if the gang's size covers them all. A size shrinks as work is done. */
function taskMinimaOf(group: Group, members: readonly Member[]): Minimum[] {
  const statesMinima = ({ pod: { marks } }: Member): unknown =>
    marks.tasks && Object.keys(marks.tasks.least).length > 0;
  const minima = members.find(statesMinima)?.pod.marks.tasks?.least;
  if (!minima) return [];
  const tasks = Object.entries(minima).map(([key, least]) => ({
    key,
    least,
    elastic: false,
    dormant: false,
  }));
  const size = (statedSizeOf(group, members) ?? 0) - sum(group.parts, spentOf);
  return sum(tasks, ({ least }) => least) <= size ? tasks : [];
}
