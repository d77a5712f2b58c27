import { groupBy, largest } from "../../core/base/collections.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import type { Pod } from "../../core/model/specs.ts";
import { placeholder } from "../../core/model/specs.ts";
import type { Assignment, Booking, Node, Owner } from "../../core/timeline/booking.ts";
import type { Candidate } from "../gates/gates.ts";
import { GroupDemand } from "../group/group.ts";
import { isPlaced, isWaiting } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { lingeringVerdictOf } from "../group/verdict.ts";
import { hasTasks } from "../group/workloads.ts";
import type { State, Uses } from "../state/state.ts";
import type { Roster } from "./demands.ts";
import { candidateOf, fitsIn, specMaker } from "./demands.ts";
import { keptRoomOf } from "./kept-room.ts";
import { BLIP_MS } from "./lost-node.ts";
import { REPLACEMENT_MS, readyHeirsOf } from "./replacement.ts";
import { setSpares, spareOwnerOf, sparesOf } from "./spare-room.ts";
import { start } from "./start.ts";
import { evict } from "./stop.ts";

// A gang's spares: it starts with them, gives one to each member that has lost its node, and asks for them again.

/** The demand with which a gang begins, with a placeholder for each spare. One that claims a hold asks for them afterwards. */
export function withSpares(
  state: Uses<"reservations">,
  { group, terms }: Roster,
  spec: DemandSpec,
): DemandSpec {
  const apart = hasTasks(group) || terms.hold !== undefined || terms.shared || keptRoomOf(state, group);
  const spare = terms.spares > 0 && !apart ? spareLike(spec.pods) : undefined;
  return spare ? { ...spec, pods: [...spec.pods, ...new Array<Pod>(terms.spares).fill(spare)] } : spec;
}

/** A whole gang asks for one missing spare at a time, in its own place in line. It evicts nobody for it. */
export function refillOf(state: State, candidate: Candidate): DemandSpec[] {
  const { group, terms, members, due } = candidate;
  const { attempt, phase } = group;
  if (terms.spares <= (sparesOf(state, group)?.size ?? 0) || !attempt || phase.name !== "running") return [];
  const spare =
    due.missing > 0 || hasTasks(group) || lingeringVerdictOf(group)
      ? undefined
      : spareLike(members.filter(isPlaced).map(({ pod }) => pod));
  if (!spare) return [];
  const spec = specMaker(state, candidate)({ members: [], need: "missing" });
  return [{ ...spec, owner: spareOwnerOf(attempt), pods: [spare], anchors: undefined, preempts: false }];
}

/** A spare is like the pods that the gang has the most of. */
function spareLike(pods: readonly Pod[]): Pod | undefined {
  const [most] = [...groupBy(pods, ({ role }) => role.key).values()].sort((a, b) => b.length - a.length);
  return most && { ...placeholder(most[0].namespace, most[0].labels, most[0].role), spare: true };
}

/** Spares last as long as their gang is planned to, and only on nodes that could take a pod. */
export function keepSpares(state: State, { group, terms, members }: Roster): void {
  const { allocations, timeline, agenda, now } = state;
  const spares = sparesOf(state, group);
  if (!spares) return;
  const isSound = ({ pod, node }: Booking): boolean => {
    const lostAt = node.spec?.down ? (node.spec.downSince ?? now) + BLIP_MS : Infinity;
    if (lostAt > now) agenda.addAt(group, lostAt);
    return node.spec !== undefined && lostAt > now && timeline.present.census(pod.role).allows(node);
  };
  const running = members.filter(isPlaced).flatMap(({ pod }) => allocations.get(pod.uid) ?? []);
  const wanted = running.length === 0 || lingeringVerdictOf(group) ? 0 : terms.spares;
  const sound = spares.bookings.filter(isSound).slice(0, wanted);
  const until = largest(running, ({ end }) => end) ?? now;
  if (sound.length < spares.size || until !== spares.terms.until)
    setSpares(state, group, sound, { until, assumed: running.some(({ assumed }) => assumed) });
}

/**
 * Starts the replacements that have no room of their own in the spares, once those who have borrowed them are gone.
 * True while it waits for that.
 */
export function takeSpares(state: State, roster: Roster, attempt: Attempt): boolean {
  const { timeline, planner, now } = state;
  const { group, terms, members } = roster;
  if (attempt.spareOwner) attempt.spareOwner.shielded = false;
  if (!sparesOf(state, group) || state.restoring || !members.some(isWaiting)) return false;
  const candidate = candidateOf({ ...roster, terms: { ...terms, topology: {} } });
  const specOf = specMaker(state, candidate);
  const promised = group.request.demands.flatMap((demand) => planner.reserved.get(demand)?.bookings ?? []);
  const heirs = members.some(isPlaced) ? readyHeirsOf(state, candidate).slice(0, candidate.due.missing) : [];
  const clearing = new Set<Node>();
  for (const member of heirs) {
    const demand = new GroupDemand(group, specOf({ members: [member], need: "missing" }));
    const slots = sparesOf(state, group)?.bookings.filter(({ node }) => !node.spec?.down) ?? [];
    const fitsWithout = (slot: Booking, gone: readonly Booking[]): Assignment | undefined =>
      timeline.without([...promised, ...gone], () => fitsIn(state, demand, slot));
    const free = slots.find((slot) => fitsWithout(slot, []));
    const assignment = free && fitsWithout(free, []);
    if (assignment) {
      setSpares(state, group, sparesOf(state, group)?.bookings.filter((slot) => slot !== free) ?? []);
      start(state, demand, [timeline.book(demand.booking("allocation", assignment, now))], "replacement");
      group.note(now, {
        event: "SpareTaken",
        message: `Pod ${member.pod.name} has taken the spare on ${assignment.node.name}.`,
      });
      continue;
    }
    const lent = slots.find((slot) => !clearing.has(slot.node) && fitsWithout(slot, borrowersOf(slot)));
    if (!lent) continue;
    clearing.add(lent.node);
    for (const { owner, leaving } of borrowersOf(lent)) if (!leaving) evictBorrower(state, owner);
    attempt.waitsUntil = Math.max(attempt.waitsUntil ?? now, now + REPLACEMENT_MS);
    // Its controller has made the pod, and is not to blame for this wait.
    attempt.lostAt = undefined;
    group.save();
  }
  spareOwnerOf(attempt).shielded = clearing.size > 0;
  return clearing.size > 0;
}

function borrowersOf({ node, owner: { groupId } }: Booking): Booking[] {
  return [...node.bookings].filter(
    ({ kind, owner, leaving, stuck }) =>
      kind === "allocation" && (leaving || owner.preemptible) && owner.groupId !== groupId && !stuck,
  );
}

function evictBorrower(state: State, owner: Owner): void {
  const group = state.groups.of(owner);
  if (group?.attempt) evict(state, group, owner, "a gang whose spare it had borrowed");
}
