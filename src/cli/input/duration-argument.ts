import { InvalidArgumentError } from "commander";
import { parseDuration, SECOND } from "../../core/base/duration.ts";

/** Reads a flag's value as milliseconds. */
export function toDurationMs(text: string): number {
  const ms = parseDuration(text) ?? 0;
  if (ms < SECOND) throw new InvalidArgumentError("Write it as 90s, 15m or 1h30m, and at least 1s.");
  return ms;
}
