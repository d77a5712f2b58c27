import { sum } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import { mostAmountsOf } from "../../core/devices/amounts.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { sameAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { isWhole } from "../gates/gates.ts";
import type { Group } from "../group/group.ts";
import { placeHoldersFirst } from "../group/places.ts";
import { chooseProducer, producerOf } from "../group/producer.ts";
import { sizeOf } from "../group/size.ts";
import { timeLimitOf } from "../group/terms.ts";
import { eachOf } from "../group/unmade.ts";
import { isArray, keepsGroup } from "../group/workloads.ts";
import { unitsOf } from "../pools/needs.ts";
import { resourceOf } from "../pools/pool.ts";
import type { State, Uses } from "../state/state.ts";
import type { Roster } from "./demands.ts";
import { candidateOf } from "./demands.ts";
import { outliveProducer } from "./standby.ts";

/** Until a group starts it is whatever its members and workloads now say, and it is in line while it is whole. */
export function assemble(state: State, roster: Roster): void {
  const { now } = state;
  const { group, terms, members } = roster;
  chooseProducer(group, terms, members, now);
  restate(roster);
  const whole = isWhole(candidateOf(roster), state);
  if (whole && group.phase.name !== "queued") enqueue(state, roster);
  if (!whole && group.phase.name === "queued") group.transition({ name: "provisional" }, now);
  if (whole && group.facts.standby && !producerOf(group)) outliveProducer(state, group, terms, members);
}

/** What `size` of the group's pods request between them, pools included. */
export function requestsOf(
  { group, terms, members, places, unmade }: Roster,
  size: number | undefined,
): Amounts {
  const later = eachOf(unmade);
  const present = placeHoldersFirst(places, members).slice(0, size && Math.max(0, size - later.length));
  const gang = later.length > 0 ? [...present, ...later] : present;
  const units = Object.entries(terms.pools ? unitsOf(group, terms, gang) : {});
  const pools = Object.fromEntries(units.map(([type, count]) => [resourceOf(type), count]));
  return sumAmounts([mostAmountsOf(gang.map(({ pod }) => pod)), pools]);
}

function restate(roster: Roster): void {
  const { group, terms, members, unmade } = roster;
  const { facts } = group;
  const parts = Object.values(facts.workloads);
  // A group that is on its way out is recorded as it was.
  if (
    members.length === 0 ? !parts.some(keepsGroup) : parts.length > 0 && parts.every(({ outcome }) => outcome)
  )
    return;
  const size = sizeOf(group, terms, members);
  const known = members.length + unmade.length > 0;
  const { priority } = known ? terms : facts;
  const timeLimitMs = known ? timeLimitOf(terms, facts.limitChanges) : facts.timeLimitMs;
  const submitter = facts.submitter ?? (members[0] ?? unmade[0])?.pod.marks.submitter;
  if (submitter !== facts.submitter) group.update({ submitter });
  const requests = known ? requestsOf(roster, size) : facts.requests;
  const same = size === facts.size && priority === facts.priority && timeLimitMs === facts.timeLimitMs;
  if (!same || !sameAmounts(requests, facts.requests))
    group.update({ size, priority, timeLimitMs, requests });
}

function enqueue(state: Uses<"groups" | "tenants" | "runTimes">, roster: Roster): void {
  const { runTimes, now } = state;
  const { group, members } = roster;
  const { namespace, facts } = group;
  const { sequence, size = members.length } = facts;
  takePlace(state, group, now);
  group.update({ prediction: isPredictable(roster) ? runTimes.predict({ namespace, ...facts }) : undefined });
  const tasks = sum(group.parts, (part) => part.tasks?.total ?? 1);
  const what = isArray(group) ? plural(tasks, "task") : plural(size, "pod");
  const line = { event: "Queued", message: `Joined the line with ${what}.` };
  group.transition({ name: "queued" }, now, sequence === undefined ? line : undefined);
}

/** A service does not end, and a shared gang waits for as long as its vendor takes. */
function isPredictable({ terms, members, unmade }: Roster): boolean {
  return !terms.shared && ![...members, ...unmade].some(({ pod }) => pod.role.perpetual);
}

/** A group gets its place in line and its tenant once, and keeps them through all attempts. */
export function takePlace({ groups, tenants }: Uses<"groups" | "tenants">, group: Group, at: number): void {
  const { sequence, queuedAt, tenant } = group.facts;
  group.update({
    sequence: sequence ?? groups.nextSequence(),
    queuedAt: queuedAt ?? at,
    tenant: tenant ?? tenants.of(group.namespace)?.spec.name,
  });
}
