import { z } from "zod";
import type { QueueFigures } from "../engine/ports/outside.ts";

const LONGEST_QUEUE_SECONDS = 366 * 24 * 3600;
const LONGEST_QUEUE = 1_000_000;

/** The queue behind a pool. Many languages write what they do not know as null. */
export const QUEUE_FIELDS = {
  queueSeconds: z
    .number()
    .min(0)
    .max(LONGEST_QUEUE_SECONDS)
    .nullish()
    .describe("How long a task that is submitted now would wait"),
  queueLength: z
    .int()
    .min(0)
    .max(LONGEST_QUEUE)
    .nullish()
    .describe("How many tasks it would find ahead of it"),
};

/** Leaves out what is unknown. */
export function queueOf({
  queueSeconds,
  queueLength,
}: z.infer<z.ZodObject<typeof QUEUE_FIELDS>>): QueueFigures {
  return {
    ...(typeof queueSeconds === "number" && { queueSeconds }),
    ...(typeof queueLength === "number" && { queueLength }),
  };
}
