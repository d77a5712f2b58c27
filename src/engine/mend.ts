import { groupBy } from "../core/base/collections.ts";
import { formatDuration } from "../core/base/duration.ts";
import { sumAmounts } from "../core/model/amounts.ts";
import { ask, firstObstacle, obstacleOf, specFor } from "./asking.ts";
import { fitsOn } from "./dispatch.ts";
import type { Group, Member } from "./group.ts";
import { PATIENCE_MS } from "./intake.ts";
import { endLeases, occupy, requeue } from "./life.ts";
import { Wants } from "./outside/wants.ts";
import { withOwners } from "./owners.ts";
import { failStart } from "./setbacks.ts";
import type { State } from "./state.ts";
import { type Terms, termsOf } from "./terms.ts";

/** A start is undone once one of its pods has been refused this often. */
const MOST_REFUSALS = 3;

/** Keeps a started group whole: seats replacements and further pods, or sends it back to the queue. */
export function mend(state: State, group: Group): void {
  const { now } = state;
  const members = group.where(({ dismissed }) => !dismissed);
  const terms = termsOf(members);
  shrink(state, group, withOwners(state.journal, group, terms, true), members);
  fillVacancies(state, group, terms);

  const { shortfall } = group;
  const idle = !members.some(({ seated }) => seated);
  // Its further pods may be behind a group that waits for these very pools.
  if (idle && shortfall === 0) endLeases(state, group);
  const waiting = members.filter((member) => member.waiting);
  const ready = waiting.filter((member) => !obstacleOf(member, now));
  const together = shortfall > 0 && ready.length > 0 ? [ready.splice(0, shortfall)] : [];
  const asks = [...together, ...ready.map((member) => [member])];
  // With no member left, the first to start picks the domain and takes the pools for the rest.
  const adrift = idle && (terms.topology.required !== undefined || terms.pools !== undefined);
  ask(state, group, terms, adrift ? asks.slice(0, 1) : asks, firstObstacle(waiting, now));
  // With no member on a node, no planned end would bring its time limit to notice.
  if (waiting.length > 0 && group.deadline !== undefined) state.agenda.addAt(group, group.deadline);
  expectCheckouts(group, members, now);

  keepVacancies(state, group, shortfall);
  state.lastChances.delete(group);
  if (shortfall > 0) judgeShortfall(state, group, members);
  else {
    group.repair = undefined;
    group.fate = "Succeeded";
  }
  const settled = ({ step }: Member): boolean => step === "bound" || (step === "waiting" && shortfall === 0);
  if (group.state === "starting" && members.every(settled)) {
    group.state = "running";
    state.journal.saveGroup(group);
  }
}

/** The size is frozen at the start, but follows an owner that is scaled down. An adopted group has none yet. */
function shrink({ journal }: State, group: Group, { size, spent }: Terms, members: readonly Member[]): void {
  if (size === undefined || Math.max(1, size) >= (group.size ?? Infinity)) return;
  if (group.size === undefined) group.requests = sumAmounts(members.map(({ pod }) => pod.role.requests));
  group.size = Math.max(1, group.size === undefined ? size - spent : size);
  journal.saveGroup(group);
}

/** A job has a while to check its licences out, from when its pods begin to run. */
function expectCheckouts({ leases }: Group, members: readonly Member[], now: number): void {
  for (const { id, pool } of leases) {
    const { source } = pool.spec;
    if (source.kind === "pushed" && members.some(({ pod }) => pod.started))
      pool.ledger.expect(id, now + source.checkoutMs);
  }
}

/** A replacement takes a lost member's room without asking the planner, since the plan already counts it. */
function fillVacancies(state: State, group: Group, terms: Terms): void {
  const { allocations, now } = state;
  if (group.vacancies.length === 0) return;
  // An open claim needs a volume chosen for it, which only the planner does.
  const candidates = group.where(
    (member) => member.waiting && !obstacleOf(member, now) && !member.pod.volumes?.open.length,
  );
  const isCovered = (member: Member): boolean => {
    const more = terms.pools ? new Wants(state.pools, group, terms).take([member]) : [];
    return Array.isArray(more) && more.length === 0;
  };
  // Pods of one role fit the same room, so one of each is tried.
  const roles = [...groupBy(candidates.reverse(), ({ pod }) => pod.role.key).values()];
  group.vacancies = group.vacancies.filter((uid) => {
    const vacancy = allocations.get(uid)!;
    const fits = (member: Member | undefined): boolean =>
      member !== undefined &&
      fitsOn(state, specFor(state, group, { ...terms, topology: {} }, [member]), vacancy) &&
      isCovered(member);
    const taker = roles.find((members) => fits(members.at(-1)))?.pop();
    if (!taker) return true;
    occupy(state, taker, vacancy.booking.node.name);
    allocations.release(uid);
    return false;
  });
}

function keepVacancies({ allocations, agenda, now }: State, group: Group, shortfall: number): void {
  group.patientUntil = shortfall > 0 ? (group.patientUntil ?? now + PATIENCE_MS) : undefined;
  const patient = (group.patientUntil ?? now) > now;
  if (patient) agenda.addAt(group, group.patientUntil!);
  for (const uid of group.vacancies.splice(patient ? shortfall : 0)) allocations.release(uid);
}

/** Decides how much longer a group that lacks members may hold its room. */
function judgeShortfall(state: State, group: Group, members: readonly Member[]): void {
  const { lastChances, now } = state;
  const waiting = members.filter((member) => member.waiting);
  if (group.repair !== undefined) {
    if (group.demands.length > 0 || group.patientUntil! <= now) lastChances.set(group, group.repair);
    return;
  }
  if (group.state === "running") {
    const cause = `It has lacked a member for ${formatDuration(PATIENCE_MS)}, and no place was found.`;
    if (waiting.length > 0 && group.patientUntil! <= now)
      lastChances.set(group, { setback: "MemberLost", cause });
    return;
  }
  const refused = waiting.find(({ refusal }) => refusal);
  const cause = refused
    ? `The start of ${refused.pod.name} on ${refused.refusal!.node} was refused (${refused.refusal!.cause}).`
    : "One of its pods lost its place before all were bound.";
  const setback = refused ? "BindingRefused" : "MemberLost";
  const nothingToLose =
    group.succeeded === 0 && members.every(({ step }) => step === "waiting" || step === "placed");
  if (nothingToLose || (refused?.refusals ?? 0) >= MOST_REFUSALS) requeue(state, group, setback, cause);
  else if (waiting.length > 0 && (refused?.retryAt ?? now) <= now) lastChances.set(group, { setback, cause });
}

/** After a pass: undoes the groups that it did not make whole, so that two broken gangs cannot deadlock. */
export function undoUnmended(state: State): void {
  for (const [group, { setback, cause }] of state.lastChances) {
    if (group.shortfall === 0 || group.wait?.reason === "Preempting") continue;
    if (group.repair === undefined) requeue(state, group, setback, cause);
    else failStart(state, group, setback, cause);
  }
}
