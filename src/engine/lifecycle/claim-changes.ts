import type { Group } from "../group/group.ts";
import { awaitsBinding, hasPlacement, type Member } from "../group/member.ts";
import type { ResourceClaim } from "../ports/cluster.ts";
import type { State } from "../state/state.ts";
import { settleClashes } from "./device-clashes.ts";
import { adoptClaims, findPayer } from "./device-hours.ts";
import { occupy } from "./placement.ts";

/** Takes in the changes to ResourceClaims, once the cycle's other news is in. */
export function followClaims(state: State): void {
  const { resourceClaims, groups, agenda, now } = state;
  if (!resourceClaims.unsettled) return;
  const { claims, pods } = resourceClaims.settle(now);
  for (const { group, member } of pods.flatMap((uid) => groups.find(uid) ?? [])) {
    agenda.add(group);
    if (resourceClaims.reservedFor(member.pod.uid).size === 0) continue;
    if (hasPlacement(member)) adoptClaims(state, member);
    giveBack(state, group, member);
  }
  for (const claim of claims) followSharers(state, claim);
  settleClashes(state, claims);
}

function followSharers(state: State, { allocation, users }: ResourceClaim): void {
  const { timeline, groups, agenda } = state;
  const key = allocation?.shared;
  if (key === undefined) return;
  const booked = Array.from(timeline.neighbours.sharers.get(key), ({ pod }) => pod.uid);
  const sharers = [...new Set([...users, ...booked])].flatMap((uid) => groups.find(uid) ?? []);
  // It may be their turn to write it.
  for (const { group, member } of sharers) if (awaitsBinding(member)) agenda.add(group);
  const members = sharers.map(({ member }) => member);
  findPayer(state, key, members);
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
