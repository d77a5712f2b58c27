import { groupBy } from "../../core/base/collections.ts";
import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { ClaimAllocation } from "../../core/model/devices.ts";
import { signatureOf } from "../cluster/resource-claims.ts";
import type { Group } from "../group/group.ts";
import type { Member, PlacedMember } from "../group/member.ts";
import type { ClaimWrite, ResourceClaim } from "../ports/cluster.ts";
import type { State, Uses } from "../state/state.ts";
import { Rivals } from "./device-clashes.ts";
import { refuse } from "./placement.ts";

// A placement's devices, from the commit until its pod is bound. The API server lets anybody allocate a device
// twice, so Berth writes its claims, waits until the watch shows them, and binds only if no other claim has the same.

/** As in kube-scheduler. */
const BINDING_CONDITIONS_MS = 10 * MINUTE;
/** A write that the watch has not shown by then may have been undone. */
const WATCH_LAG_MS = 5 * SECOND;

/** One of a member's claims. The claim itself is missing if it is an implied one that has yet to be made. */
interface Use {
  readonly member: PlacedMember;
  readonly allocation: ClaimAllocation;
  readonly claim: ResourceClaim | undefined;
}

/** Writes the claims that the members still lack, and returns the members that have all of their devices. */
export function allocateDevices(
  state: State,
  group: Group,
  members: readonly PlacedMember[],
): PlacedMember[] {
  const { resourceClaims, agenda } = state;
  const usesOf = (member: PlacedMember): Use[] =>
    member.placement.devices?.map((allocation) => ({
      member,
      allocation,
      claim: resourceClaims.of(member, allocation),
    })) ?? [];
  const uses = members.flatMap(usesOf);
  const clashes = clashesOf(state, uses);
  const faults = members.flatMap((member) => {
    const fault = faultOf(state, member) ?? clashes.get(member);
    if (fault) refuse(state, group, member, fault);
    return fault ?? [];
  });
  if (faults.length > 0) return [];

  const isWritten = ({ member: { pod, placement }, allocation, claim }: Use): boolean =>
    Boolean(placement.written?.has(keyOf(allocation)) && claim?.users.includes(pod.uid));
  const lacking = uses.filter(
    (use) => !use.member.placement.pretended && (!isWritten(use) || use.claim?.pending),
  );
  const unwritten = lacking.filter((use) => !isWritten(use));
  write(state, group, unwritten);
  for (const { member, claim } of lacking)
    if (claim?.pending) agenda.addAt(group, member.placement.since + BINDING_CONDITIONS_MS);
  const waiting = new Set(lacking.map(({ member }) => member));
  return members.filter((member) => !waiting.has(member));
}

/** Takes in that some claims have been written. */
export function confirmWrites(
  { groups, agenda }: Uses<"groups" | "agenda">,
  writes: readonly ClaimWrite[],
): void {
  for (const { allocation, pods } of writes) {
    for (const { group, member } of pods.flatMap(({ uid }) => groups.find(uid) ?? [])) {
      if (member.placement?.step !== "sent") continue;
      member.placement.written = (member.placement.written ?? new Set<string>()).add(keyOf(allocation));
      agenda.add(group);
    }
  }
}

function keyOf({ shared, claim }: ClaimAllocation): string {
  return shared ?? claim;
}

/** The members that share a claim are written to it together, by the first of them. */
function write(state: State, group: Group, uses: readonly Use[]): void {
  const { resourceClaims, journal, agenda, now } = state;
  const writes = Array.from(groupBy(uses, ({ claim, member }) => claim ?? member).values(), (all) => {
    const pods = all.map(({ member: { pod } }) => ({ uid: pod.uid, name: pod.name }));
    return { ...all[0], pods, sharers: all.map(({ member }) => member) };
  });
  for (const [member, own] of groupBy(writes, ({ member }) => member)) {
    const { pod, version, placement } = member;
    const dueAt = Math.max(
      placement.retry?.at ?? now,
      (placement.allocatedAt ?? -Infinity) + WATCH_LAG_MS,
      ...own.map(({ claim }) => busyUntil(state, claim, member)),
    );
    if (dueAt > now) agenda.addAt(group, dueAt);
    if (dueAt > now || member.effect) continue;
    for (const sharer of own.flatMap(({ sharers }) => sharers)) sharer.placement.step = "sent";
    for (const { claim, allocation } of own)
      if (claim && allocation.shared !== undefined) resourceClaims.writers.set(claim.uid, pod.uid);
    const claims = own.map(({ claim, allocation, pods }): ClaimWrite => ({ claim, allocation, pods }));
    member.effect = { type: "allocate", pod, version, node: placement.node, claims };
    journal.effects.push(member.effect);
  }
}

/** Of the writes to one version of a claim only one lands, so the groups that share it take turns. */
function busyUntil(
  { resourceClaims, groups, now }: Uses<"resourceClaims" | "groups">,
  claim: ResourceClaim | undefined,
  member: Member,
): number {
  const writer = groups.find(resourceClaims.writers.get(claim?.uid ?? "") ?? "")?.member;
  if (!writer || writer === member) return -Infinity;
  return (
    (writer.effect?.type === "allocate" ? now : (writer.placement?.allocatedAt ?? -Infinity)) + WATCH_LAG_MS
  );
}

/** By member: which of its devices other claims have. */
function clashesOf(
  { resourceClaims, timeline }: Uses<"resourceClaims" | "timeline">,
  uses: readonly Use[],
): Map<Member, string> {
  const contested = uses.filter(({ allocation, claim }) => resourceClaims.isContested(allocation, claim));
  const rivals = new Rivals(
    resourceClaims.competingFor(contested.flatMap(({ allocation }) => allocation.devices)),
  );
  return new Map(
    contested.flatMap(({ member, allocation, claim }) => {
      const clash = rivals.clashWith(
        allocation,
        claim,
        timeline.graph.find(member.placement.node)?.inventory,
      );
      return clash ? [[member, clash]] : [];
    }),
  );
}

/** Why else a member that is not bound yet cannot have the devices that were chosen for it. */
function faultOf(state: Uses<"resourceClaims" | "timeline">, member: PlacedMember): string | undefined {
  const { resourceClaims, timeline, now } = state;
  const { pod, placement } = member;
  const { devices = [], since } = placement;
  const node = timeline.graph.find(placement.node);
  const needs = node && (node.inventory || pod.role.claims) && timeline.graph.deviceNeeds(pod.role);
  if (needs && devices.length === 0 && needs.offer(node).claims.length > 0)
    return "its devices have been taken";
  for (const allocation of devices) {
    const claim = resourceClaims.of(member, allocation);
    if (claim?.allocation && signatureOf(claim.allocation) !== signatureOf(allocation))
      return `ResourceClaim ${claim.name} has been given other devices`;
    if (needs && !claim?.allocation && !needs.isOffered(node, allocation))
      return "its devices are no longer on offer";
    if (claim?.failure) return `the devices of ResourceClaim ${claim.name} have failed with ${claim.failure}`;
    if (claim?.pending && since + BINDING_CONDITIONS_MS <= now)
      return `the devices of ResourceClaim ${claim.name} are not ready after ${formatDuration(BINDING_CONDITIONS_MS)}`;
  }
  return undefined;
}
