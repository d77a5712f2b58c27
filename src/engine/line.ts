import { compareStanding, type Standing } from "../core/booking.ts";
import { bisect } from "../core/collections.ts";
import type { DemandSpec } from "../core/demand.ts";
import type { Planner } from "../core/planner.ts";
import { type Group, GroupDemand } from "./group.ts";

/** The groups that ask for room, by priority and then by place. */
export class Line {
  /** A demand has joined since the last pass began. */
  changed = false;
  readonly #groups: Group[] = [];
  /** Where each is filed, which its own priority may no longer say. */
  readonly #standings = new Map<Group, Standing>();
  readonly #planner: Planner;

  constructor(planner: Planner) {
    this.#planner = planner;
  }

  /** Sets what a group asks for. A demand that has not changed stays, and so keeps its reservation. */
  ask(group: Group, specs: readonly DemandSpec[]): void {
    if (specs.length === 0 && group.demands.length === 0) return;
    const old = new Map(group.demands.map((demand) => [demand.spec.pods[0], demand]));
    group.demands = specs.map((spec) => {
      const demand = old.get(spec.pods[0]);
      if (demand && !demand.forgotten && same(demand.spec, spec) && old.delete(spec.pods[0])) return demand;
      this.changed = true;
      return new GroupDemand(group, spec);
    });
    for (const demand of old.values()) this.#planner.forget(demand);
    this.#file(group, specs[0]?.owner);
  }

  /** A group that starts during the pass is followed at once by its further pods. */
  *demands(): Generator<GroupDemand> {
    this.changed = false;
    for (const group of this.#groups.slice()) {
      const { demands, started } = group;
      for (let i = 0; i < demands.length; i++) yield demands[i]!;
      if (!started && group.started) yield* group.demands;
    }
  }

  #file(group: Group, standing: Standing | undefined): void {
    const before = this.#standings.get(group);
    if (before === standing) return;
    if (before) this.#groups.splice(this.#index(before), 1);
    this.#standings.delete(group);
    if (!standing) return;
    this.#groups.splice(this.#index(standing), 0, group);
    this.#standings.set(group, standing);
  }

  #index(standing: Standing): number {
    return bisect(this.#groups, (group) => compareStanding(this.#standings.get(group)!, standing) < 0);
  }
}

function same(a: DemandSpec, b: DemandSpec): boolean {
  return (
    a.owner === b.owner &&
    a.durationMs === b.durationMs &&
    a.pods.length === b.pods.length &&
    a.pods.every((pod, i) => pod === b.pods[i]) &&
    a.topology.required === b.topology.required &&
    a.beside?.length === b.beside?.length
  );
}
