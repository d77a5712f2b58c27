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

/** Reports each version of each claim, before any pod can find it. */
export function claimFeed(
  catalog: Catalog,
  report: (event: ClusterEvent) => void,
): Feed<KubeResourceClaim, TranslatedClaim> {
  return new Feed(catalog, {
    trim: trimClaim,
    translate: translateClaim,
    put(claim, _version, changed) {
      if (!changed) return;
      report({ type: "resourceClaim", uid: claim.uid, claim });
      catalog.publish(RESOURCE_CLAIMS, claim.namespace, claim.name, factsOf(claim));
    },
    remove({ uid, namespace, name }) {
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
