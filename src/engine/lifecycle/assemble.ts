import { plural } from "../../core/base/plural.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { sameAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { isWhole } from "../gates/gates.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { chooseProducer, producerOf } from "../group/producer.ts";
import { sizeOf } from "../group/size.ts";
import type { Terms } from "../group/terms.ts";
import { keepsGroup } from "../group/workloads.ts";
import { unitsOf } from "../pools/needs.ts";
import { resourceOf } from "../pools/pool.ts";
import type { State, Uses } from "../state/state.ts";
import { candidateOf } from "./demands.ts";
import { outliveProducer } from "./standby.ts";

/** Until a group starts it is whatever its members and workloads now say, and it is in line while it is whole. */
export function assemble(state: State, group: Group, terms: Terms, members: readonly Member[]): void {
  const { now } = state;
  chooseProducer(group, terms, members, now);
  restate(group, terms, members);
  const whole = isWhole(candidateOf(group, terms, members), state);
  if (whole && group.phase.name !== "queued") enqueue(state, group, members);
  if (!whole && group.phase.name === "queued") group.transition({ name: "provisional" }, now);
  if (whole && group.facts.standby && !producerOf(group)) outliveProducer(state, group, terms, members);
}

/** What `size` of the members request between them, pools included. */
export function requestsOf(
  group: Group,
  terms: Terms,
  members: readonly Member[],
  size: number | undefined,
): Amounts {
  const gang = members.slice(0, size);
  const units = Object.entries(terms.pools ? unitsOf(group, terms, gang) : {});
  const pools = Object.fromEntries(units.map(([type, count]) => [resourceOf(type), count]));
  return sumAmounts([...gang.map(({ pod }) => pod.role.requests), pools]);
}

function restate(group: Group, terms: Terms, members: readonly Member[]): void {
  const { facts } = group;
  const parts = Object.values(facts.workloads);
  // A group that is on its way out is recorded as it was.
  if (
    members.length === 0 ? !parts.some(keepsGroup) : parts.length > 0 && parts.every(({ outcome }) => outcome)
  )
    return;
  const size = sizeOf(group, terms, members);
  const { priority, timeLimitMs } = members.length > 0 ? terms : facts;
  const requests = members.length > 0 ? requestsOf(group, terms, members, size) : facts.requests;
  const same = size === facts.size && priority === facts.priority && timeLimitMs === facts.timeLimitMs;
  if (!same || !sameAmounts(requests, facts.requests))
    group.update({ size, priority, timeLimitMs, requests });
}

function enqueue(
  state: Uses<"groups" | "tenants" | "settings" | "runTimes">,
  group: Group,
  members: readonly Member[],
): void {
  const { settings, runTimes, now } = state;
  const { sequence, size = members.length, predictedMs } = group.facts;
  takePlace(state, group, now);
  if (settings.predicts && predictedMs === undefined) group.update({ predictedMs: runTimes.predict(group) });
  const line = { event: "Queued", message: `Joined the line with ${plural(size, "pod")}.` };
  group.transition({ name: "queued" }, now, sequence === undefined ? line : undefined);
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
