import type { Labels } from "../core/model/labels.ts";

/** What it takes to give back a pool's leases once the config no longer names it. */
export interface KnownPool {
  readonly name: string;
  readonly type: string;
  readonly attributes: Labels;
  readonly provider: {
    readonly url: string;
    readonly tokenFile?: string;
    readonly caFile?: string;
    readonly timeout: number;
  } | null;
}
