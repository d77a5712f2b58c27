import { SECOND } from "../../core/base/duration.ts";
import { Demand } from "../../core/match/demand.ts";
import type { Effect, EffectResult } from "../effects/effect.ts";
import { coordinationOf } from "../group/coordination.ts";
import { awaitsOwnTask } from "../group/each-task.ts";
import { exitAfter } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import type { PlacedMember } from "../group/member.ts";
import { awaitsBinding, hasPlacement, isBound, isWaiting, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { awaitsRelease } from "../group/producer.ts";
import { termsOf } from "../group/terms.ts";
import { serves } from "../pools/leases.ts";
import { backoff } from "../ports/clock.ts";
import type { State, Uses } from "../state/state.ts";
import { endWorkloads, resumeEmptied, suspendWorkloads } from "./delegate.ts";
import { fitsIn, specMaker } from "./demands.ts";
import { allocateDevices, confirmWrites } from "./devices.ts";
import { forcedAt, objectionToForce } from "./lost-node.ts";
import { tellOfEnd } from "./notice.ts";
import { confirmBinding, refuse, unplace, withdraw } from "./placement.ts";
import { evictionNoticeOf } from "./shield.ts";
import { isOverdue } from "./time-limit.ts";
import { applyWorkloadResult } from "./workload-results.ts";

/** After about half a minute of bindings with no clear answer, a placement is given up. */
const MOST_TRIES = 12;

/** Gives each member the effect that it needs next. */
export function dispatch(state: State, group: Group): void {
  const { agenda, planner, now } = state;
  const unbound: PlacedMember[] = [];
  if (group.over) endWorkloads(state, group);
  else if (!group.attempt) suspendWorkloads(state, group);
  if (!group.over) resumeEmptied(state, group);
  for (const member of group.members.values()) {
    const { pod, placement, stopping, refusal, delegatedUntil = now } = member;
    if (member.terminating) {
      if (hasPlacement(member)) clearLostNode(state, group, member);
      continue;
    }
    const retryAt = placement?.retry?.at ?? refusal?.retryAt ?? now;
    if (retryAt > now) agenda.addAt(group, retryAt);
    if (awaitsBinding(member)) unbound.push(member);
    else if (!stopping && isBound(member)) tellOfEnd(state, group, member);
    if (pod.marks.shared?.gated && !stopping) openSchedulingGate(state, group, member);
    if (!stopping && placement?.step !== "withdrawing") continue;
    if (placement?.fenced && placement.step !== "bound") {
      if (state.resourceClaims.reservedFor(pod.uid).size === 0) unplace(state, group, member);
      continue;
    }
    // A budget that refuses a pod's eviction does not lift its time limit. A binding that hangs is fenced off.
    const bound = placement?.step === "bound";
    const expired = isOverdue(member, now) && (group.attempt || planner.budgets.covers(pod));
    const type = group.over || (bound && expired) ? "delete" : bound ? "evict" : "fence";
    // Its controller would neither tell it of its end, nor keep its notice within the operator's cap.
    const noticeMs = type === "evict" ? evictionNoticeOf(pod, state.settings) : undefined;
    const delegated = type !== "fence" && noticeMs === undefined && delegatedUntil > now;
    if (delegated) agenda.addAt(group, delegatedUntil);
    if (delegated || member.effect?.type === type) continue;
    if (type === "evict") planner.budgets.pending.set(pod.uid, pod);
    if (type === "delete" && group.attempt)
      group.update({ lastExit: exitAfter(group.facts.lastExit, { at: now, outcome: "TimeLimit" }) });
    if (type === "evict") act(state, member, { type, pod, noticeMs });
    else if (type === "delete") act(state, member, { type, pod });
    else if (placement?.outdated !== member.version) fence(state, member);
  }
  if (group.attempt && unbound.length > 0) bind(state, group, group.attempt, unbound);
}

/** Takes in what came of an effect. */
export function applyResult(state: State, { effect, outcome }: EffectResult): void {
  const { groups, agenda, now } = state;
  if ("workload" in effect) {
    applyWorkloadResult(state, effect, outcome);
    return;
  }
  const found = groups.find(effect.pod.uid);
  if (found?.member.effect !== effect) return;
  const { group, member } = found;
  member.effect = undefined;
  agenda.add(group);
  if (!hasPlacement(member) || member.placement.step === "bound") return;

  const { placement } = member;
  const tries = (placement.retry?.count ?? 0) + 1;
  const repeats = effect.type === "bind" || effect.type === "allocate";
  if (outcome.result === "outdated") placement.outdated = "version" in effect ? effect.version : undefined;
  else if (effect.type === "fence" && outcome.result !== "bound") {
    placement.fenced = true;
    if (state.resourceClaims.reservedFor(effect.pod.uid).size === 0) unplace(state, group, member);
  } else if (effect.type === "allocate" && outcome.result === "done") {
    placement.allocatedAt = now;
    confirmWrites(state, effect.claims);
  } else if (outcome.result === "pretended") placement.pretended = true;
  else if (outcome.result === "bound" || (outcome.result === "done" && effect.type === "bind"))
    confirmBinding(state, member);
  else if (outcome.result === "unknown" && repeats && tries < MOST_TRIES) {
    placement.stale = true;
    placement.retry = { count: tries, at: now + backoff(tries, 50, 5 * SECOND) };
  } else if (outcome.result !== "done") refuse(state, group, member, outcome.cause);
}

/** To evict a pod or give it notice, Berth may give its workload a retry. One that has gone by other means needs none. */
export function isMoot({ allocations }: Uses<"allocations">, effect: Effect): boolean {
  if (effect.type !== "evict" && effect.type !== "notify") return false;
  const { uid } = effect.pod;
  const tells = effect.type === "notify" || effect.noticeMs !== undefined;
  return !allocations.get(uid) || (!tells && allocations.isBeingRemoved(uid));
}

function clearLostNode(state: State, group: Group, member: PlacedMember): void {
  const at = forcedAt(state, member);
  if (at > state.now) {
    state.agenda.addAt(group, at);
    return;
  }
  const message = objectionToForce(state, member);
  if (message && !member.stranded) group.note(state.now, { event: "PodStranded", message });
  member.stranded = message !== undefined;
  if (!message && member.effect?.type !== "forceDelete")
    act(state, member, { type: "forceDelete", pod: member.pod });
}

/** The producer's opens as it joins the line, and the others' at the release, or once an autoscaler should see them. */
function openSchedulingGate({ journal }: Uses<"journal">, group: Group, member: Member): void {
  const released = !awaitsRelease(group, member) && !awaitsOwnTask(group, member);
  const due = released || group.request.gate?.moreNodesHelp;
  if (!due || !group.facts.standby || group.phase.name === "provisional" || member.ungating) return;
  member.ungating = true;
  journal.effects.push({ type: "ungate", pod: member.pod });
}

/** One that comes late is harmless, unless the pod may have been given devices again by then. */
function fence(state: State, member: Member): void {
  const { pod, placement } = member;
  const claims = [...state.resourceClaims.reservedFor(pod.uid)];
  const version = placement?.devices || claims.length > 0 ? member.version : undefined;
  act(state, member, { type: "fence", pod, claims, version });
}

function act({ journal }: Uses<"journal">, member: Member, effect: Effect): void {
  member.effect = effect;
  journal.effects.push(effect);
}

/**
 * Nothing of a gang is bound while part of it may yet fail: volumes go first, then devices, then leases and the
 * prologue, then pods that were refused before.
 */
function bind(state: State, group: Group, attempt: Attempt, unbound: readonly PlacedMember[]): void {
  const { allocations, leases, now } = state;
  const starting = group.phase.name === "starting";
  const isIdle = ({ effect, placement }: PlacedMember): boolean =>
    !effect && (placement.retry?.at ?? now) <= now;
  const hasOpenClaims = ({ pod }: Member): boolean => Boolean(pod.volumes?.open.length);
  for (const member of unbound.filter(
    (some) => hasOpenClaims(some) && isIdle(some) && !some.placement.stale,
  )) {
    const { pod, placement } = member;
    placement.stale = true;
    act(state, member, {
      type: "claim",
      pod,
      node: placement.node,
      volumes: allocations.get(pod.uid)?.volumes ?? new Map(),
    });
  }
  // A claim can be seen bound before its effect is reported, and only then is its volume's reach checked.
  if (starting && unbound.some((member) => hasOpenClaims(member) || member.effect?.type === "claim")) return;
  if (group.facts.standby && unbound.some(({ pod }) => pod.marks.shared?.gated)) return;

  const mounted = unbound.filter((member) => !hasOpenClaims(member));
  const misplaced = mounted.filter(
    (member) => member.placement.stale && isIdle(member) && !stillFits(state, group, member),
  );
  for (const member of misplaced) withdraw(state, group, member);
  if (misplaced.length > 0 || (starting && !group.onStandby && isBeingRepaired(group, attempt))) return;
  const ready = allocateDevices(state, group, mounted);
  if (ready.length < mounted.length && (starting || ready.length === 0)) return;
  if (!leases.acquire(group) || !isApproved(state, group, attempt, ready)) return;

  const own = leases.of(group.id);
  const suspects = starting ? ready.filter(({ refusal }) => refusal) : [];
  for (const member of (suspects.length > 0 ? suspects : ready).filter(isIdle)) {
    const { pod, version, placement } = member;
    placement.step = "sent";
    act(state, member, {
      type: "bind",
      pod,
      version,
      node: placement.node,
      grants: own.filter(({ terms }) => serves(terms, member)).map((lease) => lease.grant()),
      coordination: coordinationOf(group, pod),
      endsAt: placement.deadline,
    });
  }
}

/** Sends the operator's prologue the placements that it has not passed yet. */
function isApproved(
  { settings, leases, journal }: Uses<"settings" | "leases" | "journal">,
  { id: groupId, namespace, name, facts }: Group,
  attempt: Attempt,
  unbound: readonly PlacedMember[],
): boolean {
  const unchecked = settings.prologue ? unbound.filter(({ placement }) => !placement.approved) : [];
  if (unchecked.length === 0 || attempt.prologuePending) return unchecked.length === 0;
  attempt.prologuePending = true;
  const pods = unchecked.map(({ pod, placement }) => ({ name: pod.name, node: placement.node }));
  const grants = leases.of(groupId).map((lease) => lease.grant());
  const proposal = { namespace, group: name, attempt: facts.attempt, pods, grants };
  journal.requests.push({ type: "prologue", groupId, proposal });
  return false;
}

function isBeingRepaired(group: Group, { waitsUntil }: Attempt): boolean {
  const lacksMembers = waitsUntil !== undefined;
  return (
    group.where((member) => member.placement?.step === "withdrawing" || (lacksMembers && isWaiting(member)))
      .length > 0
  );
}

function stillFits(state: State, group: Group, member: PlacedMember): boolean {
  const room = state.allocations.get(member.pod.uid);
  if (!room || member.pod.gate) return false;
  const terms = { ...termsOf([member]), topology: {} };
  const spec = specMaker(state, { group, terms, members: [member], unmade: [] })({
    members: [member],
    need: "missing",
  });
  return fitsIn(state, new Demand(spec), room) !== undefined;
}
