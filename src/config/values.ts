import { z } from "zod";
import { parseDuration } from "../core/base/duration.ts";

const DURATION_RULE = "must be a duration such as 90s, 15m or 1h30m";

/** In milliseconds. */
export const DurationOrZero = z.string(DURATION_RULE).transform(parseDuration).pipe(z.number(DURATION_RULE));

export const Duration = DurationOrZero.pipe(z.number().positive(DURATION_RULE));

export const Name = z.string().min(1);

export const NodeSelector = z.record(Name, z.string("must be text; put it in quotes"));
