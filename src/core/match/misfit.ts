import type { Role } from "../model/specs.ts";
import type { Slice } from "../slices/slices.ts";
import type { Refusals } from "../timeline/census.ts";

/** Why a gang has no placement, with the counts that the search gathered. */
export type Misfit =
  /** One role is short of room, even with the cluster to itself. */
  | {
      readonly kind: "room";
      readonly role: Role;
      readonly needed: number;
      readonly fits: number;
      readonly refusals: () => Refusals;
    }
  /** Pod rules refused the nodes that have room. */
  | { readonly kind: "rules"; readonly refusals: Refusals }
  /** No one domain of the required level holds the gang. */
  | { readonly kind: "topology"; readonly key: string }
  /** Too few domains have room for its slices. The counts are missing where it is not one lot alone that is short. */
  | {
      readonly kind: "slices";
      readonly slice: Slice;
      readonly counts?: { readonly needed: number; readonly fits: number };
      /** The level that the whole gang requires. */
      readonly within?: string;
    }
  /** Each role fits, but not all of them together. */
  | { readonly kind: "packing"; readonly roles: number }
  /** The search gave up, so there may be a placement all the same. */
  | { readonly kind: "undecided"; readonly refusals: Refusals }
  /** It fits now, but not for long enough. */
  | {
      readonly kind: "reserved";
      readonly pool?: string;
      /** Some room is reserved for a maintenance or a hold, and not only for groups. */
      readonly firm?: boolean;
      /** Set, with `needed`, if a count of this role's room was enough to tell. */
      readonly role?: Role;
      readonly needed?: number;
    };
