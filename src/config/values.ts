import { z } from "zod";
import { parseDuration } from "../core/base/duration.ts";

const DURATION_RULE = "must be a duration such as 90s, 15m or 1h30m";

/** In milliseconds. */
export const Duration = z
  .string(DURATION_RULE)
  .transform(parseDuration)
  .pipe(z.number(DURATION_RULE).positive(DURATION_RULE));

export const Name = z.string().min(1);
