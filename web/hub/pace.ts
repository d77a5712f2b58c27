import { SECOND } from "../../src/core/base/duration.ts";

/** The hub has no event stream. */
export const POLL_MS = 3 * SECOND;
