import { refuse, within } from "../request/values.ts";
import { OPTIONS, type OptionName, SHORT_OPTIONS, SWITCHES } from "./options.ts";

export interface Directive {
  readonly line: number;
  readonly name: OptionName;
  readonly value: string;
}

/** A word in quotes or with escapes, or else the comment that ends the line. */
const WORD = /#.*|(?:"[^"]*"|'[^']*'|\\.|[^\s#"'\\])+|["'\\]/g;
const NAMES = Object.keys(OPTIONS) as OptionName[];
/** Options of sbatch's own that Berth lacks, and which would pass for the beginning of another. */
const UNLISTED = ["wait"];

/** The `#SBATCH` lines that count, and the numbers of those that sbatch would take for comments. */
export function directivesOf(lines: readonly string[]): { directives: Directive[]; inert: number[] } {
  const directives: Directive[] = [];
  const inert: number[] = [];
  let header = true;
  for (const [i, text] of lines.entries()) {
    const line = i + 1;
    header &&= /^\s*(#|$)/.test(text);
    if (header && /^#SBATCH(\s|-)/.test(text))
      directives.push(
        ...within(`line ${line}`, () => optionsIn(wordsOf(text.slice("#SBATCH".length)), line)),
      );
    else if (/^\s*#SBATCH\s/.test(text)) inert.push(line);
  }
  return { directives, inert };
}

/** They are not shell, so `$HOME` stays as it is. */
function wordsOf(text: string): string[] {
  const words = (text.match(WORD) ?? []).filter((word) => !word.startsWith("#"));
  if (words.some((word) => /^["'\\]$/.test(word))) refuse("a quote is not closed, or the line ends with \\");
  if (/[“”‘’]/.test(words.join())) refuse("it has curly quotes, so type straight ones");
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, "$1$2$3"));
}

/** Takes `--time=5`, `--time 5`, `-t5` and `-t 5`. */
function optionsIn(words: string[], line: number): Directive[] {
  const found: Directive[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "hetjob") refuse("Berth has no heterogeneous jobs, so use a JobSet");
    const [, long, stated] = /^--([^=]+)(?:=(.*))?$/.exec(word) ?? [];
    const [, letter, attached] = /^-([A-Za-z])(.+)?$/.exec(word) ?? [];
    if (!long && !letter) refuse(`"${word}" is not an option`);
    const name = long ? optionNamed(long) : SHORT_OPTIONS.get(letter ?? "");
    if (!name) refuse(`Berth cannot honour ${long ? `--${long}` : `-${letter}`}`);
    const value = stated ?? attached ?? (SWITCHES.includes(name) ? "" : words.shift());
    found.push({ line, name, value: value ?? refuse(`--${name} needs a value`) });
  }
  return found;
}

/** Like sbatch, it takes the beginning of a name if only one option begins so. */
function optionNamed(start: string): OptionName | undefined {
  const matches = NAMES.filter((name) => name.startsWith(start));
  return matches.length === 1 && !UNLISTED.includes(start)
    ? matches[0]
    : matches.find((name) => name === start);
}
