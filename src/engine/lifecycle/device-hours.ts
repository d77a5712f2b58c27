import { amountsWith } from "../../core/devices/amounts.ts";
import type { Group } from "../group/group.ts";
import { hasPlacement, type Member, type PlacedMember } from "../group/member.ts";
import type { MemberClaim } from "../ports/records.ts";
import type { Uses } from "../state/state.ts";
import type { Use } from "./bill.ts";
import { bill } from "./bill.ts";

// Who is charged for a claim's devices, where the plan does not say. One member at a time pays for a shared claim.

/** A pod that was found bound has whatever its claims have. */
export function adoptClaims(
  { resourceClaims, journal }: Uses<"resourceClaims" | "journal">,
  member: PlacedMember,
): void {
  const { pod, placement } = member;
  if (placement.step !== "bound" || placement.devices) return;
  const reserved = [...resourceClaims.reservedFor(pod.uid)];
  placement.devices = [...(pod.resourceClaims ?? [])].flatMap(([claim, uid]) => {
    const allocation = reserved.find((some) => some.uid === uid)?.allocation;
    return allocation ? { ...allocation, claim, follows: allocation.shared !== undefined } : [];
  });
  journal.members.save(pod.uid, member);
}

/** Has the first of the members that share a claim pay from now on, unless one does. */
export function findPayer({ journal, now }: Uses<"journal">, key: string, sharers: readonly Member[]): void {
  const placed = sharers
    .filter(hasPlacement)
    .filter(({ placement }) => placement.devices?.some(({ shared }) => shared === key));
  const pays = ({ shared, follows, paysFrom }: MemberClaim): boolean =>
    shared === key && (!follows || paysFrom !== undefined);
  const heir = placed.find(({ stopping }) => !stopping) ?? placed[0];
  if (!heir || placed.some(({ placement }) => placement.devices?.some(pays))) return;
  heir.placement.devices = heir.placement.devices?.map((it) =>
    it.shared === key ? { ...it, paysFrom: now } : it,
  );
  journal.members.save(heir.pod.uid, heir);
}

/** Charges a group for a member's pod, and for the shared claims that it has taken over. */
export function billMember(
  state: Uses<"tenants" | "timeline">,
  group: Group,
  use: Use,
  claims: readonly MemberClaim[] = [],
): void {
  bill(state, group, use);
  for (const { paysFrom, follows, ...allocation } of claims)
    if (paysFrom !== undefined)
      bill(state, group, {
        ...use,
        amounts: amountsWith({}, [allocation]),
        from: Math.max(use.from, paysFrom),
      });
}
