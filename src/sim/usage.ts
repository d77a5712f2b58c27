import { type Amounts, sumAmounts } from "../core/model/amounts.ts";
import type { NodeSpec } from "../core/model/specs.ts";
import type { JobResult } from "./replay.ts";

/** How much of a cluster's resources the jobs of one run held, and when. */
export class Usage {
  /** Those that jobs ask for and nodes have, by name. */
  readonly resources: readonly string[];
  /** When the last job ended. */
  readonly endMs: number;
  readonly #capacity: Amounts;
  readonly #jobs: readonly { readonly stays: JobResult["stays"]; readonly requests: Amounts }[];

  constructor(nodes: readonly NodeSpec[], results: readonly JobResult[]) {
    this.#capacity = sumAmounts(nodes.map(({ capacity }) => capacity));
    this.#jobs = results.map(({ job, stays }) => ({
      stays,
      requests: sumAmounts(job.pods.map(({ requests }) => requests)),
    }));
    this.endMs = results.reduce((end, { stays }) => Math.max(end, stays.at(-1)?.end ?? 0), 0);
    const asked = Object.keys(sumAmounts(this.#jobs.map(({ requests }) => requests)));
    const shared = asked.filter((resource) => resource !== "pods" && this.#capacity[resource]);
    this.resources = shared.length > 0 ? shared.sort() : ["pods"];
  }

  /** The fraction of a resource that was held, in each of `steps` equal parts of the time up to `untilMs`. */
  over(resource: string, steps: number, untilMs: number): number[] {
    const held = Array<number>(steps).fill(0);
    const stepMs = untilMs / steps;
    for (const { stays, requests } of this.#jobs) {
      const share = (requests[resource] ?? 0) / this.#capacity[resource]!;
      for (const { start, end } of stays) {
        const [from, to] = [start / stepMs, Math.min(end / stepMs, steps)];
        for (let step = Math.floor(from); step < to; step++)
          held[step]! += share * (Math.min(to, step + 1) - Math.max(from, step));
      }
    }
    return held;
  }

  mean(resource: string, untilMs = this.endMs): number {
    return this.over(resource, 1, untilMs)[0]!;
  }
}
