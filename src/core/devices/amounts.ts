import { type Amounts, maxAmounts, scaleAmounts, sumAmounts } from "../model/amounts.ts";
import type { ClaimAllocation } from "../model/devices.ts";
import type { RoleSpec } from "../model/specs.ts";

// A role's requests count only the devices that it is sure to take. These count the rest.

/** The most that some pods may take between them, whichever devices they get. */
export function mostAmountsOf(pods: readonly { readonly role: RoleSpec }[]): Amounts {
  const all: Amounts[] = [];
  const counted = new Set<string>();
  for (const { role } of pods) {
    all.push(role.requests);
    for (const { shared, least, most } of role.claims ?? []) {
      if (shared === undefined || !counted.has(shared)) all.push(most, scaleAmounts(least, -1));
      if (shared !== undefined) counted.add(shared);
    }
  }
  return sumAmounts(all);
}

/** What a pod takes with the devices that it has got. It is the very same object if they add nothing. */
export function amountsWith(requests: Amounts, allocations: readonly ClaimAllocation[] = []): Amounts {
  const parts = new Map<string, number>();
  for (const { devices, follows } of allocations)
    for (const device of follows ? [] : devices)
      parts.set(device.class, (parts.get(device.class) ?? 0) + device.part);
  const adds = [...parts].some(([name, part]) => part > (requests[name] ?? 0));
  return adds ? maxAmounts([requests, Object.fromEntries(parts)]) : requests;
}
