import { sameAmounts } from "../../core/model/amounts.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { Groups } from "./groups.ts";
import type { Places } from "./places.ts";

/** A pod set's pods that do not exist yet, and for which room is wanted all the same. */
export interface Unmade extends Pick<Places, "stages"> {
  /** Stands in for each of them. */
  readonly pod: OwnPod;
  readonly count: number;
}

export function unmadeOf(groups: Pick<Groups, "workload">, places: readonly Places[]): Unmade[] {
  return places.flatMap(({ source, awaited, stages, members: [sibling] }) => {
    const set = groups.workload(source?.workload)?.podSets.find(({ name }) => name === source?.podSet);
    if (awaited === 0 || !set?.placeholder) return [];
    return {
      pod: sibling ? sizedLike(sibling.pod, set.placeholder) : set.placeholder,
      count: awaited,
      stages,
    };
  });
}

/** One entry for each pod. */
export function eachOf(unmade: readonly Unmade[]): Unmade[] {
  return unmade.flatMap((set) => new Array<Unmade>(set.count).fill(set));
}

/** A webhook may have added to what the template requests. */
function sizedLike({ role: { requests } }: OwnPod, placeholder: OwnPod): OwnPod {
  const { key, nodeRulesKey, ...role } = placeholder.role;
  return sameAmounts(requests, role.requests)
    ? placeholder
    : { ...placeholder, role: makeRole({ ...role, requests }) };
}
