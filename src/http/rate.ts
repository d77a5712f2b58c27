import rateLimit from "@fastify/rate-limit";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { formatDuration, SECOND } from "../core/base/duration.ts";
import { Problem } from "./problem.ts";

const WINDOW_MS = 10 * SECOND;

/** Names the caller, or rejects with a `Problem`. */
export type Identify = (request: FastifyRequest) => Promise<string>;

/**
 * Turns strangers and floods away from every route of a plugin, before the body is read.
 * @param most requests from one caller in 10 seconds
 */
export async function admitCallers(app: FastifyInstance, most: number, identify: Identify): Promise<void> {
  app.decorateRequest("caller", "");
  app.addHook("onRequest", async (request) => request.setDecorator("caller", await identify(request)));
  await app.register(rateLimit, {
    max: most,
    timeWindow: WINDOW_MS,
    hook: "preParsing",
    keyGenerator: callerOf,
    errorResponseBuilder: () =>
      new Problem(429, `a caller may make ${most} requests in ${formatDuration(WINDOW_MS)}; slow down`),
  });
}

export function callerOf(request: FastifyRequest): string {
  return request.getDecorator<string>("caller");
}
