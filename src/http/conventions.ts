import { type FastifyBaseLogger, type FastifyInstance, LogController } from "fastify";
import { validatorCompiler } from "fastify-type-provider-zod";
import { writeLongListsInSlices } from "./long-json.ts";
import { sendProblem } from "./problem.ts";

// What the API and the pods' listener have in common.

export function commonOptions(log: FastifyBaseLogger) {
  return {
    loggerInstance: log,
    // Two lines for each request would bury the scheduler's own.
    logController: new LogController({ disableRequestLogging: true }),
    frameworkErrors: sendProblem,
    // Fastify's own 503 is not a problem document.
    return503OnClosing: false,
    // Otherwise a client that connects and says nothing would hold up the shutdown.
    forceCloseConnections: true,
  };
}

export function useCommonHandlers(app: FastifyInstance): void {
  app.setValidatorCompiler(validatorCompiler);
  // The schemas type every reply already. To parse a long list again would stall the scheduler.
  app.setSerializerCompiler(() => JSON.stringify);
  app.addHook("preSerialization", writeLongListsInSlices);
  app.setErrorHandler(sendProblem);
}
