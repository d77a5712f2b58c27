import { groupBy } from "../core/base/collections.ts";
import type { GroupRecord } from "../engine/ports/records.ts";
import type { MemberView } from "../engine/ports/view.ts";
import { splitKey } from "./group-lookup.ts";
import type { Group, GroupDetail } from "./schemas.ts";

export function presentWorkloads({ workloads }: GroupRecord): Group["workloads"] {
  return Object.entries(workloads).map(([key, { uid, owns = false, tasks }]) => ({
    ...splitKey(key),
    uid,
    whole: owns,
    completions: tasks?.total ?? null,
  }));
}

export function presentPodSets(
  { workloads }: GroupRecord,
  members: readonly MemberView[],
): GroupDetail["podSets"] {
  const bySet = groupBy(members, ({ workload }) => `${workload?.uid} ${workload?.podSet}`);
  return Object.entries(workloads).flatMap(([workload, { uid, podSets = [] }]) =>
    podSets.map(({ name, count, most, waves, late, stages }) => {
      const pods = bySet.get(`${uid} ${name}`) ?? [];
      return {
        workload,
        name,
        count,
        // The store gives an infinite bound back as null.
        most: Number.isSafeInteger(most) ? most! : null,
        elastic: most !== undefined,
        waves,
        late: late ?? null,
        stage: stages ? stages[0] + 1 : null,
        pods: pods.length,
        placed: pods.filter(({ node }) => node !== undefined).length,
      };
    }),
  );
}
