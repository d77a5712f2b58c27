import { z } from "zod";
import { parseDuration } from "../core/base/duration.ts";

const DURATION_RULE = "must be a duration such as 90s, 15m or 1h30m";

/** In milliseconds. */
export const DurationOrZero = z
  .string(DURATION_RULE)
  .meta({ title: "duration" })
  .transform(parseDuration)
  .pipe(z.number(DURATION_RULE));

export const Duration = DurationOrZero.pipe(z.number().positive(`${DURATION_RULE}, and above zero`));

export const Name = z.string().min(1);

const LabelValue = z.string({
  error: ({ input }) =>
    typeof input === "object"
      ? "must be one label's value, as in a pod's nodeSelector"
      : "must be text; put it in quotes",
});

export const NodeSelector = z.record(Name, LabelValue, {
  error: ({ code }) => (code === "invalid_type" ? "must be labels, such as { zone: a }" : undefined),
});
