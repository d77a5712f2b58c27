import { SECOND } from "../../core/base/duration.ts";
import { mostAmountsOf } from "../../core/devices/amounts.ts";
import { Demand, type DemandSpec } from "../../core/match/demand.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import { SILENCE_MS, taskGate } from "../gates/task.ts";
import { expectsPodsUntil } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import { isBound, type Member } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { needsProducer, producerOf, updateStandby } from "../group/producer.ts";
import { countsOf } from "../group/size.ts";
import type { Terms } from "../group/terms.ts";
import { timeLimitOf } from "../group/terms.ts";
import type { Settings } from "../ports/settings.ts";
import { lackOf } from "../reservations/claim.ts";
import type { Hold } from "../reservations/holds.ts";
import { setEstimate } from "../state/line.ts";
import type { State, Uses } from "../state/state.ts";
import { endLeases, requeue, terminate } from "./stop.ts";

// A shared gang between its producer's start and its consumers'.

/** A reservation stays where it is for an estimate that has moved by less than this. */
const STEADY_MS = 5 * SECOND;

/** The producer starts alone, and only where its consumers could follow. */
export function producerSpec(
  { settings }: Uses<"settings">,
  terms: Terms,
  producer: DemandSpec,
  consumers: DemandSpec | undefined,
): DemandSpec {
  // The gang's time limit is for the consumers. How long the producer runs is up to the vendor.
  const longestMs = longestWaitOf(settings, terms) + (terms.timeLimitMs ?? Infinity);
  const laterPodSet = settings.autoscaling ? undefined : consumers;
  return {
    ...producer,
    durationMs: settings.assumedMs,
    expectedMs: undefined,
    assumed: true,
    unlimited: true,
    longestMs,
    waits: {
      ms: longestWaitOf(settings, terms),
      amounts: mostAmountsOf([...producer.pods, ...(producer.pools ?? []).map((role) => ({ role }))]),
    },
    leastDurationMs: undefined,
    laterPodSet,
  };
}

export function superviseStandby(
  state: State,
  group: Group,
  attempt: Attempt,
  terms: Terms,
  members: readonly Member[],
): void {
  const { allowance, now } = state;
  const { standby, size, timeLimitMs } = group.facts;
  const producer = producerOf(group);
  allowance.settle(group, now);
  attempt.owner.whole = group.facts.requests;
  if (standby && timeLimitMs !== undefined)
    attempt.owner.endsBy = standby.since + longestWaitOf(state.settings, terms) + timeLimitMs;
  if (members.length === 0) endLeases(state, group);
  if (needsProducer(group) && !producer?.placement) {
    // With no pods and none to come, the group is about to close by itself.
    const closing = members.length === 0 && (attempt.succeeded > 0 || expectsPodsUntil(group) === undefined);
    if (!closing) loseProducer(state, group, attempt, producer);
    return;
  }
  if (group.phase.name === "starting" && (!producer || isBound(producer)))
    group.transition({ name: "standby", attempt }, now);
  if (members.length === 0 || terms.fault) return;
  // The consumers' workload may be made after the producer's, so the size is not frozen until they start.
  const whole = (countsOf(group, terms, members)?.wanted ?? members.length) + attempt.succeeded;
  const limitMs = timeLimitOf(terms, group.facts.limitChanges);
  if (whole !== size || limitMs !== timeLimitMs) group.update({ size: whole, timeLimitMs: limitMs });
}

/** Reserves the consumers' room from when the probe expects the release, as far as the operator's limits allow. */
export function requestConsumers(state: State, group: Group, terms: Terms, spec: DemandSpec): void {
  const { line, settings, agenda, now } = state;
  const { progress, request, facts } = group;
  if (facts.standby?.release) {
    line.ask(group, [{ ...spec, standby: drawAllowance(state, group, spec) === undefined }]);
    return;
  }
  if (progress && progress.reportedAt + SILENCE_MS > now)
    agenda.addAt(group, progress.reportedAt + SILENCE_MS);
  const task = taskGate(progress, terms.shared ?? {}, now);
  const at = task.opensAt;
  const hold = holdFor(state, group, terms, spec);
  if (hold) {
    line.ask(group, [], task);
    agenda.addAt(group, hold.terms.expiresAt);
    if (at === undefined) setEstimate(group, undefined);
    else setEstimate(group, { at, reserved: at < hold.terms.expiresAt, assumed: true });
    return;
  }
  const near = at !== undefined && at <= now + settings.standby.lookAheadMs;
  const refusal = near ? drawAllowance(state, group, spec) : undefined;
  const moreNodesHelp = at !== undefined && needsNodes(state, group, at);
  const sentences = [
    task.message,
    refusal && `No room is booked, since ${refusal}.`,
    moreNodesHelp && "It needs more nodes by then.",
  ];
  const gate = { ...task, message: sentences.filter(Boolean).join(" "), moreNodesHelp };
  if (near && !refusal) {
    const before = request.demands[0]?.spec.notBefore ?? Infinity;
    line.ask(
      group,
      [{ ...spec, standby: true, notBefore: Math.abs(at - before) < STEADY_MS ? before : at }],
      gate,
    );
    return;
  }
  line.ask(group, [], gate);
  if (at !== undefined)
    setEstimate(group, state.startRanges.around(group, { at, reserved: false, assumed: true }, state.now));
}

/** The gang's own hold, if that has the consumers' room already. */
function holdFor({ holds }: Uses<"holds">, group: Group, terms: Terms, spec: DemandSpec): Hold | undefined {
  const hold = terms.hold === undefined ? undefined : holds.get(terms.hold);
  const usable = hold?.terms.namespace === group.namespace && !hold.displaced;
  return usable && !lackOf(hold, new Demand(spec)) ? hold : undefined;
}

/** For a whole gang with no producer: if its Job has run that index already, no other will come. */
export function outliveProducer(state: State, group: Group, terms: Terms, members: readonly Member[]): void {
  const { standby, attempt } = group.facts;
  const indexed = members.every(({ pod }) => pod.marks.shared?.role === undefined);
  if (standby?.release || attempt === 1 || !countsOf(group, terms, members)?.spent || !indexed) return;
  goOnWithoutProducer(state, group);
}

/** For a gang whose producer has succeeded between two attempts. */
export function goOnWithoutProducer(state: State, group: Group): void {
  const { lapsed } = group.facts.standby ?? {};
  if (lapsed) updateStandby(group, { release: lapsed });
  else terminate(state, group, "NotReleased", "The producer finished before the release.");
  state.agenda.add(group);
}

export function longestWaitOf({ standby }: Settings, { shared }: Terms): number {
  return Math.min(standby.longestWaitMs, shared?.longestWaitMs ?? Infinity);
}

/** Whether an autoscaler should see the consumers by now, for their nodes to be there at the release. */
function needsNodes(
  { settings, agenda, now }: Uses<"settings" | "agenda">,
  group: Group,
  releaseAt: number,
): boolean {
  if (!settings.autoscaling) return false;
  const showAt = releaseAt - settings.autoscaling.provisioningMs;
  // Until the next look the planner has its say.
  agenda.addAt(group, Math.max(showAt, now + STEADY_MS));
  const { estimate, demands, gate } = group.request;
  const judged = estimate !== undefined || demands[0]?.verdict !== undefined || gate?.moreNodesHelp;
  const served = estimate?.reserved && estimate.at <= Math.max(releaseAt, now) + STEADY_MS;
  return showAt <= now && Boolean(judged) && !served;
}

/** Gives why the consumers may have no reservation outside the strategy's depth, if they may not. */
function drawAllowance(
  { allowance, agenda, now }: Uses<"allowance" | "agenda">,
  group: Group,
  { pods }: DemandSpec,
): string | undefined {
  const until = allowance.draw(group, sumAmounts(pods.map(({ role }) => role.requests)), now);
  if (typeof until === "string") return until;
  agenda.addAt(group, until);
  return undefined;
}

/** Nothing else of the gang runs yet, so it simply starts over, with the producer that its workload makes. */
function loseProducer(state: State, group: Group, attempt: Attempt, unplaced: Member | undefined): void {
  const again = (message: string): void => requeue(state, group, { reason: "ProducerLost", message });
  const never = (message: string): void => terminate(state, group, "NotReleased", message);
  const left = group.progress?.outstanding ? " The next one takes up what it submitted." : "";
  if (unplaced) again(unplaced.refusal?.message ?? "Its producer lost its place.");
  else if (attempt.succeeded > 0) never("The producer's probe ended before the release.");
  else if (group.facts.standby?.producer?.owner !== undefined)
    again(`The producer failed or was deleted before the release.${left}`);
  else never("The producer ended before the release, and has no owner to make it again.");
}
