import { groupBy } from "../../core/base/collections.ts";
import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import { signatureOf } from "../cluster/resource-claims.ts";
import type { Group } from "../group/group.ts";
import { awaitsBinding, hasPlacement, type Member, type PlacedMember } from "../group/member.ts";
import type { ClaimWrite, ResourceClaim } from "../ports/cluster.ts";
import type { State, Uses } from "../state/state.ts";
import { Rivals, settleClashes } from "./device-clashes.ts";
import { adoptClaims, findPayer } from "./device-hours.ts";
import { occupy, refuse } from "./placement.ts";

// A placement's devices, from the commit until they are given back. The API server lets anybody allocate a device
// twice, so Berth writes its claims, waits until the watch shows them, and binds only if no other claim has the same.

/** As in kube-scheduler. */
const BINDING_CONDITIONS_MS = 10 * MINUTE;
/** A write that the watch has not shown by then may have been undone. */
const WATCH_LAG_MS = 5 * SECOND;

type Parts = Uses<"resourceClaims" | "timeline">;

/** Writes the claims that the members still lack, and returns the members that have all of their devices. */
export function allocateDevices(
  state: State,
  group: Group,
  members: readonly PlacedMember[],
): PlacedMember[] {
  const { resourceClaims, journal, agenda, now } = state;
  const chosen = members.flatMap(
    ({ placement }) => placement.devices?.flatMap(({ devices }) => devices) ?? [],
  );
  const rivals = new Rivals(resourceClaims.competingFor(chosen));
  const faults = members.flatMap((member) => {
    const fault = faultOf(state, member, rivals);
    if (fault) refuse(state, group, member, fault);
    return fault ?? [];
  });
  if (faults.length > 0) return [];

  const real = members.filter(({ placement }) => !placement.pretended);
  const lacking = real.flatMap((member) =>
    (member.placement.devices ?? []).flatMap((allocation) => {
      const claim = resourceClaims.of(member, allocation);
      return claim?.users.includes(member.pod.uid) && !claim.pending ? [] : { member, allocation, claim };
    }),
  );
  // The members that share a claim are written to it together, by the first of them.
  const unwritten = lacking.filter(({ member, claim }) => !claim?.users.includes(member.pod.uid));
  const writes = Array.from(groupBy(unwritten, ({ claim, member }) => claim ?? member).values(), (all) => {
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
  for (const { member, claim } of lacking)
    if (claim?.pending) agenda.addAt(group, member.placement.since + BINDING_CONDITIONS_MS);
  const waiting = new Set(lacking.map(({ member }) => member));
  return members.filter((member) => !waiting.has(member));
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

/** Why a member that is not bound yet cannot have the devices that were chosen for it. */
function faultOf(state: Parts, member: PlacedMember, rivals: Rivals): string | undefined {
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
    if (needs && !claim?.allocation && !allocation.follows && !needs.isOffered(node, allocation))
      return "its devices are no longer on offer";
    if (claim?.failure) return `the devices of ResourceClaim ${claim.name} have failed with ${claim.failure}`;
    if (claim?.pending && since + BINDING_CONDITIONS_MS <= now)
      return `the devices of ResourceClaim ${claim.name} are not ready after ${formatDuration(BINDING_CONDITIONS_MS)}`;
    const clash = rivals.clashWith(allocation, claim, node?.inventory);
    if (clash) return clash;
  }
  return undefined;
}

/** Takes in the changes to ResourceClaims, once the cycle's other news is in. */
export function followClaims(state: State): void {
  const { resourceClaims, groups, timeline, agenda, now } = state;
  const { claims, pods } = resourceClaims.settle(now);
  for (const uid of pods) {
    const { group, member } = groups.find(uid) ?? {};
    if (group) agenda.add(group);
    if (!group || !member || resourceClaims.reservedFor(uid).size === 0) continue;
    if (hasPlacement(member)) adoptClaims(state, member);
    giveBack(state, group, member);
  }
  for (const { allocation, users } of claims) {
    const key = allocation?.shared;
    if (key === undefined) continue;
    const booked = Array.from(timeline.neighbours.sharers.get(key), ({ pod }) => pod.uid);
    const sharers = [...new Set([...users, ...booked])].flatMap((uid) => groups.find(uid) ?? []);
    // It may be their turn to write it.
    for (const { group, member } of sharers) if (awaitsBinding(member)) agenda.add(group);
    findPayer(
      state,
      key,
      sharers.map(({ member }) => member),
    );
  }
  settleClashes(state, claims);
}

/** Nobody else frees a claim that is reserved for a pod which waits, so the pod is fenced off as if it had been placed. */
function giveBack(state: State, group: Group, member: Member): void {
  const [claim] = state.resourceClaims.reservedFor(member.pod.uid);
  if (member.placement) member.placement.fenced = false;
  if (member.placement || !claim) return;
  member.stopping = true;
  occupy(state, group, member, {
    node: claim.node ?? "",
    step: "withdrawing",
    since: state.now,
    deadline: undefined,
  });
}
