import type { Settings } from "../../../engine/ports/settings.ts";
import type { MemoryOutside } from "../../memory-outside.ts";
import type { Amounts } from "./amounts.ts";
import type { Books } from "./books.ts";
import type { Complain } from "./findings.ts";
import type { Witness } from "./witness.ts";

/** What the checkers have to go by. */
export interface Evidence {
  readonly witness: Witness;
  readonly books: Books;
  readonly outside: MemoryOutside;
  readonly settings: Settings;
  /** By namespace, for those that are listed. */
  readonly lineages: ReadonlyMap<string, readonly [Tenant, ...Tenant[]]>;
  /** Units in each pool, by resource name. */
  readonly poolSizes: Amounts;
  /** No event reaches Berth later than this. */
  readonly lagMs: number;
  /**
   * How long Berth may take to act on a change: a pod's grace, the minute for which a replacement is waited for or a
   * group backs off, a victim's grace, and the slowest calls.
   */
  readonly settleMs: number;
  readonly complain: Complain;
}

export interface Tenant {
  readonly name: string;
  /** Its own, and those of all below it. */
  readonly namespaces: readonly string[];
  readonly hasChildren?: boolean;
  readonly limit: Amounts;
  readonly guaranteed: Amounts;
  /** The resources that it, or one below it, is guaranteed on some flavor. */
  readonly assured: readonly string[];
  /** Amounts times hours in a day. */
  readonly budget?: Amounts;
  readonly minRunTimeMs?: number;
}
