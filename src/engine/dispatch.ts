import { Demand, type DemandSpec } from "../core/demand.ts";
import { MINUTE, SECOND } from "../core/duration.ts";
import { viewNow } from "../core/view.ts";
import type { Allocation } from "./allocations.ts";
import { specFor } from "./asking.ts";
import { backoff } from "./clock.ts";
import type { Group, Member } from "./group.ts";
import { unseat } from "./life.ts";
import type { Report } from "./starter.ts";
import type { State } from "./state.ts";
import { termsOf } from "./terms.ts";

/** After about half a minute of bindings with no clear answer, a placement is given up. */
const MOST_TRIES = 12;

/** Gives each member the effect that it needs next. Asking twice does nothing twice. */
export function dispatch(state: State, group: Group): void {
  const { journal, agenda, planner, now } = state;
  const unbound: Member[] = [];
  for (const member of group.members.values()) {
    const { pod, step, dismissed } = member;
    if (member.retryAt > now) agenda.addAt(group, member.retryAt);
    if (!dismissed && (step === "placed" || step === "sent")) unbound.push(member);
    if (member.busy || (!dismissed && step !== "withdrawing")) continue;
    member.busy = true;
    if (group.outcome !== undefined) journal.act({ type: "delete", pod });
    else if (step !== "bound") journal.act({ type: "fence", pod });
    else {
      planner.budgets.pending.set(pod.uid, pod);
      journal.act({ type: "evict", pod });
    }
  }
  if (unbound.length > 0) bind(state, group, unbound);
}

function bind(state: State, group: Group, unbound: readonly Member[]): void {
  const { journal, allocations, now } = state;
  const idle = ({ busy, retryAt }: Member): boolean => !busy && retryAt <= now;
  const unsettled = unbound.filter(({ pod }) => pod.volumes?.open.length);
  for (const member of unsettled.filter((some) => idle(some) && !some.doubtful)) {
    const { volumes = new Map() } = allocations.get(member.pod.uid)!.booking;
    member.busy = true;
    member.doubtful = true;
    journal.act({ type: "claim", pod: member.pod, node: member.node!, volumes });
  }
  // Nothing of a gang is bound while part of it may yet fail: volumes go first, then pods that were refused before.
  const starting = group.state === "starting";
  // A claim can be seen bound before its effect is reported, and only then is its volume's reach checked.
  const claiming = unbound.some(({ step, busy }) => step === "placed" && busy);
  if (starting && (claiming || unsettled.length > 0)) return;

  const settled = unbound.filter(({ pod }) => !pod.volumes?.open.length);
  const misplaced = settled.filter((member) => member.doubtful && idle(member) && !stillFits(state, member));
  for (const member of misplaced) withdraw(state, member);
  if (misplaced.length > 0) return;
  if (starting && isBeingMended(group)) return;

  const suspects = starting ? settled.filter(({ refusals }) => refusals > 0) : [];
  for (const member of (suspects.length > 0 ? suspects : settled).filter(idle)) {
    member.busy = true;
    member.step = "sent";
    journal.act({ type: "bind", pod: member.pod, version: member.version, node: member.node! });
  }
}

function isBeingMended(group: Group): boolean {
  const short = group.shortfall > 0;
  return group.where(({ step, waiting }) => step === "withdrawing" || (short && waiting)).length > 0;
}

/** Takes in what came of an effect. */
export function applyReport(state: State, { effect, attempt }: Report): void {
  const { groups, agenda, now } = state;
  const member = groups.member(effect.pod.uid);
  if (!member) return;
  member.busy = false;
  agenda.add(member.group);
  if (member.step === "bound" || member.step === "waiting") return;

  if (effect.type === "fence" && attempt.result !== "bound") unseat(state, member);
  else if (attempt.result === "bound" || (attempt.result === "done" && effect.type === "bind"))
    member.step = "bound";
  else if (attempt.result === "unknown" && effect.type === "bind" && ++member.tries < MOST_TRIES) {
    member.doubtful = true;
    member.retryAt = now + backoff(member.tries, 50, 5 * SECOND);
  } else if (attempt.result !== "done") {
    member.refusal = { node: member.node!, cause: attempt.cause };
    member.retryAt = now + backoff(++member.refusals, SECOND, MINUTE);
    withdraw(state, member);
  }
}

export function withdraw(state: State, member: Member): void {
  if (member.step === "placed") unseat(state, member);
  else member.step = "withdrawing";
  state.agenda.add(member.group);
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
  return timeline.without(booking, () =>
    planner.matcher.verify(new Demand(spec), viewNow(timeline, now, now), placement),
  );
}
