import { z } from "zod";
import { LONGEST_DURATION_MS, parseDuration, SECOND } from "../../core/base/duration.ts";
import { parseMillis } from "../../kube/objects/quantity.ts";

/** A kind of value that a trace holds. */
export interface Kind<T> {
  /** Ends the sentence "… but must be". */
  readonly rule: string;
  parse(text: string): T | undefined;
}

export function readValue<T>(line: number, name: string, text: string, { rule, parse }: Kind<T>): T {
  const value = parse(text);
  if (value !== undefined) return value;
  // A spreadsheet writes 1,234.5 or 1 234,5 by its locale, and to guess which would be to misread some.
  const localized = /^\d+([,\s']\d|\.\d{3}[,.])[\d.,\s']*$/.test(text);
  const hint = localized ? ". Write numbers with a decimal point and no thousands separator" : "";
  throw new Error(`line ${line}: ${name} is ${quote(text)}, but must be ${rule}${hint}`);
}

export function quote(text: string): string {
  return text === "" ? "empty" : JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

function decimal(text: string, least: number, most: number): number | undefined {
  const value = DECIMAL.test(text) ? Number(text) : Number.NaN;
  return value >= least && value <= most ? value : undefined;
}

export const TEXT: Kind<string> = { rule: "filled in", parse: (text) => text || undefined };

export function whole(least: number, most: number): Kind<number> {
  return {
    rule: `a whole number from ${least.toLocaleString("en")} to ${most.toLocaleString("en")}`,
    parse(text) {
      const value = decimal(text, least, most);
      return Number.isInteger(value) ? value : undefined;
    },
  };
}

/** Read as milliseconds, like every time here. */
export const SECONDS: Kind<number> = {
  rule: "a number of seconds, from 0 up to 100 years' worth",
  parse(text) {
    const seconds = decimal(text, 0, LONGEST_DURATION_MS / SECOND);
    return seconds && Math.round(seconds * SECOND);
  },
};

export const DURATION: Kind<number> = {
  rule: "seconds, or a duration such as 90s, 15m or 1h30m, up to 100 years",
  parse: (text) => SECONDS.parse(text) ?? parseDuration(text),
};

const RFC_3339 = z.iso.datetime({ offset: true });

export const DATE: Kind<number> = {
  rule: "an RFC 3339 time with its offset, such as 2026-01-31T09:30:00Z",
  parse(text) {
    const { data } = RFC_3339.safeParse(text.toUpperCase().replace(" ", "T"));
    return data === undefined ? undefined : Date.parse(data);
  },
};

export const TRUTH: Kind<boolean> = {
  rule: "true or false",
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined),
};

export const QUANTITY: Kind<bigint> = { rule: "a quantity such as 2, 500m or 16Gi", parse: parseMillis };
