import { InvalidArgumentError } from "commander";
import { parseDuration } from "../../core/base/duration.ts";

/** Reads a date, a time or how long ago. Whether it is a real date is left to the API. */
export function toPastTime(text: string): string {
  const agoMs = parseDuration(text);
  if (agoMs !== undefined) return new Date(Date.now() - agoMs).toISOString();
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return `${text}T00:00:00Z`;
  if (/^\d{4}-\d\d-\d\dT/.test(text)) return text;
  throw new InvalidArgumentError("Write it as 2027-01-15, 2027-01-15T09:00:00Z or 30d.");
}
