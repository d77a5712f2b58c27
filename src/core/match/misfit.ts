import type { Role } from "../model/specs.ts";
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
  /** Each role fits, but not all of them together. */
  | { readonly kind: "packing"; readonly roles: number }
  /** The search gave up, so there may be a placement all the same. */
  | { readonly kind: "undecided"; readonly refusals: Refusals }
  /** It fits now, but not for long enough. `firm`: some room is reserved for a maintenance or a hold, and not only for groups. */
  | { readonly kind: "reserved"; readonly pool?: string; readonly firm?: boolean };
