import { bisect, SetMap } from "../core/base/collections.ts";
import type { DemandSpec } from "../core/match/demand.ts";
import type { Planner } from "../core/queue/planner.ts";
import { compareStanding } from "../core/timeline/booking.ts";
import { type Group, GroupDemand } from "./group.ts";

/** What the groups ask for, by priority and then by place. A group's demands stand together. */
export class Line {
  /** A demand has joined since the last pass began. */
  changed = false;
  /** Shared gangs whose consumers are released, and ask for room. */
  readonly released = new Set<Group>();
  #demands: GroupDemand[] = [];
  /** By pool type. */
  readonly #wanting = new SetMap<string, Group>();
  readonly #planner: Planner;

  constructor(planner: Planner) {
    this.#planner = planner;
  }

  get demands(): readonly GroupDemand[] {
    return this.#demands;
  }

  wants(poolType: string): boolean {
    return this.#wanting.get(poolType).size > 0;
  }

  /** A copy, since the line changes as the pass goes. */
  beginPass(): GroupDemand[] {
    this.changed = false;
    return this.#demands.slice();
  }

  /** Sets what a group asks for. A demand that has not changed stays, and so keeps its reservation. */
  ask(group: Group, specs: readonly DemandSpec[]): void {
    const before = group.demands;
    if (specs.length === 0 && before.length === 0) return;
    const old = new Map(before.map((demand) => [demand.spec.pods[0], demand]));
    group.demands = specs.map((spec) => {
      const demand = old.get(spec.pods[0]);
      if (demand && !demand.forgotten && same(demand.spec, spec) && old.delete(spec.pods[0])) return demand;
      this.changed = true;
      return new GroupDemand(group, spec);
    });
    // Room that has been drained for a gang on standby must outlast each new estimate.
    const heir = group.demands.find(({ spec }) => spec.assured);
    for (const demand of old.values()) this.#planner.forget(demand, demand.spec.assured ? heir : undefined);
    if (group.standingBy && group.standby!.release && specs.length > 0) this.released.add(group);
    else this.released.delete(group);
    for (const type of poolTypes(before)) this.#wanting.delete(type, group);
    for (const type of poolTypes(group.demands)) this.#wanting.add(type, group);
    if (before[0]) this.#demands.splice(this.#index(before[0]), before.length);
    if (group.demands[0]) this.#insert(this.#index(group.demands[0]), group.demands);
  }

  #insert(at: number, some: readonly GroupDemand[]): void {
    // A call takes only so many arguments, and a group can have 100,000 further pods.
    if (some.length === 1) this.#demands.splice(at, 0, some[0]!);
    else this.#demands = this.#demands.slice(0, at).concat(some, this.#demands.slice(at));
  }

  #index({ spec }: GroupDemand): number {
    return bisect(this.#demands, (other) => compareStanding(other.spec.owner, spec.owner) < 0);
  }
}

function poolTypes(demands: readonly GroupDemand[]): string[] {
  return demands.flatMap(({ whole }) => whole.spec.pools?.map(({ nodeRules }) => nodeRules.pool!) ?? []);
}

function same(a: DemandSpec, b: DemandSpec): boolean {
  return (
    a.owner === b.owner &&
    a.durationMs === b.durationMs &&
    a.pods.length === b.pods.length &&
    a.pods.every((pod, i) => pod === b.pods[i]) &&
    a.pools?.map(({ key }) => key).join() === b.pools?.map(({ key }) => key).join() &&
    a.banned === b.banned &&
    a.preempts === b.preempts &&
    a.assured === b.assured &&
    a.notBefore === b.notBefore &&
    (a.laterPodSet && b.laterPodSet ? same(a.laterPodSet, b.laterPodSet) : a.laterPodSet === b.laterPodSet) &&
    a.topology.required === b.topology.required &&
    a.beside?.length === b.beside?.length
  );
}
