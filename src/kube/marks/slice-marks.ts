import { describeSlices, type SliceLevel } from "../../core/model/ranks.ts";
import { KUEUE_SLICES, OWN_SLICES } from "../kinds/slice-names.ts";
import { LABEL_KEY, MOST_PODS, readLabelKey, SIZE_RULE, wholeUpTo } from "./mark-values.ts";
import type { Subject } from "./membership.ts";

/** Kueue has admitted the pod, and has told it by a node selector which domain is its slice's. */
const ADMITTED = "kueue.x-k8s.io/workload";
const POD_SET_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology";
export const MOST_SLICE_LEVELS = 4;
const LEVELS_RULE = `a JSON list such as [{"topology": "example.com/rack", "size": 4}], of up to ${MOST_SLICE_LEVELS} levels, in which each size divides the one before it`;

export interface SliceMarks {
  readonly levels: readonly SliceLevel[];
  /** The mark that asks for them. */
  readonly source: string;
}

/**
 * The slices that Berth's marks or Kueue's ask for.
 * @param perJob how many pods each Job has, in a JobSet. To Kueue that is the size if none is given
 */
export function readSliceMarks(subject: Subject, perJob: number | undefined): SliceMarks | undefined {
  const own = readPair(subject, OWN_SLICES);
  const kueue = subject.mark(ADMITTED) === undefined ? readKueue(subject, perJob) : undefined;
  if (!kueue) return own;
  const [ours, theirs] = [own && describeSlices(own.levels), describeSlices(kueue.levels)];
  if (own && ours !== theirs)
    subject.fault(`${own.source} asks for slices of ${ours}, but ${kueue.source} for slices of ${theirs}.`);
  // A pod set that must be in one domain is one more slice, around the others.
  const key = readLabelKey(subject.read, POD_SET_TOPOLOGY);
  const size = kueue.levels[0]?.size ?? 1;
  return key ? { ...kueue, levels: [{ key, size: size * MOST_PODS }, ...kueue.levels] } : kueue;
}

/** Each size divides the one before it. */
export function nests(levels: readonly { readonly size: number }[]): boolean {
  return levels.every(({ size }, i) => (levels[i - 1]?.size ?? size) % size === 0);
}

function readKueue(subject: Subject, perJob: number | undefined): SliceMarks | undefined {
  const pair = readPair(subject, KUEUE_SLICES, perJob);
  const levels = subject.read(KUEUE_SLICES.levels, LEVELS_RULE, parseLevels);
  if (pair && levels)
    subject.fault(`${KUEUE_SLICES.levels} and ${pair.source} are both set, but only one may be.`);
  return levels ? { levels, source: KUEUE_SLICES.levels } : pair;
}

function readPair(
  { mark, read, fault }: Subject,
  names: { topology: string; size: string },
  usual?: number,
): SliceMarks | undefined {
  const key = readLabelKey(read, names.topology);
  const size = read(names.size, SIZE_RULE, wholeUpTo(MOST_PODS)) ?? usual;
  if (key && size) return { levels: [{ key, size }], source: names.topology };
  const [set, unset] = key ? [names.topology, names.size] : [names.size, names.topology];
  if (mark(set) !== undefined && mark(unset) === undefined) fault(`${set} is set, but ${unset} is not.`);
  return undefined;
}

function parseLevels(text: string): SliceLevel[] | undefined {
  try {
    const stated: { topology?: unknown; size?: unknown }[] = JSON.parse(text);
    const levels = stated.flatMap(({ topology: key, size: written }) => {
      const size = wholeUpTo(MOST_PODS)(`${written}`);
      return typeof key === "string" && LABEL_KEY.test(key) && size ? { key, size } : [];
    });
    const whole = levels.length === stated.length && levels.length > 0 && levels.length <= MOST_SLICE_LEVELS;
    return whole && nests(levels) ? levels : undefined;
  } catch {
    return undefined;
  }
}
