import type { Candidate } from "../gates/gates.ts";
import { gateOf } from "../gates/gates.ts";
import type { Gate } from "../group/request.ts";
import { eachOf } from "../group/unmade.ts";
import { setEstimate } from "../state/line.ts";
import type { State } from "../state/state.ts";
import { batchesOf, specsOf } from "./demands.ts";
import { keptRoomOf } from "./kept-room.ts";
import { openingOf } from "./opening.ts";
import { refillOf, withSpares } from "./spares.ts";
import { producerSpec, requestConsumers } from "./standby.ts";

/** Puts the pod set whose turn it is to the planner, or says which gate it waits at. */
export function requestRoom(state: State, candidate: Candidate): void {
  const { line, planner, agenda, now } = state;
  const { group, terms, due, later } = candidate;
  const closed = withPoolFault(state, candidate, gateOf(candidate, state));
  const batches = closed ? [] : [due, later].flatMap((set) => (set ? batchesOf(candidate, set, now) : []));
  const opens = !closed && !group.attempt && due.role === "gang";
  const { specs, noPool } = opens
    ? openingOf(state, candidate, batches[0])
    : specsOf(state, candidate, batches);
  // Further pods that no pool can serve hold up only themselves.
  const gate: Gate | undefined = closed ?? (specs.length === 0 || later ? noPool : undefined);
  const [first, second] = gate ? [] : specs;

  const refill = gate ? [] : refillOf(state, candidate);
  const refillsFromHold = refill.length > 0 && terms.hold !== undefined;
  const claims = first !== undefined || refillsFromHold || gate?.reason === "WaitingForHold";
  line.claim(group, claims ? (terms.hold ?? keptRoomOf(state, group)?.terms.id) : undefined);
  if (group.attempt && due.role === "consumer") planner.laterPodSets.set(group.attempt.owner, first);

  if (!first) line.ask(group, refill, gate);
  else if (due.role === "producer") line.ask(group, [producerSpec(state, terms, first, second)]);
  else if (due.role === "consumer") requestConsumers(state, group, terms, first);
  else line.ask(group, opens ? [withSpares(state, candidate, first)] : [...specs, ...refill]);

  if (gate?.opensAt !== undefined) agenda.addAt(group, gate.opensAt);
  if (gate?.estimate) setEstimate(group, state.startRanges.around(group, gate.estimate, now));
  const preemptsFrom = group.facts.backoff?.noPreemptionUntil ?? now;
  if (first && preemptsFrom > now) agenda.addAt(group, preemptsFrom);
}

/** A group that waits for a time or for other runs is given no estimate if no pool could serve it then. */
function withPoolFault(state: State, candidate: Candidate, gate: Gate | undefined): Gate | undefined {
  if (!candidate.terms.pools || (gate?.reason !== "NotBefore" && gate?.reason !== "WaitingForDependency"))
    return gate;
  const unmade = eachOf(candidate.unmade).map(({ pod }) => pod);
  const members = candidate.due.waiting.slice(0, candidate.due.missing);
  const { noPool } = specsOf(state, candidate, [{ members, unmade, need: "missing" }]);
  return noPool ? { ...gate, message: `${gate.message} ${noPool.message}`, estimate: undefined } : gate;
}
