import { spend, spendOnText } from "./cost.ts";
import { format } from "./format.ts";
import { fail, type Library, type List, typeOf } from "./values.ts";

// Positions count code points. A call has already paid for reading its strings once.

const ESCAPES = new Map([...'\x07\b\f\n\r\t\v\\"'].map((raw, i) => [raw, `\\${'abfnrtv\\"'[i]}`]));
const SPACE = /\p{White_Space}/u;

const size = (text: string): bigint => BigInt(characters(text).length);

export const STRINGS: Library = {
  "size(string)": size,
  "string.size()": size,
  "string.contains(string)": (text: string, part: string) => searched(text, part).includes(part),
  "string.startsWith(string)": (text: string, part: string) => text.startsWith(part),
  "string.endsWith(string)": (text: string, part: string) => text.endsWith(part),
  "string.charAt(int)": (text: string, at: bigint) => characters(substring(text, at))[0] ?? "",
  "string.indexOf(string)": indexOf,
  "string.indexOf(string, int)": indexOf,
  "string.lastIndexOf(string)": lastIndexOf,
  "string.lastIndexOf(string, int)": lastIndexOf,
  "string.lowerAscii()": (text: string) => mapped(text, (it) => (it < "\x80" ? it.toLowerCase() : it)),
  "string.upperAscii()": (text: string) => mapped(text, (it) => (it < "\x80" ? it.toUpperCase() : it)),
  "string.replace(string, string)": replace,
  "string.replace(string, string, int)": replace,
  "string.split(string)": split,
  "string.split(string, int)": split,
  "string.substring(int)": substring,
  "string.substring(int, int)": substring,
  "string.trim()": trim,
  "string.format(list)": format,
  "list.join()": join,
  "list.join(string)": join,
  "strings.quote(string)": (text: string) => `"${mapped(text, (it) => ESCAPES.get(it) ?? it)}"`,
};

function characters(text: string): string[] {
  spendOnText(text.length);
  return [...text];
}

function mapped(text: string, change: (character: string) => string): string {
  spendOnText(3 * text.length);
  return characters(text).map(change).join("");
}

/** Pays for the worst case of looking for `part`. */
function searched(text: string, part: string): string {
  spend((text.length * part.length) / 100);
  return text;
}

function indexOf(text: string, part: string, from = 0n): bigint {
  if (part === "") return from;
  return positionOf(text, searched(text, part).indexOf(part, offsetOf(text, from)));
}

function lastIndexOf(text: string, part: string, from?: bigint): bigint {
  if (part === "") return from ?? size(text);
  const offset = from === undefined ? undefined : offsetOf(text, from);
  return offset === text.length ? -1n : positionOf(text, searched(text, part).lastIndexOf(part, offset));
}

function offsetOf(text: string, position: bigint): number {
  if (position < 0n) fail(`index out of range: ${position}`);
  return characters(text).slice(0, Number(position)).join("").length;
}

function positionOf(text: string, offset: number): bigint {
  return offset < 0 ? -1n : size(text.slice(0, offset));
}

function substring(text: string, start: bigint, end?: bigint): string {
  const all = characters(text);
  const stop = end ?? BigInt(all.length);
  if (start < 0n || start > stop || stop > all.length) fail(`index out of range: ${start} to ${stop}`);
  return all.slice(Number(start), Number(stop)).join("");
}

function trim(text: string): string {
  const all = characters(text);
  const isKept = (character: string): boolean => !SPACE.test(character);
  return all.slice(all.findIndex(isKept), all.findLastIndex(isKept) + 1).join("");
}

/** @param most how many parts to make, of which the last has the rest. There is no limit if it is negative. */
function split(text: string, separator: string, most = -1n): string[] {
  spend(text.length / Math.max(1, separator.length));
  const parts = separator === "" ? characters(text) : searched(text, separator).split(separator);
  if (most < 0n || most >= parts.length) return parts;
  const last = Number(most) - 1;
  return last < 0 ? [] : [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function replace(text: string, old: string, replacement: string, most = -1n): string {
  const parts = old === "" ? ["", ...split(text, ""), ""] : split(text, old);
  const kept = most < 0n ? [] : parts.splice(Number(most) + 1);
  return [join(parts, replacement), ...kept].join(old);
}

function join(list: List, separator = ""): string {
  for (const item of list) {
    if (typeof item !== "string") fail(`cannot join ${typeOf(item)}`);
    spend(1);
    spendOnText(item.length + separator.length);
  }
  return list.join(separator);
}
