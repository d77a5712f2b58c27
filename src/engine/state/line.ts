import { SetMap } from "../../core/base/collections.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import type { Estimate } from "../../core/match/verdict.ts";
import type { Pod } from "../../core/model/specs.ts";
import { isPlaceholder } from "../../core/model/specs.ts";
import type { Planner } from "../../core/queue/planner.ts";
import { Sections } from "../../core/queue/sections.ts";
import type { Mix } from "../../core/timeline/mix.ts";
import { type Group, GroupDemand } from "../group/group.ts";
import type { Gate } from "../group/request.ts";

/** What the groups ask for, by priority and then by place. A group's demands stand together. */
export class Line {
  /** A demand has joined since the last pass began. */
  changed = false;
  /** The id of the hold that each group's waiting pods name. The hold need not exist. */
  readonly claims = new Map<Group, string>();
  /** Shared gangs whose consumers are released, and ask for room. */
  readonly released = new Set<Group>();
  /** Groups that ask for less than they would like, since the nodes cannot hold that. */
  readonly makeshift = new Set<Group>();
  readonly demands = new Sections<GroupDemand>();
  #lastingVersion = -1;
  /** By pool type. */
  readonly #wanting = new SetMap<string, Group>();
  readonly #planner: Planner;
  readonly #mix: Mix;

  constructor(planner: Planner, mix: Mix) {
    this.#planner = planner;
    this.#mix = mix;
    mix.follow(() => this.demands.toArray());
  }

  wants(poolType: string): boolean {
    return this.#wanting.get(poolType).size > 0;
  }

  /** Those that are to ask again, if what the nodes can ever hold has changed since the last call. */
  takeMakeshift(lastingVersion: number): Group[] {
    if (lastingVersion === this.#lastingVersion) return [];
    this.#lastingVersion = lastingVersion;
    const groups = [...this.makeshift];
    this.makeshift.clear();
    return groups;
  }

  /** A copy, since the line changes as the pass goes. */
  beginPass(): Sections<GroupDemand> {
    this.changed = false;
    return this.demands.copy();
  }

  /** Sets what a group asks for, and what it waits for where the planner cannot know. */
  ask(group: Group, specs: readonly DemandSpec[], gate?: Gate): void {
    const { request } = group;
    const withdraws = specs.length === 0 && request.demands.length > 0;
    if (withdraws || gate?.message !== request.gate?.message) group.show();
    request.gate = gate;
    if (specs.length === 0 || group.attempt) this.makeshift.delete(group);
    if (specs.length === 0 && !gate?.estimate) request.estimate = undefined;
    // What a gate expected says nothing once the planner is asked.
    else if (request.demands.length === 0 && specs.length > 0 && !gate) request.estimate = undefined;
    if (specs.length > 0 || withdraws) this.#replace(group, specs);
  }

  claim(group: Group, holdId: string | undefined): void {
    if (holdId !== this.claims.get(group)) group.request.claimFault = undefined;
    if (holdId === undefined) this.claims.delete(group);
    else this.claims.set(group, holdId);
  }

  /** A demand that has not changed stays, and so keeps its reservation. */
  #replace(group: Group, specs: readonly DemandSpec[]): void {
    const before = group.request.demands;
    const old = new Map(before.map((demand) => [leaderOf(demand.spec), demand]));
    const after = specs.map((spec) => {
      const demand = old.get(leaderOf(spec));
      if (demand && !demand.forgotten && same(demand.spec, spec) && old.delete(leaderOf(spec))) {
        demand.spec.avoid = spec.avoid;
        demand.spec.poolOrder = spec.poolOrder;
        return demand;
      }
      this.changed = true;
      return new GroupDemand(group, spec);
    });
    // The estimate was for the demand that came first.
    if (before[0]?.forgotten && after[0] !== before[0]) group.request.estimate = undefined;
    group.request.demands = after;
    this.#mix.countWaiting(before, -1);
    this.#mix.countWaiting(after, 1);
    // Room that has been drained for a gang on standby must outlast each new estimate.
    const successor = after.find(({ spec }) => spec.standby);
    for (const demand of old.values())
      this.#planner.forget(demand, demand.spec.standby ? successor : undefined);
    if (group.onStandby && group.facts.standby?.release && after.length > 0) this.released.add(group);
    else this.released.delete(group);
    for (const type of poolTypes(before)) this.#wanting.delete(type, group);
    for (const type of poolTypes(after)) this.#wanting.add(type, group);
    if (after.length === before.length && after.every((demand, i) => demand === before[i])) return;
    this.demands.delete(before);
    this.demands.add(after);
  }
}

export function setEstimate(group: Group, estimate: Estimate | undefined): void {
  if (group.request.estimate?.at !== estimate?.at) group.show();
  group.request.estimate = estimate;
}

/** What a demand is known by among its group's. Placeholders are made anew whenever their workload changes. */
function leaderOf({ pods: [first] }: DemandSpec): Pod | undefined {
  return first && isPlaceholder(first) ? undefined : first;
}

function poolTypes(demands: readonly GroupDemand[]): string[] {
  return demands.flatMap(
    ({ whole }) => whole.spec.pools?.flatMap(({ nodeRules }) => nodeRules.pool ?? []) ?? [],
  );
}

function same(a: DemandSpec, b: DemandSpec): boolean {
  const isTwin = (pod: Pod, i: number): boolean =>
    pod === b.pods[i] ||
    (isPlaceholder(pod) &&
      pod.role.key === b.pods[i]?.role.key &&
      JSON.stringify(pod.rank) === JSON.stringify(b.pods[i].rank));
  return (
    a.owner === b.owner &&
    a.durationMs === b.durationMs &&
    a.expectedMs === b.expectedMs &&
    a.leastDurationMs === b.leastDurationMs &&
    a.limitMs === b.limitMs &&
    a.waits?.ms === b.waits?.ms &&
    a.endsAt === b.endsAt &&
    `${[...(a.settled ?? [])]}` === `${[...(b.settled ?? [])]}` &&
    a.pods.length === b.pods.length &&
    a.pods.every(isTwin) &&
    a.pools?.map(({ key }) => key).join() === b.pools?.map(({ key }) => key).join() &&
    a.banned === b.banned &&
    a.preempts === b.preempts &&
    a.elastic === b.elastic &&
    a.standby === b.standby &&
    a.notBefore === b.notBefore &&
    a.extendsLeases === b.extendsLeases &&
    (a.laterPodSet && b.laterPodSet ? same(a.laterPodSet, b.laterPodSet) : a.laterPodSet === b.laterPodSet) &&
    a.topology.required === b.topology.required &&
    a.anchors?.key === b.anchors?.key &&
    a.beside?.length === b.beside?.length
  );
}
