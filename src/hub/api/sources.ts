import type { Hub } from "../hub.ts";
import type { Manifest } from "../requests.ts";
import type { ClaimObject } from "../schemas.ts";
import type { Callers } from "./callers.ts";

/** The gang that a manifest makes, if that can be told. Its shapes are not checked yet. */
export type ReadGang = (
  manifest: Manifest,
  claims?: readonly ClaimObject[],
) => { shapes: unknown; timeLimitMs?: number } | undefined;

/** What the routes are given. */
export interface Sources {
  readonly hub: Hub;
  readonly callers: Callers;
  readonly readGang: ReadGang;
}
