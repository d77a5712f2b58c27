import { SECOND } from "../core/base/duration.ts";
import { Demand, type DemandSpec } from "../core/match/demand.ts";
import { viewNow } from "../core/timeline/view.ts";
import type { Allocation } from "./allocations.ts";
import { specFor } from "./asking.ts";
import type { Group, Member } from "./group.ts";
import type { Effect } from "./journal.ts";
import { unseat, withdraw } from "./life.ts";
import { backoff } from "./ports/clock.ts";
import { refuse } from "./setbacks.ts";
import { briefingOf, isHeld } from "./standby/cast.ts";
import type { Report } from "./starter.ts";
import type { State } from "./state.ts";
import { termsOf } from "./terms.ts";

/** After about half a minute of bindings with no clear answer, a placement is given up. */
const MOST_TRIES = 12;

/** Gives each member the effect that it needs next. Asking twice does nothing twice. */
export function dispatch(state: State, group: Group): void {
  const { agenda, planner, now } = state;
  const unbound: Member[] = [];
  for (const member of group.members.values()) {
    const { pod, step, dismissed } = member;
    if (member.retryAt > now) agenda.addAt(group, member.retryAt);
    if (member.unbound) unbound.push(member);
    if (group.standby && !dismissed) openGate(state, member);
    if (!dismissed && step !== "withdrawing") continue;
    // A binding that hangs is not waited for: that is what the fence is for.
    const type =
      group.outcome !== undefined || overstays(member, now) ? "delete" : step === "bound" ? "evict" : "fence";
    if (member.effect?.type === type) continue;
    if (type === "evict") planner.budgets.pending.set(pod.uid, pod);
    act(state, member, { type, pod });
  }
  if (unbound.length > 0) bind(state, group, unbound);
}

/** A budget that refuses a pod's eviction does not lift its time limit. */
function overstays({ pod: { boundAt, timeLimitMs } }: Member, now: number): boolean {
  return boundAt !== undefined && timeLimitMs !== undefined && boundAt + timeLimitMs <= now;
}

/** The producer's opens as it joins the line, and the others' at the release, or once an autoscaler should see them. */
function openGate({ journal }: State, member: Member): void {
  const { pod, group } = member;
  const due = group.state !== "provisional" && (!isHeld(member) || group.obstacle?.moreNodesHelp);
  if (!due || !pod.marks!.shared?.gated || member.ungating) return;
  member.ungating = true;
  journal.act({ type: "ungate", pod });
}

function act({ journal }: State, member: Member, effect: Effect): void {
  member.effect = effect;
  journal.act(effect);
}

function bind(state: State, group: Group, unbound: readonly Member[]): void {
  const { allocations, now } = state;
  const idle = ({ effect, retryAt }: Member): boolean => !effect && retryAt <= now;
  const unsettled = unbound.filter(({ pod }) => pod.volumes?.open.length);
  for (const member of unsettled.filter((some) => idle(some) && !some.doubtful)) {
    const { volumes = new Map() } = allocations.get(member.pod.uid)!.booking;
    member.doubtful = true;
    act(state, member, { type: "claim", pod: member.pod, node: member.node!, volumes });
  }
  // Nothing of a gang is bound while part of it may yet fail: volumes go first, then leases and the
  // prologue, then pods that were refused before.
  const starting = group.state === "starting";
  // A claim can be seen bound before its effect is reported, and only then is its volume's reach checked.
  const claiming = unbound.some(({ effect }) => effect?.type === "claim");
  if (starting && (claiming || unsettled.length > 0)) return;
  if (group.standby && unbound.some(({ pod }) => pod.marks!.shared?.gated)) return;

  const settled = unbound.filter(({ pod }) => !pod.volumes?.open.length);
  const misplaced = settled.filter((member) => member.doubtful && idle(member) && !stillFits(state, member));
  for (const member of misplaced) withdraw(state, member);
  if (misplaced.length > 0) return;
  if (starting && !group.standingBy && isBeingMended(group)) return;

  if (!state.leases.acquire(group) || !isVetted(state, group, settled)) return;

  const grants = group.leases.map((lease) => lease.grant());
  const suspects = starting ? settled.filter(({ refusals }) => refusals > 0) : [];
  for (const member of (suspects.length > 0 ? suspects : settled).filter(idle)) {
    member.step = "sent";
    act(state, member, {
      type: "bind",
      pod: member.pod,
      version: member.version,
      node: member.node!,
      grants,
      briefing: briefingOf(group, member.pod),
    });
  }
}

/** Sends the operator's prologue the placements that it has not passed yet. */
function isVetted({ settings, journal }: State, group: Group, unbound: readonly Member[]): boolean {
  const unvetted = settings.prologue ? unbound.filter(({ vetted }) => !vetted) : [];
  if (unvetted.length === 0 || group.vetting) return unvetted.length === 0;
  group.vetting = true;
  const { id: groupId, namespace, name, attempt, leases } = group;
  const pods = unvetted.map(({ pod, node }) => ({ name: pod.name, node: node! }));
  const grants = leases.map((lease) => lease.grant());
  journal.send({ type: "prologue", groupId, proposal: { namespace, group: name, attempt, pods, grants } });
  return false;
}

function isBeingMended(group: Group): boolean {
  const short = group.shortfall > 0;
  return group.where(({ step, waiting }) => step === "withdrawing" || (short && waiting)).length > 0;
}

/** Takes in what came of an effect. */
export function applyReport(state: State, { effect, attempt }: Report): void {
  const { groups, agenda, now } = state;
  const member = groups.member(effect.pod.uid);
  if (member?.effect !== effect) return;
  member.effect = undefined;
  agenda.add(member.group);
  if (member.step === "bound" || member.step === "waiting") return;

  if (effect.type === "fence" && attempt.result !== "bound") unseat(state, member);
  else if (attempt.result === "bound" || (attempt.result === "done" && effect.type === "bind"))
    member.step = "bound";
  else if (attempt.result === "unknown" && effect.type === "bind" && ++member.tries < MOST_TRIES) {
    member.doubtful = true;
    member.retryAt = now + backoff(member.tries, 50, 5 * SECOND);
  } else if (attempt.result !== "done") {
    refuse(state, member, attempt.cause);
  }
}

function stillFits(state: State, member: Member): boolean {
  const spec = specFor(state, member.group, { ...termsOf([member]), topology: {} }, [member]);
  return !member.pod.obstacle && fitsOn(state, spec, state.allocations.get(member.pod.uid)!);
}

/** Whether one pod could have an allocation's room, beside all else that runs now. */
export function fitsOn(
  { timeline, planner, now }: State,
  spec: DemandSpec,
  { booking }: Allocation,
): boolean {
  const placement = [{ pod: spec.pods[0]!, node: booking.node }];
  const demand = new Demand(spec);
  return timeline.without(
    [booking],
    () =>
      !spec.owner.account?.excess(demand, now, now, now) &&
      planner.matcher.verify(demand, viewNow(timeline, now, now), placement),
  );
}
