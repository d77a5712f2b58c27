import { groupBy } from "../../core/base/collections.ts";
import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import { Usage } from "../../core/devices/usage.ts";
import type { ClaimAllocation } from "../../core/model/devices.ts";
import { signatureOf } from "../cluster/resource-claims.ts";
import type { Group } from "../group/group.ts";
import { isBound, isPlaced, type Member, type PlacedMember } from "../group/member.ts";
import type { ClaimWrite, ResourceClaim } from "../ports/cluster.ts";
import type { State, Uses } from "../state/state.ts";
import { contain } from "./faults.ts";
import { occupy, refuse } from "./placement.ts";
import { repair } from "./repair.ts";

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
  const faults = members.flatMap((member) => {
    const fault = faultOf(state, member);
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
    const dueAt = Math.max(placement.retry?.at ?? now, (placement.allocatedAt ?? -Infinity) + WATCH_LAG_MS);
    if (dueAt > now) agenda.addAt(group, dueAt);
    if (dueAt > now || member.effect) continue;
    for (const sharer of own.flatMap(({ sharers }) => sharers)) sharer.placement.step = "sent";
    const claims = own.map(({ claim, allocation, pods }): ClaimWrite => ({ claim, allocation, pods }));
    member.effect = { type: "allocate", pod, version, node: placement.node, claims };
    journal.effects.push(member.effect);
  }
  for (const { member, claim } of lacking)
    if (claim?.pending) agenda.addAt(group, member.placement.since + BINDING_CONDITIONS_MS);
  const waiting = new Set(lacking.map(({ member }) => member));
  return members.filter((member) => !waiting.has(member));
}

/** Why a member that is not bound yet cannot have the devices that were chosen for it. */
function faultOf(state: Parts, member: PlacedMember): string | undefined {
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
    if (claim?.failure) return `the devices of ResourceClaim ${claim.name} have failed with ${claim.failure}`;
    if (claim?.pending && since + BINDING_CONDITIONS_MS <= now)
      return `the devices of ResourceClaim ${claim.name} are not ready after ${formatDuration(BINDING_CONDITIONS_MS)}`;
    const clash = clashOf(state, placement.node, allocation, (rival) => rival !== claim);
    if (clash) return clash;
  }
  return undefined;
}

/** Names a device of the allocation that the rivals leave too little of, if there is one. */
function clashOf(
  { resourceClaims, timeline }: Parts,
  node: string,
  { devices }: Pick<ClaimAllocation, "devices">,
  isRival: (claim: ResourceClaim) => boolean,
): string | undefined {
  const rivals = resourceClaims.competingFor(devices).filter(isRival);
  if (rivals.length === 0) return undefined;
  const inventory = timeline.graph.find(node)?.inventory;
  const usage = new Usage();
  for (const { allocation } of rivals) for (const device of allocation.devices) usage.add(device);
  for (const device of devices) {
    const capacity = inventory?.devices.find(({ id }) => id === device.id)?.capacity ?? {};
    if (!usage.admits(device, capacity, inventory?.counters)) return `another claim has device ${device.id}`;
    usage.add(device);
  }
  return undefined;
}

/** Takes in the changes to ResourceClaims, once the cycle's other news is in. */
export function followClaims(state: State): void {
  const { resourceClaims, groups, agenda, now } = state;
  const { claims, pods } = resourceClaims.settle(now);
  for (const uid of pods) {
    const { group, member } = groups.find(uid) ?? {};
    if (group) agenda.add(group);
    if (group && member && resourceClaims.reservedFor(uid).size > 0) giveBack(state, group, member);
  }
  const contested = claims
    .map(({ allocation }) => resourceClaims.competingFor(allocation?.devices ?? []))
    .filter(({ length }) => length > 1);
  for (const uid of new Set(contested.flat().flatMap(({ users }) => users))) {
    const { group, member } = groups.find(uid) ?? {};
    if (group) agenda.add(group);
    if (group && member && isPlaced(member) && isBound(member))
      contain(state, group, () => yieldToRival(state, group, member));
  }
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

/** A claim whose pods are all on their way out, or have yet to be bound, is no reason to stop one that runs. */
function yieldToRival(state: State, group: Group, member: PlacedMember): void {
  const { resourceClaims, allocations, groups } = state;
  const { pod, placement } = member;
  const uses = (uid: string): boolean =>
    allocations.get(uid)?.leaving === false &&
    (groups.find(uid)?.member.placement?.step ?? "bound") === "bound";
  for (const own of resourceClaims.reservedFor(pod.uid)) {
    const isRival = (claim: ResourceClaim): boolean =>
      claim !== own && (claim.users.length === 0 || claim.users.some(uses));
    const clash = clashOf(state, placement.node, own.allocation, isRival);
    if (!clash) continue;
    const message = `Pod ${pod.name} on ${placement.node} must move, as ${clash}.`;
    repair(state, group, [member], { reason: "DeviceClash", message });
    return;
  }
}
