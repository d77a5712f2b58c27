import { RE2JS } from "re2js";
import { causeOf } from "../../base/errors.ts";
import { spend } from "./cost.ts";
import { Boxed, fail, type Library } from "./values.ts";

/** The functions whose second argument, counting a receiver, is a pattern. */
export const TAKE_PATTERNS = ["matches", "find", "findAll"];

const STEPS_PER_INSTRUCTION = 20;
/** RE2 refuses more repetitions than this, even if they are nested. */
const MOST_REPETITIONS = 1000;

/** An RE2 expression, as Go reads it. Matching takes linear time, which JavaScript's own engine does not promise. */
export class Pattern extends Boxed {
  readonly type = "pattern";
  readonly #compiled: RE2JS;

  constructor(source: string) {
    super();
    spend(STEPS_PER_INSTRUCTION * (source.length + 10));
    spend(STEPS_PER_INSTRUCTION * expansionOf(source));
    try {
      this.#compiled = RE2JS.compile(source);
    } catch (error) {
      fail(causeOf(error));
    }
  }

  /** @param most there is no limit if it is negative */
  find(text: string, most: bigint): string[] {
    const matcher = this.#compiled.matcher(text);
    const found: string[] = [];
    for (let end = -1; most < 0n || found.length < most; end = matcher.end()) {
      spend(10 + ((text.length - end) * this.#compiled.programSize()) / 20);
      if (!matcher.find()) break;
      // Go skips an empty match that touches the one before.
      if (matcher.end() > end) found.push(matcher.group() ?? "");
    }
    return found;
  }
}

/** A bound, in instructions, on the work of compiling that a pattern's length does not show. */
function expansionOf(source: string): number {
  const count = (part: RegExp): number => source.match(part)?.length ?? 0;
  const unicodeClasses = 200 * count(/\\p/gi);
  // Ignoring case visits every character of a range.
  const wideRanges = /\(\?[a-zA-Z]*i/.test(source) ? 20_000 * count(/-(\\x\{|[^ -\xff\s])/g) : 0;
  let [added, factor] = [0, 1];
  for (const { 1: least, 2: most, index } of source.matchAll(/\{(\d+)(?:,(\d*))?\}/g)) {
    const times = Math.min(MOST_REPETITIONS, Math.max(1, Number(most || least)));
    // What is repeated may be more than one character after a group, or after a quotation's `\E`.
    if (/[)E]/.test(source.charAt(index - 1))) factor = Math.min(MOST_REPETITIONS, factor * times);
    else added += times;
  }
  return unicodeClasses + wideRanges + (source.length + added) * factor - source.length;
}

const matches = (text: string, pattern: Pattern): boolean => pattern.find(text, 1n).length > 0;
const findAll = (text: string, pattern: Pattern, most = -1n): string[] => pattern.find(text, most);

export const REGEXES: Library = {
  "matches(string, pattern)": matches,
  "string.matches(pattern)": matches,
  "string.find(pattern)": (text: string, pattern: Pattern) => pattern.find(text, 1n)[0] ?? "",
  "string.findAll(pattern)": findAll,
  "string.findAll(pattern, int)": findAll,
};
