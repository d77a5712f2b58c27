import { sum } from "../../core/base/collections.ts";
import { MOST_PODS } from "../../kube/marks/mark-values.ts";
import { refuse, whole } from "./values.ts";

// An Indexed Job numbers its pods from 0. Those are the positions in an array, whose own indexes can have gaps.

const HIGHEST_INDEX = 1_000_000_000;
/** Every pod's command spells them out. */
const MOST_RANGES = 1000;

interface Range {
  readonly first: number;
  readonly step: number;
  readonly count: number;
}

export interface TaskArray {
  /** In order of index. */
  readonly ranges: readonly Range[];
  readonly count: number;
  readonly least: number;
  readonly most: number;
  /** How many tasks may run at once. */
  readonly throttle: number | undefined;
}

/** Reads Slurm's form, such as `0-199`, `0,6,16-32:4` or `1-1000%50`. An index that is named twice runs once. */
export function parseArray(text: string): TaskArray {
  const [, list = "", throttle] = /^\[?(.*?)\]?(?:%(.*))?$/s.exec(text) ?? [];
  const stated = list.split(",").map(parseRange);
  const total = sum(stated, ({ count }) => count);
  if (total > MOST_PODS)
    refuse(`it has ${total.toLocaleString("en")} tasks, and the most is ${MOST_PODS.toLocaleString("en")}`);

  const indexes = [...new Set(stated.flatMap(indexesOf))].sort((a, b) => a - b);
  const ranges = rangesOf(indexes);
  if (ranges.length > MOST_RANGES)
    refuse(`it has over ${MOST_RANGES.toLocaleString("en")} separate ranges of indexes`);
  return {
    ranges,
    count: indexes.length,
    least: indexes[0] ?? 0,
    most: indexes.at(-1) ?? 0,
    // To Slurm, %0 is no limit.
    throttle: throttle === undefined ? undefined : whole(throttle, 0, MOST_PODS) || undefined,
  };
}

/** Each task's index is its position, so no shell is needed to work it out. */
export function countsFromZero({ count, most }: TaskArray): boolean {
  return most === count - 1;
}

/** Shell code that sets SLURM_ARRAY_TASK_ID. It has a line for each range, since a shell nests only so deep. */
export function indexCode({ ranges }: TaskArray): string[] {
  let before = 0;
  return ranges.map(({ first, step, count }) => {
    const index = `${first} + (JOB_COMPLETION_INDEX - ${before}) * ${step}`;
    const line = `[ "$JOB_COMPLETION_INDEX" -lt ${before} ] || export SLURM_ARRAY_TASK_ID=$((${index}))`;
    before += count;
    return line;
  });
}

function parseRange(text: string): Range {
  const [, from, to = from, by = "1"] = /^(\d+)(?:-(\d+)(?::(\d+))?)?$/.exec(text.trim()) ?? [];
  if (!from || !to) refuse("write indexes and ranges, as in 0-199, 0,6,16-32:4 or 1-1000%50");
  const [first, last] = [whole(from, 0, HIGHEST_INDEX), whole(to, 0, HIGHEST_INDEX)];
  if (last < first) refuse(`the range ${text} runs backwards`);
  const step = whole(by, 1, HIGHEST_INDEX);
  return { first, step, count: Math.floor((last - first) / step) + 1 };
}

function indexesOf({ first, step, count }: Range): number[] {
  return Array.from({ length: count }, (_, i) => first + i * step);
}

function rangesOf(sorted: readonly number[]): Range[] {
  const ranges: { first: number; step: number; count: number }[] = [];
  for (const index of sorted) {
    const open = ranges.at(-1);
    if (open?.count === 1) open.step = index - open.first;
    if (open && index === open.first + open.count * open.step) open.count++;
    else ranges.push({ first: index, step: 1, count: 1 });
  }
  return ranges;
}
