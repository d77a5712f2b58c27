import type { Topology } from "../../core/match/demand.ts";
import { labelOf } from "../../core/model/labels.ts";
import { describeSlices, type Rank } from "../../core/model/ranks.ts";
import { marksOf } from "../objects/marks.ts";
import type { OwnedSet } from "../workloads/owners.ts";
import { readIndex } from "./indexes.ts";
import type { Subject } from "./membership.ts";
import type { SliceMarks } from "./slice-marks.ts";
import type { NetworkReading } from "./volcano-network.ts";

interface Asked {
  readonly topology: Topology;
  readonly marked: SliceMarks | undefined;
  readonly network: NetworkReading | undefined;
}

/** Nothing for a pod that asks for no topology, so that it costs the matcher nothing. */
export function readRank(
  subject: Subject,
  set: OwnedSet | undefined,
  { topology, marked, network }: Asked,
): Rank | undefined {
  const own = marked && !isAside(subject, set, marked) ? marked : undefined;
  const volcano = network?.rank.slices?.length ? network.rank : undefined;
  const slices = own?.levels ?? volcano?.slices ?? [];
  if (slices.length === 0 && !topology.required && !topology.preferred) return undefined;
  const [ours, theirs] = [describeSlices(slices), volcano?.slices && describeSlices(volcano.slices)];
  if (own && theirs && ours !== theirs)
    subject.fault(
      `${own.source} asks for slices of ${ours}, but Volcano's networkTopology for slices of ${theirs}.`,
    );
  return { ...readIndex(subject, set), ...volcano, slices };
}

/** A mark on a whole workload is not meant for its launcher or driver, which may well run on other nodes. */
function isAside(
  { pod, workload, owners }: Subject,
  set: OwnedSet | undefined,
  { source }: SliceMarks,
): boolean {
  if (!set || (set.most ?? set.count) !== 1 || set.numbering?.leader) return false;
  const accompanied = [workload, ...owners].some(
    (owner) => owner && (owner.podSets.length > 1 || owner.wraps),
  );
  return (
    accompanied &&
    labelOf(workload?.marks ?? {}, source) !== undefined &&
    labelOf(marksOf(pod.metadata), source) === undefined
  );
}
