import type { Pod } from "../../core/model/specs.ts";
import type { WriteResult } from "../../engine/ports/cluster.ts";
import { ApiError } from "./client.ts";

/** An annotation that is written only in order to change an object's version. */
export const FENCE = "berth.dev/fence";

export function podPath({ namespace, name }: Pick<Pod, "namespace" | "name">): string {
  return `/api/v1/namespaces/${namespace}/pods/${name}`;
}

const DONE: WriteResult = { result: "done" };

/** These say nothing about the request itself, so the same one may succeed later. */
const PASSING = [401, 404, 408, 409, 429];

/** What came of a write. @param moot tells an error that means the write is no longer needed */
export async function attempt(
  write: Promise<unknown>,
  moot?: (error: ApiError) => boolean,
): Promise<WriteResult> {
  try {
    await write;
    return DONE;
  } catch (error) {
    const cause = (error as Error).message;
    if (!(error instanceof ApiError)) return { result: "unknown", cause };
    if (moot?.(error)) return DONE;
    // An admission webhook chooses its own status code.
    const refused =
      (error.status < 500 && !PASSING.includes(error.status)) || cause.includes("denied the request");
    return { result: refused ? "refused" : "unknown", cause };
  }
}

/** The object has gone, or its name is now another's. */
export function isGone({ status, message }: ApiError): boolean {
  return status === 404 || ((status === 409 || status === 422) && /\buid\b/i.test(message));
}

/** The object is no longer at the version that the write named. */
export function isOutdated(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    error.status === 409 &&
    error.message.includes("the object has been modified")
  );
}
