import { z } from "zod";

// The parts of requests and replies that the scheduler's API and the hub's have in common.

export const DEFAULT_LIMIT = 100;

export const Namespace = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "is not the name of a namespace");
export const Time = z.iso.datetime();

export const NoContent = z.undefined().describe("It is done");

export const ProblemBody = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  faults: z
    .record(z.string(), z.string())
    .optional()
    .describe("What is wrong with each part of the request, by its path, such as shapes/0/name"),
});
export type ProblemBody = z.infer<typeof ProblemBody>;

/** Every route's other replies. */
export const PROBLEMS = {
  default: {
    description: "An RFC 9457 problem",
    content: { "application/problem+json": { schema: ProblemBody } },
  },
};
