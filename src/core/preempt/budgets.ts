import { ensure } from "../base/collections.ts";
import { matches, type Selector } from "../model/labels.ts";
import type { Pod } from "../model/specs.ts";
import type { Owner } from "../timeline/booking.ts";

export interface Budget {
  readonly namespace: string;
  readonly name: string;
  readonly selector: Selector;
  /** How many more of its pods may be evicted. */
  readonly allowed: number;
  /** Its pods that are not ready may be evicted, and do not count. */
  readonly sparesOnlyReady?: boolean;
  /** The names of the pods whose eviction has been taken from `allowed` already. */
  readonly disrupted?: readonly string[];
}

/** Disruption budgets. The API server checks one eviction at a time, so a whole plan has to be added up here. */
export class Budgets {
  /** Pods whose eviction is decided but has not yet been taken from any budget, by UID. */
  readonly pending = new Map<string, Pod>();
  readonly #byNamespace = new Map<string, Map<string, Budget>>();

  set(namespace: string, name: string, budget: Budget | undefined): void {
    const budgets = ensure(this.#byNamespace, namespace, () => new Map<string, Budget>());
    if (budget) budgets.set(name, budget);
    else budgets.delete(name);
    if (budgets.size === 0) this.#byNamespace.delete(namespace);
  }

  /** Takes each batch in turn that the budgets still allow, whole, and gives the owners taken in order. */
  afford(batches: Iterable<readonly Owner[]>): Owner[] {
    const spent = new Map<Budget, number>();
    for (const pod of this.pending.values()) {
      if (!this.#over(pod).some(({ disrupted }) => disrupted?.includes(pod.name))) this.#charge(spent, [pod]);
    }
    const taken = new Set<Owner>();
    for (const batch of batches) {
      const fresh = [...new Set(batch)].filter((owner) => !taken.has(owner));
      const bill = new Map<Budget, number>();
      if (this.#byNamespace.size > 0) this.#charge(bill, fresh.flatMap(podsToEvict));
      if ([...bill].some(([budget, pods]) => (spent.get(budget) ?? 0) + pods > budget.allowed)) continue;
      for (const [budget, pods] of bill) spent.set(budget, (spent.get(budget) ?? 0) + pods);
      for (const owner of fresh) taken.add(owner);
    }
    return [...taken];
  }

  covers(pod: Pod): boolean {
    return this.#over(pod).length > 0;
  }

  #over({ namespace, labels }: Pod): Budget[] {
    const budgets = this.#byNamespace.get(namespace)?.values() ?? [];
    return [...budgets].filter(({ selector }) => matches(selector, labels));
  }

  #charge(bill: Map<Budget, number>, pods: Iterable<Pod>): void {
    for (const pod of pods) {
      const covering = pod.unhealthy === "pending" ? [] : this.#over(pod);
      for (const budget of covering) {
        // The Eviction API refuses a pod that is under more than one budget.
        if (covering.length > 1) bill.set(budget, Infinity);
        else if (!(pod.unhealthy && budget.sparesOnlyReady)) bill.set(budget, (bill.get(budget) ?? 0) + 1);
      }
    }
  }
}

function podsToEvict({ bookings }: Owner): Pod[] {
  return [...bookings].filter(({ kind, leaving }) => kind === "allocation" && !leaving).map(({ pod }) => pod);
}
