import { type Labels, labelOf } from "../../core/model/labels.ts";
import { OURS } from "./known-marks.ts";

/** The right prefix, or one such as `berth.io/`. */
const PREFIX = /^berth(\.[a-z]+)?\//i;
/** In a shorter name, two slips could make another word. */
const LONG_NAME = 8;

/**
 * Says which mark looks like a slip for one that was looked for in vain. Ignored, `berth.dev/gruop` would
 * start a gang's pods one by one.
 * @param strange the marks that are set, and mean nothing to Berth
 */
export function nearMiss(
  layers: readonly Labels[],
  strange: readonly string[],
  sought: ReadonlySet<string>,
): string | undefined {
  const isSet = (name: string): boolean => layers.some((marks) => labelOf(marks, name) !== undefined);
  for (const written of strange) {
    if (!PREFIX.test(written)) continue;
    const word = written.replace(PREFIX, "").toLowerCase();
    for (const name of sought) {
      const meant = name.startsWith(OURS) && name.slice(OURS.length);
      if (meant && isWithin(meant.length < LONG_NAME ? 1 : 2, word, meant) && !isSet(name))
        return `${written} is not one of Berth's marks. Did you mean ${name}?`;
    }
  }
  return undefined;
}

/** A slip adds, drops or changes a letter, or swaps two. */
function isWithin(slips: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (slips === 0 || Math.abs(a.length - b.length) > slips) return false;
  let i = 0;
  while (a[i] === b[i]) i++;
  const rest = (inA: number, inB: number): boolean => isWithin(slips - 1, a.slice(i + inA), b.slice(i + inB));
  return rest(1, 0) || rest(0, 1) || rest(1, 1) || (a[i] === b[i + 1] && a[i + 1] === b[i] && rest(2, 2));
}
