/** Nothing for text that breaks the rule. */
type Parse<T> = (text: string) => T | undefined;

/**
 * Parses a mark, if it is there. A value that does not parse is reported with the rule, and gives nothing.
 * @param overriding a value that goes before the one that the pod has
 */
export type ReadMark = <T>(name: string, rule: string, parse: Parse<T>, overriding?: string) => T | undefined;

/** A label's value is checked by the API server, but a group or a hold can be named in an annotation too. */
export const NAME = /^[\w.-]{1,253}$/;

export const LABEL_KEY = /^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

export const MOST_PODS = 100_000;
export const SIZE_RULE = `a whole number from 1 to ${MOST_PODS.toLocaleString("en")}`;
export const DURATION_RULE = "a duration such as 90s, 15m or 1h30m";
export const TRUTH_RULE = '"true" or "false"';

export function wholeUpTo(most: number, least = 1): Parse<number> {
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined;
}

export function matching(pattern: RegExp): Parse<string> {
  return (text) => (pattern.test(text) ? text : undefined);
}

/** Reads a mark that names a topology. */
export function readLabelKey(read: ReadMark, name: string): string | undefined {
  return read(name, "the key of a node label", matching(LABEL_KEY));
}

export function oneOf<T extends string>(values: readonly T[]): Parse<T> {
  return (text) => values.find((value) => value === text);
}

export function truth(text: string): boolean | undefined {
  return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined;
}
