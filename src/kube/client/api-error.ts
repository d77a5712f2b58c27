import { z } from "zod";

const Status = z.object({
  message: z.string().optional(),
  reason: z.string().optional(),
  details: z.object({ causes: z.array(z.object({ reason: z.string().optional() })).optional() }).optional(),
});

/** A gateway may answer with a whole page of HTML. */
const LONGEST_PLAIN_MESSAGE = 500;

/** A refusal by the API server. A failure to reach it is an ordinary `Error`. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly reason: string | undefined;
  /** The reasons of the Status's causes, such as `DisruptionBudget`. */
  readonly causes: readonly string[];

  /** `body` is a Status in JSON, or plain text. */
  constructor(status: number, body: string) {
    const { message, reason, details } = parseStatus(body);
    super(message || body.trim().slice(0, LONGEST_PLAIN_MESSAGE) || `HTTP ${status}`);
    this.status = status;
    this.reason = reason;
    this.causes = details?.causes?.flatMap((cause) => cause.reason ?? []) ?? [];
  }
}

function parseStatus(body: string): z.infer<typeof Status> {
  try {
    return Status.parse(JSON.parse(body));
  } catch {
    return {};
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

/** The answer, or nothing if the object is not there. */
export function unlessNotFound<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
}
