import { STATUS_CODES } from "node:http";
import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import type { ProblemBody } from "./schemas.ts";

/** A refusal whose message is meant for the caller. Its cause goes only to the log. */
export class Problem extends Error {
  readonly status: number;

  constructor(status: number, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.status = status;
  }
}

/** Answers any error in the form of RFC 9457. */
export function sendProblem(
  error: FastifyError | Problem,
  request: FastifyRequest,
  reply: FastifyReply,
): void {
  const { status, message, cause } = error instanceof Problem ? error : toProblem(error);
  if (cause) request.log.error({ err: cause }, `${request.method} ${request.routeOptions.url} failed`);
  if (status === 401) reply.header("www-authenticate", "Bearer");
  if (status === 503) reply.header("retry-after", "1");
  const body: ProblemBody = {
    type: "about:blank",
    title: STATUS_CODES[status] ?? "",
    status,
    detail: message,
  };
  reply.code(status).type("application/problem+json").send(body);
}

function toProblem(error: FastifyError): Problem {
  const { statusCode = 500, validation, message } = error;
  if (validation) {
    const faults = validation.map(({ instancePath, message }) => [instancePath.slice(1), message]);
    return new Problem(400, faults.map((fault) => fault.filter(Boolean).join(": ")).join("; "));
  }
  if (statusCode < 500) return new Problem(statusCode, message);
  return new Problem(500, "something went wrong in Berth; its log has the details", { cause: error });
}
