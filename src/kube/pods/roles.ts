import { Cache } from "../../core/base/collections.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { makeRole, type Role, type RoleSpec } from "../../core/model/specs.ts";
import { rememberingLast } from "../cache/same.ts";
import { splitRequests } from "../marks/pool-marks.ts";
import type { KubePod } from "../objects/wire.ts";
import { effectiveRequests, type Requesting, requestingPartOf } from "./requests.ts";

const ROLES_PER_SWEEP = 10_000;

/** The costly steps in making a pod's role. */
export interface Roles {
  requestsOf(pod: KubePod): { readonly ofNode: Amounts; readonly ofPools: Amounts };
  roleOf(spec: RoleSpec): Role;
}

export const FRESH_ROLES: Roles = {
  requestsOf: (pod) => splitRequests(effectiveRequests(pod)),
  roleOf: makeRole,
};

/** For a stream of pods, in which a gang's come together. Those that are alike share one role, and the work for it. */
export function sharedRoles(): Roles {
  const roles = new Cache<Role>();
  let made = 0;
  const requestsOf = rememberingLast((pod: Requesting) => splitRequests(effectiveRequests(pod)));
  return {
    requestsOf: (pod) => requestsOf(requestingPartOf(pod)),
    roleOf: rememberingLast((spec) => {
      if (++made % ROLES_PER_SWEEP === 0) roles.sweep();
      const role = makeRole(spec);
      return roles.get(role.key, () => role);
    }),
  };
}
