import { sum } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import type { Owner } from "../../core/timeline/booking.ts";
import { makeOwner } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import { isBound, isPlaced, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { placeHoldersFirst } from "../group/places.ts";
import { missingOf } from "../group/pod-sets.ts";
import { requiredOf, sizeOf } from "../group/size.ts";
import { lingeringVerdictOf } from "../group/verdict.ts";
import { cannotBeRevived, runsAsTasks } from "../group/workloads.ts";
import type { State, Uses } from "../state/state.ts";
import { requestsOf } from "./assemble.ts";
import type { Roster } from "./demands.ts";
import { optionalOwnerOf } from "./demands.ts";
import { replaceLost } from "./replacement.ts";
import { endLeases } from "./stop.ts";

const LOWEST_PRIORITY = -(2 ** 31);

/** Keeps a started gang's books in step with its members and workloads. */
export function supervise(state: State, roster: Roster, attempt: Attempt): void {
  const { group, terms, members, places } = roster;
  followSize(roster);
  replaceLost(state, roster);
  const placed = members.filter(isPlaced);
  const awaited = sum(places, (set) => set.awaited);
  // The pods that it is still to run may be behind a group that waits for these very pools.
  if (placed.length + awaited === 0 && !attempt.repairs?.cause) endLeases(state, group);
  expectCheckouts(state, group, placed);
  const settled = (): boolean => placed.every(isBound) && missingOf(group, terms, members, places) === 0;
  if (group.phase.name === "starting" && settled()) group.transition({ name: "running", attempt }, state.now);
  attempt.owner.lastResort = cannotBeRevived(group);

  const required = runsAsTasks(group) ? 0 : Math.max(0, requiredOf(group, terms, members) - awaited);
  const byClaim = [
    ...placed.filter(({ optionalOwner }) => !optionalOwner),
    ...placed.filter(({ optionalOwner }) => optionalOwner),
  ];
  if (lingeringVerdictOf(group)) markLeftOver(state, group, attempt, placed);
  else markOptional(state, attempt, placeHoldersFirst(places, byClaim), required);
  followTaskLeases(state, group);
}

/** A task's lease is preempted with it, and ends with it. */
function followTaskLeases(
  state: Uses<"leases" | "allocations" | "tenants" | "timeline">,
  group: Group,
): void {
  const { leases, allocations } = state;
  for (const lease of leases.of(group.id)) {
    const { id, users: [uid] = [] } = lease.terms;
    if (uid === undefined) continue;
    const task = group.members.get(uid);
    const owner = task && isPlaced(task) ? task.optionalOwner : undefined;
    if (!owner) endLeases(state, group, [lease]);
    else if (allocations.get(id)?.owner !== owner) allocations.amend(id, { owner });
  }
}

function followSize(roster: Roster): void {
  const { group, terms, members } = roster;
  const size = sizeOf(group, terms, members);
  if (size !== group.facts.size) group.update({ size, requests: requestsOf(roster, size) });
}

/** The first `size` pods are preempted together, and each other one alone. When one of the first goes, another takes its place. */
function markOptional(
  state: Uses<"allocations" | "journal">,
  { owner }: Attempt,
  byClaim: readonly Member[],
  size: number,
): void {
  for (const [i, member] of byClaim.entries()) {
    if (i >= size === (member.optionalOwner !== undefined)) continue;
    reown(state, member, owner, i < size ? undefined : optionalOwnerOf(member, owner));
  }
}

/** The pods that a finished workload leaves running, and their leases, give way to any group. They might otherwise stay for ever. */
function markLeftOver(
  state: Uses<"allocations" | "journal" | "leases">,
  group: Group,
  { owner }: Attempt,
  placed: readonly Member[],
): void {
  if (placed.some(({ optionalOwner }) => !optionalOwner)) {
    const message = `Its work is over, and ${plural(placed.length, "pod")} may run on until another group needs the room.`;
    group.note(state.now, { event: "LeftRunning", message });
  }
  const { allocations, leases } = state;
  const lowest = (): Owner => makeOwner({ ...owner, gang: owner, priority: LOWEST_PRIORITY });
  for (const member of placed)
    if (member.optionalOwner?.priority !== LOWEST_PRIORITY) reown(state, member, owner, lowest());
  for (const { terms } of leases.of(group.id))
    if (allocations.get(terms.id)?.owner === owner) allocations.amend(terms.id, { owner: lowest() });
}

function reown(
  { allocations, journal }: Uses<"allocations" | "journal">,
  member: Member,
  gang: Owner,
  own: Owner | undefined,
): void {
  member.optionalOwner = own;
  allocations.amend(member.pod.uid, { owner: own ?? gang });
  journal.members.save(member.pod.uid, member);
}

/** A job has a while to check its licences out, from when its pods begin to run. */
function expectCheckouts({ leases, now }: Uses<"leases">, { id }: Group, placed: readonly Member[]): void {
  for (const { terms, pool } of leases.of(id)) {
    const { source } = pool.spec;
    if (source.kind === "pushed" && placed.some(({ pod }) => pod.started))
      pool.ledger.expect(terms.id, now + source.checkoutMs);
  }
}
