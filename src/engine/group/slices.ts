import { ensure, groupBy } from "../../core/base/collections.ts";
import { describeSlices, isSliced, type Rank, sliceIdOf } from "../../core/model/ranks.ts";
import type { OwnPod } from "../ports/cluster.ts";
import { isPlaced, type Member } from "./member.ts";

/** A gang that starts with only some of its pods takes those in no slice, and then whole slices from the first on. */
export function inSliceOrder(members: Member[]): Member[] {
  if (!members.some(({ pod }) => isSliced(pod))) return members;
  const numberOf = ({ pod }: Member): number => {
    if (!isSliced(pod)) return -1;
    const { slice, index = 0, slices } = pod.rank;
    return slice === undefined ? Math.floor(index / (slices.at(-1)?.size ?? 1)) : Number(slice) || 0;
  };
  const bySlice = groupBy(
    members,
    ({ pod }) => isSliced(pod) && sliceIdOf(pod.rank, pod.rank.slices.length - 1),
  );
  return [...bySlice.values()].sort(([a], [b]) => numberOf(a) - numberOf(b)).flat();
}

/**
 * Divides a started gang's further pods into those that ask for room together. Two demands must never choose a domain
 * for one slice, so its pods go together, and wait while an earlier demand has some of them.
 * @param earlier the members that ask before any of these
 */
export function joinersOf(
  further: readonly Member[],
  earlier: readonly Member[],
  all: readonly Member[],
): Member[][] {
  if (!further.some(({ pod }) => isSliced(pod))) return further.map((member) => [member]);
  const idsOf = (rank: Rank): string[] => rank.slices.map((_, depth) => sliceIdOf(rank, depth));
  const anchored = new Set(
    all.flatMap((member) => (isPlaced(member) && member.pod.rank ? idsOf(member.pod.rank) : [])),
  );
  const sliceOf = (member: Member): Member | string => {
    const { pod } = member;
    if (!isSliced(pod)) return member;
    if (isUnnumbered(pod.rank)) return pod.rank.sequence;
    const ids = idsOf(pod.rank);
    return ids.find((id) => !anchored.has(id)) ?? ids.at(-1) ?? member;
  };
  const busy = new Set(earlier.map(sliceOf));
  return [...groupBy(further, sliceOf)].flatMap(([slice, some]) => {
    const { rank } = some[0].pod;
    // Pods with no index learn their slices only from where the others are, so one slice's worth goes at a time.
    return busy.has(slice)
      ? []
      : [rank && isUnnumbered(rank) ? some.slice(0, rank.slices.at(-1)?.size) : some];
  });
}

/** Pods that are numbered together must be sliced alike. Says how they are not, if they are not. */
export function sliceDisputeOf(pods: readonly OwnPod[]): string | undefined {
  const firsts = new Map<string, { name: string; says: string }>();
  for (const pod of pods) {
    if (!isSliced(pod)) continue;
    const { name, rank } = pod;
    const says = describeSlices(rank.slices);
    const first = ensure(firsts, rank.sequence, () => ({ name, says }));
    if (first.says !== says)
      return `Its pods disagree on its slices: ${first.name} says "${first.says}" and ${name} says "${says}".`;
  }
  return undefined;
}

function isUnnumbered({ index, slice }: Rank): boolean {
  return index === undefined && slice === undefined;
}
