import type { ProblemBody } from "../../src/http/schemas.ts";
import { setClockBy } from "./clock.ts";
import { session, signOut } from "./session.ts";

export class ApiError extends Error {
  /** 0 if no answer came. */
  readonly status: number;
  /** The whole reply, since some problems say more than their detail. */
  readonly problem: object;

  constructor(status: number, detail: string, problem: object = {}) {
    super(detail);
    this.status = status;
    this.problem = problem;
  }
}

/** What is wrong with each field, by its path in the request's body. Each is a sentence, or the rest of one: "must be…". */
export type Faults = NonNullable<ProblemBody["faults"]>;

/** Input that the page itself cannot make into a request. */
export class InputError extends Error {
  readonly faults: Faults;

  constructor(faults: Faults) {
    super(Object.values(faults).join("; "));
    this.faults = faults;
  }
}

export function faultsOf(error: Error | undefined): Faults {
  if (error instanceof InputError) return error.faults;
  const { faults = {} }: Partial<ProblemBody> = error instanceof ApiError ? error.problem : {};
  return faults;
}

interface Call {
  readonly method?: "POST" | "PATCH" | "DELETE";
  readonly body?: object;
  readonly signal?: AbortSignal;
}

const unreachable = (): never => {
  throw new ApiError(0, "the server cannot be reached");
};

/** `path` is under `/v1`. Rejects with an `ApiError`. */
export async function send(path: string, { method, body, signal }: Call = {}): Promise<Response> {
  const asked = session.value;
  const token = asked.state === "open" ? asked.token : null;
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body && { "content-type": "application/json" }),
  };
  const init = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" } as const;
  const response = await fetch(`v1/${path}`, init).catch(unreachable);
  setClockBy(response);
  if (response.ok) return response;

  // A proxy's errors are not problem documents.
  const problem: Partial<ProblemBody> | null = await response.json().catch(() => null);
  const detail = problem?.detail ?? `the server answered ${response.status}`;
  // A late answer about an earlier token says nothing of the present one.
  if (response.status === 401 && session.value === asked) signOut(token && detail);
  throw new ApiError(response.status, detail, problem ?? {});
}

export async function request<T>(path: string, call?: Call): Promise<T> {
  return (await send(path, call)).json().catch(unreachable);
}

/** Leaves out the parameters that are empty. */
export function withQuery(path: string, parameters: Readonly<Record<string, string>>): string {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return query.size > 0 ? `${path}?${query}` : path;
}
