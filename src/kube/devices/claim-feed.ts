import { ensure } from "../../core/base/collections.ts";
import { MOST_USERS } from "../../core/model/devices.ts";
import type { ClusterEvent } from "../../engine/ports/cluster.ts";
import { type Catalog, derived } from "../cache/catalog.ts";
import { Feed } from "../cache/feed.ts";
import type { KubeResourceClaim } from "./api.ts";
import { type TranslatedClaim, translateClaim, trimClaim } from "./claim.ts";

/** What a pod reads of a claim. For a pod's own claim, that does not change as it is allocated. */
export interface ClaimFacts
  extends Pick<TranslatedClaim, "uid" | "spec" | "owner" | "generated" | "deleting"> {
  /** It is a shared claim that has its devices. */
  readonly settled: boolean;
  /** Its users, if it can have no more. */
  readonly full: readonly string[] | undefined;
}

export const RESOURCE_CLAIMS = derived<ClaimFacts>("resource claims");

/** The claims that have been made for one pod each: their UIDs by name, by that pod's UID. */
export type GeneratedClaims = Map<string, Map<string, string>>;

/** Reports each version of each claim, before any pod can find it. */
export function claimFeed(
  catalog: Catalog,
  report: (event: ClusterEvent) => void,
  generated: GeneratedClaims = new Map(),
): Feed<KubeResourceClaim, TranslatedClaim> {
  return new Feed(catalog, {
    trim: trimClaim,
    translate: translateClaim,
    put(claim, _version, changed) {
      if (!changed) return;
      if (claim.generated && claim.owner)
        ensure(generated, claim.owner, () => new Map()).set(claim.name, claim.uid);
      report({ type: "resourceClaim", uid: claim.uid, claim });
      catalog.publish(RESOURCE_CLAIMS, claim.namespace, claim.name, factsOf(claim));
    },
    remove({ uid, namespace, name, owner = "" }) {
      if (generated.get(owner)?.delete(name) && generated.get(owner)?.size === 0) generated.delete(owner);
      report({ type: "resourceClaim", uid, claim: undefined });
      catalog.publish(RESOURCE_CLAIMS, namespace, name, undefined);
    },
  });
}

function factsOf({ uid, spec, owner, generated, deleting, allocation, users }: TranslatedClaim): ClaimFacts {
  const settled = !generated && allocation !== undefined;
  return {
    uid,
    spec,
    owner,
    generated,
    deleting,
    settled,
    full: users.length < MOST_USERS ? undefined : users,
  };
}
