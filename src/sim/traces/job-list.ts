import { ensure, sum } from "../../core/base/collections.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { DeviceClaim } from "../../core/model/devices.ts";
import type { NodeRules, NodeSpec, Role } from "../../core/model/specs.ts";
import { withClaims } from "../devices.ts";
import { roleOf } from "../job.ts";
import type { Arrival, Workload } from "../workload.ts";
import { MOST, tooMany } from "./limits.ts";

/** Pods that are all alike. */
export interface PodSet {
  readonly pods: number;
  readonly requests: Amounts;
  readonly nodeRules?: NodeRules;
  /** What it asks for beyond its requests. */
  readonly claim?: DeviceClaim;
}

/** A job whose pods are all alike, at a time on any scale. */
export interface Entry extends Omit<Arrival, "pods">, PodSet {}

/** Gathers jobs in any order and under any names, and makes a workload of them. */
export class JobList {
  readonly #jobs: Arrival[] = [];
  readonly #leftOut = new Map<string, number>();
  readonly #timesNamed = new Map<string, number>();
  /** Most jobs repeat a shape, and can share its list of pods. */
  readonly #gangs = new Map<string, readonly Role[]>();
  #pods = 0;

  add({ pods, requests, nodeRules, claim, ...job }: Entry): void {
    this.addGang(job, [{ pods, requests, nodeRules, claim }]);
  }

  addGang(job: Omit<Arrival, "pods">, sets: readonly PodSet[]): void {
    const size = sum(sets, ({ pods }) => pods);
    if (size > MOST.podsPerJob) throw tooMany("pods in a job", MOST.podsPerJob);
    this.#pods += size;
    if (this.#pods > MOST.pods) throw tooMany("pods", MOST.pods);
    const gang = ensure(this.#gangs, JSON.stringify(sets), () =>
      sets.flatMap(({ pods, requests, nodeRules = {}, claim }) => {
        const role = roleOf(requests, { nodeRules });
        return Array<Role>(pods).fill(claim ? withClaims(role, claim) : role);
      }),
    );
    this.#jobs.push({ ...job, name: this.#unusedName(job.namespace, job.name), pods: gang });
  }

  leaveOut(reason: string): void {
    this.#leftOut.set(reason, (this.#leftOut.get(reason) ?? 0) + 1);
  }

  /** Time starts at the first submission. Jobs of one instant keep their order. */
  on(nodes: readonly NodeSpec[]): Workload {
    const sorted = this.#jobs.toSorted((a, b) => a.submitAt - b.submitAt);
    const [first] = sorted;
    if (!first) {
      const reasons = Array.from(this.#leftOut, ([reason, rows]) => `; ${rows} left out: ${reason}`);
      throw new Error(`there are no jobs${reasons.join("")}`);
    }
    const jobs = sorted.map((job) => ({ ...job, submitAt: job.submitAt - first.submitAt }));
    return { nodes, jobs, leftOut: this.#leftOut };
  }

  /** A number after a dash keeps the job in the family whose run times predict its own. */
  #unusedName(namespace: string, name: string): string {
    const key = `${namespace}/${name}`;
    const times = (this.#timesNamed.get(key) ?? 0) + 1;
    this.#timesNamed.set(key, times);
    return times === 1 ? name : this.#unusedName(namespace, `${name}-${times}`);
  }
}
