import { STATUS_CODES } from "node:http";
import type { FastifyError, FastifyReply, FastifyRequest, FastifySchemaValidationError } from "fastify";
import { SECOND } from "../core/base/duration.ts";
import { NotReady } from "../engine/ports/view.ts";
import type { ProblemBody } from "./schemas.ts";

const MOST_FAULTS = 10;

/** A refusal whose message is meant for the caller. Its cause goes only to the log. */
export class Problem extends Error {
  readonly status: number;
  /** Further members of the reply. */
  readonly more: object | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(
    status: number,
    detail: string,
    options?: ErrorOptions & { more?: object; retryAfterMs?: number },
  ) {
    super(detail, options);
    this.status = status;
    this.more = options?.more;
    this.retryAfterMs = options?.retryAfterMs;
  }
}

/** Refuses parts of a request, each by its path, so that a form can mark their fields. */
function invalid(faults: readonly (readonly [path: string, words: string])[]): Problem {
  const detail = faults.map((fault) => fault.filter(Boolean).join(": ")).join("; ");
  return new Problem(400, detail, { more: { faults: Object.fromEntries(faults) } });
}

/** Answers any error in the form of RFC 9457. */
export function sendProblem(
  error: FastifyError | Problem,
  request: FastifyRequest,
  reply: FastifyReply,
): void {
  const { status, message, cause, more, retryAfterMs } = error instanceof Problem ? error : toProblem(error);
  if (cause) request.log.error({ err: cause }, `${request.method} ${request.routeOptions.url} failed`);
  if (status === 401) reply.header("www-authenticate", "Bearer");
  if (status === 503) reply.header("retry-after", "1");
  if (retryAfterMs !== undefined) reply.header("retry-after", Math.ceil(retryAfterMs / SECOND));
  const body: ProblemBody = {
    type: "about:blank",
    title: STATUS_CODES[status] ?? "",
    status,
    detail: message,
    ...more,
  };
  reply.code(status).type("application/problem+json").send(body);
}

function toProblem(error: FastifyError): Problem {
  if (error instanceof NotReady) return new Problem(503, error.message);
  const { statusCode = 500, validation, message } = error;
  if (validation) {
    const faults = validation.slice(0, MOST_FAULTS);
    return invalid(faults.map((fault) => [fault.instancePath.slice(1), wordsFor(fault) ?? "is not valid"]));
  }
  if (statusCode < 500) return new Problem(statusCode, message);
  return new Problem(500, "something went wrong in Berth; its log has the details", { cause: error });
}

/** Zod says only that a record's key is invalid, and keeps the reason inside. */
function wordsFor({ keyword, message, params }: FastifySchemaValidationError): string | undefined {
  return keyword === "invalid_key" ? (params.issues as { message: string }[])[0]?.message : message;
}
