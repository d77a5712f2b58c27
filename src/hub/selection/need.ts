import { createHash } from "node:crypto";
import { sum } from "../../core/base/collections.ts";
import { HOUR } from "../../core/base/duration.ts";
import { Demand, poolRole } from "../../core/match/demand.ts";
import { labelOf } from "../../core/model/labels.ts";
import { makeRole, type NodeRules, type Pod, type Role } from "../../core/model/specs.ts";
import { makeOwner } from "../../core/timeline/booking.ts";
import type { Shape } from "../../engine/ports/capacity.ts";
import { requestsOn } from "./claims.ts";
import type { Report } from "./report.ts";

/** As a scheduler does by default, for a job with no limit. */
const ASSUMED_MS = HOUR;
/** A role costs a step on each node for so many characters of its requests and rules. */
const CHARACTERS_PER_STEP = 100;
const STEPS_PER_POD = 10;

export const NOBODY = makeOwner({ priority: 0, sequence: 0, evictable: false, preemptible: false });

export function podOf(role: Role): Pod {
  return { uid: "", namespace: "", name: "", labels: {}, role };
}

/** One shape that a job could take, and for how long. */
export class Need {
  readonly name: string;
  /** Needs with one key get the same answers. */
  readonly key: string;
  readonly #shape: Shape;
  readonly #durationMs: number;
  readonly #characters: number;

  constructor(shape: Shape, timeLimitMs: number | undefined) {
    this.name = shape.name;
    this.#shape = shape;
    this.#durationMs = timeLimitMs ?? ASSUMED_MS;
    const asked = JSON.stringify([shape.roles, shape.topology, shape.pools, shape.require, this.#durationMs]);
    this.#characters = asked.length;
    // It is looked up on every cluster, and a short one compares quickly.
    this.key = createHash("sha256").update(asked).digest().toString("latin1", 0, 16);
  }

  /** What it costs to make its demand, and to filter the nodes of a cluster of this size for each role. */
  stepsOn(size: number): number {
    const pods = sum(this.#shape.roles, ({ count, rank }) => count * (1 + (rank?.slices.length ?? 0)));
    return (size * this.#characters) / CHARACTERS_PER_STEP + STEPS_PER_POD * pods;
  }

  /** What a report cannot settle is left out, for the cluster to judge: labels that it omits, and pod rules. */
  demandOn(report: Report): Demand {
    const { omittedLabels, pools } = report;
    const { roles, topology, pools: units, require } = this.#shape;
    const known = (key: string | undefined): boolean => key !== undefined && !omittedLabels.includes(key);
    const pods = roles.flatMap(({ count, role, rank }) => {
      const { nodeRules } = role;
      const requests = requestsOn(report, role);
      const rules: NodeRules = {
        tolerations: nodeRules.tolerations,
        required: nodeRules.required?.map((terms) =>
          terms.map(({ labels }) => ({ labels: labels.filter(({ key }) => known(key)) })),
        ),
      };
      return Array<Pod>(count).fill({
        ...podOf(makeRole({ requests, perpetual: false, nodeRules: rules })),
        rank: rank && { ...rank, slices: rank.slices.filter(({ key }) => known(key)) },
      });
    });

    // A gang may want a QPU from one vendor and also a licence, which has no vendor.
    const types = Object.keys(units);
    const terms = Object.entries(require).map(([key, value]) => {
      const bearers = pools.filter((pool) =>
        key === "backend" ? pool.name === value : labelOf(pool.attributes, key) !== undefined,
      );
      const bearing = new Set(bearers.map(({ type }) => type));
      return { key, value, bearing, forAll: !types.some((type) => bearing.has(type)) };
    });
    const requiredOf = (type: string) =>
      terms
        .filter(({ bearing, forAll }) => forAll || bearing.has(type))
        .map(({ key, value }) => [key, value] as const);

    return new Demand({
      owner: NOBODY,
      pods,
      pools: Object.entries(units).map(([type, count]) =>
        poolRole(type, count, Object.fromEntries(requiredOf(type)), { perpetual: false }),
      ),
      durationMs: this.#durationMs,
      assumed: false,
      unlimited: false,
      topology: known(topology.required) ? { required: topology.required } : {},
      preempts: false,
    });
  }
}
