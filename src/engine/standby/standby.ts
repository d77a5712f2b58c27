import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import { firstObstacle, obstacleOf, offer, setEstimate, specsFor, stall } from "../asking.ts";
import type { Group, Member } from "../group.ts";
import { end, requeue } from "../life.ts";
import type { State } from "../state.ts";
import { type Terms, termsIn, termsOf } from "../terms.ts";
import { producerOf, sizeOf } from "./cast.ts";
import { askForNodes, waitForTask } from "./wording.ts";

/** A probe reports every few seconds. After this long a silence, its estimate books nothing. */
const SILENCE_MS = 2 * MINUTE;
/** A booking stays where it is for an estimate that has moved by less than this. */
const STEADY_MS = 5 * SECOND;

/** For a shared gang that is in line: asks for its producer alone, with the consumers as the sequel. */
export function askForProducer(
  state: State,
  group: Group,
  terms: Terms,
  producer: Member,
  consumers: readonly Member[],
): void {
  const { specs, impossible } = specsFor(state, group, terms, [[producer], consumers]);
  if (impossible) {
    stall(state, group, impossible);
    return;
  }
  // The gang's time limit is for the consumers. How long the producer runs is up to the vendor.
  const longestMs = longestWait(state, terms) + (terms.timeLimitMs ?? Infinity);
  const open = { durationMs: state.settings.assumedMs, assumed: true, unlimited: true, longestMs };
  const laterPodSet = consumers.length > 0 && !state.settings.autoscaling ? specs[1] : undefined;
  offer(state, group, [{ ...specs[0]!, ...open, laterPodSet }]);
}

/** For a whole gang with no producer: if its Job has run that index already, no other will come. */
export function outliveProducer(state: State, group: Group, terms: Terms, present: readonly Member[]): void {
  const { release, lapsed } = group.standby!;
  const indexed = present.every(({ pod }) => pod.marks!.shared?.role === undefined);
  if (release || group.attempt === 1 || terms.spent === 0 || !indexed) return;
  if (lapsed) group.standby = { ...group.standby!, release: lapsed };
  else end(state, group, "NotReleased", "The producer finished before the release.");
  state.journal.saveGroup(group);
}

function longestWait({ settings }: State, { shared }: Terms): number {
  return Math.min(settings.standby.longestWaitMs, shared?.longestWaitMs ?? Infinity);
}

/** Ends a gang that has waited too long for its release, or for a producer. */
export function watchWait(state: State, group: Group): void {
  const { agenda, now } = state;
  const { since, release } = group.standby!;
  if (release || (!group.started && producerOf(group))) return;
  const members = group.where(({ dismissed }) => !dismissed);
  const longestMs = longestWait(state, termsOf(members));
  const what = group.started ? "was not released" : "had no producer";
  if (since + longestMs > now) agenda.addAt(group, since + longestMs);
  else
    end(state, group, "NotReleased", `It ${what} within its longest wait of ${formatDuration(longestMs)}.`);
}

/** For a gang whose producer has been placed, and whose consumers have not. */
export function standBy(state: State, group: Group): void {
  const { planner, allowance, journal, now } = state;
  const producer = producerOf(group);
  // Each minute that is used up is stored, so that a restart does not renew the allowance.
  const minutesBooked = (): number => Math.floor(group.standby!.bookedMs / MINUTE);
  const before = minutesBooked();
  allowance.settle(group, now);
  if (minutesBooked() > before) journal.saveGroup(group);
  if (!group.standby!.release && !producer?.seated) {
    loseProducer(state, group, producer);
    return;
  }
  if (group.state === "starting" && (!producer || producer.step === "bound")) {
    group.state = "standby";
    journal.saveGroup(group);
  }

  const members = group.where(({ dismissed }) => !dismissed);
  const terms = termsIn(state, group, members);
  const consumers = consumersOf(state, group, terms, members);
  const {
    specs: [spec],
    impossible,
  } = specsFor(state, group, terms, Array.isArray(consumers) ? [consumers] : []);
  planner.laterPodSets.set(group.owner!, spec);
  if (spec && group.standby!.release) offer(state, group, [assure(state, group, spec).spec]);
  else if (spec) book(state, group, terms, spec);
  else stall(state, group, impossible ?? (consumers as Wait | undefined));
}

/** The consumers that must start together, or else what they wait for, if there are to be any. */
function consumersOf(
  { journal, now }: State,
  group: Group,
  terms: Terms,
  members: readonly Member[],
): Member[] | Wait | undefined {
  if (terms.fault) return waitFor("InvalidGroup", terms.fault);
  // The consumers' Job may be made after the producer's, so the size is not frozen until they start.
  const size = sizeOf(group, terms, members) ?? members.length;
  if (group.size !== size + group.succeeded || group.timeLimitMs !== terms.timeLimitMs)
    journal.saveGroup(group);
  group.size = size + group.succeeded;
  group.timeLimitMs = terms.timeLimitMs;

  const waiting = members.filter((member) => member.waiting);
  const ready = waiting.filter((member) => !obstacleOf(member, now));
  const wanted = group.shortfall || Math.min(1, waiting.length);
  if (wanted === 0) return undefined;
  if (ready.length >= wanted) return ready.slice(0, wanted);
  return firstObstacle(waiting, now) ?? waitFor("WaitingForPods", `${members.length} of ${size} pods exist.`);
}

/** Books the consumers' room from when the probe expects the release, as far as the limits allow. */
function book(state: State, group: Group, terms: Terms, spec: DemandSpec): void {
  const { settings, agenda, now } = state;
  const { release = "front" } = terms.shared!;
  const heard = group.progress && group.progress.reportedAt + SILENCE_MS > now ? group.progress : undefined;
  if (heard) agenda.addAt(group, heard.reportedAt + SILENCE_MS);
  // No estimate tells when a script will exit or give its signal.
  const at = release === "front" || release === "completed" ? heard?.frontAt : undefined;
  const near = at !== undefined && at <= now + settings.standby.lookAheadMs;
  const { spec: assured, refusal } = near ? assure(state, group, spec) : { spec, refusal: undefined };
  const told = waitForTask(heard, terms.shared!, refusal);
  const wait = at !== undefined && needsNodes(state, group, at) ? askForNodes(told) : told;
  if (near && !refusal) {
    const before = group.demands[0]?.spec.notBefore ?? Infinity;
    offer(state, group, [{ ...assured, notBefore: Math.abs(at - before) < STEADY_MS ? before : at }], wait);
    return;
  }
  stall(state, group, wait);
  if (at !== undefined) setEstimate(state, group, { at, reserved: false, assumed: true });
}

/** Whether an autoscaler should see the consumers by now, for their nodes to be there at the release. */
function needsNodes(
  { settings: { autoscaling }, agenda, now }: State,
  group: Group,
  releaseAt: number,
): boolean {
  if (!autoscaling) return false;
  const showAt = releaseAt - autoscaling.provisioningMs;
  // Until the next look the planner has its say.
  agenda.addAt(group, Math.max(showAt, now + STEADY_MS));
  const { estimate, demands } = group;
  const judged = estimate !== undefined || demands[0]?.verdict !== undefined || group.obstacle?.moreNodesHelp;
  const served = estimate?.reserved && estimate.at <= Math.max(releaseAt, now) + STEADY_MS;
  return showAt <= now && Boolean(judged) && !served;
}

/** Gives the consumers a reservation outside the strategy's depth, if their allowance lasts. */
function assure(
  { allowance, agenda, now }: State,
  group: Group,
  spec: DemandSpec,
): { spec: DemandSpec; refusal?: string } {
  const until = allowance.draw(group, sumAmounts(spec.pods.map(({ role }) => role.requests)), now);
  if (typeof until === "string") return { spec, refusal: until };
  agenda.addAt(group, until);
  return { spec: { ...spec, assured: true } };
}

/** Nothing else of the gang runs yet, so it simply starts over, with the producer that its owner makes. */
function loseProducer(state: State, group: Group, producer: Member | undefined): void {
  const { progress, succeeded, standby } = group;
  if (producer) {
    requeue(state, group, "ProducerLost", producer.refusal?.cause ?? "Its producer lost its place.");
  } else if (succeeded > 0) {
    end(state, group, "NotReleased", "The producer's probe ended before the release.");
  } else if (standby!.producer!.owner === undefined) {
    end(
      state,
      group,
      "NotReleased",
      "The producer ended before the release, and has no owner to make it again.",
    );
  } else {
    const left = progress?.outstanding
      ? ` What it submitted is left with the vendor, and releases nobody.`
      : "";
    requeue(state, group, "ProducerLost", `The producer failed or was deleted before the release.${left}`);
  }
}
