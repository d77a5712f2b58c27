import type { Group } from "../group/group.ts";
import { isBound, isPlaced, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { missingOf } from "../group/pod-sets.ts";
import { requiredOf, sizeOf } from "../group/size.ts";
import type { Terms } from "../group/terms.ts";
import { runsAsTasks } from "../group/workloads.ts";
import type { State, Uses } from "../state/state.ts";
import { requestsOf } from "./assemble.ts";
import { optionalOwnerOf } from "./demands.ts";
import { replaceLost } from "./replacement.ts";
import { endLeases } from "./stop.ts";

/** Keeps a started gang's books in step with its members and workloads. */
export function supervise(
  state: State,
  group: Group,
  attempt: Attempt,
  terms: Terms,
  members: readonly Member[],
): void {
  followSize(group, terms, members);
  replaceLost(state, group, terms, members);
  const placed = members.filter(isPlaced);
  // The pods that it is still to run may be behind a group that waits for these very pools.
  if (placed.length === 0 && !attempt.repairs?.cause) endLeases(state, group);
  expectCheckouts(state, group, placed);
  const settled = (): boolean => placed.every(isBound) && missingOf(group, terms, members) === 0;
  if (group.phase.name === "starting" && settled()) group.transition({ name: "running", attempt }, state.now);
  markOptional(state, attempt, placed, runsAsTasks(group) ? 0 : requiredOf(group, terms, members));
}

function followSize(group: Group, terms: Terms, members: readonly Member[]): void {
  const size = sizeOf(group, terms, members);
  if (size !== group.facts.size) group.update({ size, requests: requestsOf(group, terms, members, size) });
}

/** The first `size` pods are preempted together, and each other one alone. When one of the first goes, another takes its place. */
function markOptional(
  { allocations, journal }: Uses<"allocations" | "journal">,
  { owner }: Attempt,
  placed: readonly Member[],
  size: number,
): void {
  const required = placed.filter(({ optionalOwner }) => !optionalOwner);
  const promoted = placed
    .filter(({ optionalOwner }) => optionalOwner)
    .slice(0, Math.max(0, size - required.length));
  for (const member of [...promoted, ...required.slice(size)]) {
    member.optionalOwner = member.optionalOwner ? undefined : optionalOwnerOf(member, owner);
    allocations.amend(member.pod.uid, { owner: member.optionalOwner ?? owner });
    journal.members.save(member.pod.uid, member);
  }
}

/** A job has a while to check its licences out, from when its pods begin to run. */
function expectCheckouts({ leases, now }: Uses<"leases">, { id }: Group, placed: readonly Member[]): void {
  for (const { terms, pool } of leases.of(id)) {
    const { source } = pool.spec;
    if (source.kind === "pushed" && placed.some(({ pod }) => pod.started))
      pool.ledger.expect(terms.id, now + source.checkoutMs);
  }
}
