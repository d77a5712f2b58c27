import { MINUTE } from "../core/base/duration.ts";
import type { Labels } from "../core/model/labels.ts";
import type { Availability } from "../engine/ports/outside.ts";

/** By then a call that timed out, or was cut off by a crash, has had whatever effect it will have. */
export const SETTLES_WITHIN_MS = 5 * MINUTE;

export interface Lease {
  readonly id: string;
  /** The name of the client that asked for it. */
  readonly owner: string;
  readonly count: number;
  readonly group: string;
  /**
   * `intended` and `ending` are stored before the outside call that they lead to. A `released` lease is
   * given back once more, later, and is then `closed`: all that is left is to refuse its id.
   */
  readonly state: "intended" | "held" | "ending" | "released" | "closed";
  /** When it entered that state. */
  readonly since: number;
  readonly attributes: Labels;
}

export interface Reading extends Availability {
  /** When the question was put. Nothing that happened later can be relied on to show. */
  readonly asOf: number;
}

/** A `fresh` answer is to a question put after the call. A `recent` one may be some seconds old. */
export type Freshness = "fresh" | "recent";

/**
 * Where one feature's units come from: all that differs between the kinds of provider. Each call has a
 * timeout, and rejects with a `Problem`, whose status is 409 for a plain "no".
 */
export interface Supply {
  /** How long after its grant a lease is sure to show in a reading. */
  readonly showsWithinMs: number;
  read(freshness: Freshness, held: readonly Lease[]): Promise<Reading>;
  /** Missing where nothing can be reserved. May be repeated for one lease. */
  acquire?(lease: Lease): Promise<Labels>;
  /** May be repeated, and follows every `acquire`, however that ended. */
  release?(lease: Lease): Promise<void>;
  /** Gives back what a lease holds by its id alone, where that can be done. A lost database leaves no more of it. */
  releaseUnknown?(id: string): Promise<void>;
}
