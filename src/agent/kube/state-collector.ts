import type { Logger } from "pino";
import type { z } from "zod";
import { CapacityReport, Plan } from "../../api/capacity-schemas.ts";
import { type Group, GroupList, type Pool, PoolList } from "../../api/schemas.ts";
import { mapValues } from "../../core/base/collections.ts";
import { parseDuration, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { Usage } from "../../engine/ports/capacity.ts";
import { NOTHING_KNOWN } from "../../kube/cache/catalog.ts";
import type { KubeClient } from "../../kube/client/client.ts";
import { watch } from "../../kube/client/watch.ts";
import { translateNode } from "../../kube/nodes/node.ts";
import { parseMillis, readTotals } from "../../kube/objects/quantity.ts";
import type { KubeNode } from "../../kube/objects/wire.ts";
import { type BookedNode, describeCluster, type QueuedGroup } from "../describe.ts";
import type { SiteState } from "../site.ts";

const NODES = "/api/v1/nodes";

/** Reads a path of the scheduler's API, such as `v1/plan`. */
export type AskScheduler = <T>(path: string, schema: z.ZodType<T>) => Promise<T>;

/** Gathers a cluster's state: the plan and the queue from its scheduler, and labels and taints from its nodes. */
export class StateCollector {
  readonly #client: KubeClient;
  readonly #ask: AskScheduler;
  readonly #nodes = new Map<string, NodeSpec>();

  constructor(client: KubeClient, ask: AskScheduler) {
    this.#client = client;
    this.#ask = ask;
  }

  /** Rejects if the agent may not list nodes. */
  async open(log: Logger): Promise<void> {
    await this.#client.get(`${NODES}?limit=1`);
    const put = (node: KubeNode) =>
      void this.#nodes.set(node.metadata.uid, translateNode(node, NOTHING_KNOWN));
    await watch(this.#client, NODES, { put, remove: (uid) => this.#nodes.delete(uid) }, { log }).ready;
  }

  async collect(): Promise<SiteState> {
    const plan = await this.#ask("v1/plan", Plan);
    const { pools } = await this.#ask("v1/pools", PoolList);
    const { groups } = await this.#ask("v1/groups", GroupList);
    const queued = groups.filter(({ state }) => state === "queued");
    const usage = usageOf(await this.#ask("v1/capacity", CapacityReport));
    const { classes } = plan;
    const nodes = nodesOf(plan, this.#nodes.values(), pools);
    return {
      queued: queued.length,
      running: groups.filter(({ startedAt, state }) => startedAt && state !== "queued").length,
      berth: describeCluster({ at: 0, nodes, queued: queued.map(queuedOf), usage, classes }),
    };
  }
}

/** Shares of devices are kept, which `readTotals` would round up. */
function usageOf({ resources }: CapacityReport): Record<string, Usage> {
  return mapValues(resources, (parts, name) =>
    mapValues(parts, (quantity) => Number(parseMillis(quantity) ?? 0n) / (name === "cpu" ? 1 : 1000)),
  );
}

/** Times count from the plan's own, so no two clocks need agree. */
function nodesOf(plan: Plan, machines: Iterable<NodeSpec>, pools: readonly Pool[]): BookedNode[] {
  const specs = new Map([...machines, ...pools.map(specOf)].map((spec) => [spec.name, spec]));
  const amounts = plan.amounts.map(
    (some): Amounts => (some.cpu ? { ...some, cpu: Math.round(some.cpu * 1000) } : some),
  );
  return plan.nodes.flatMap(({ name, state, capacity, flavor, bookings }) => {
    const spec = specs.get(name);
    if (!spec || (state !== "ready" && !spec.pool)) return [];
    const booked = bookings.map(([, , , requests, start, end]) => ({
      requests: amounts[requests]!,
      start: start * SECOND,
      end: (end ?? Infinity) * SECOND,
    }));
    // A Node does not tell of the devices that ResourceSlices give it.
    return {
      spec: spec.pool ? spec : { ...spec, capacity: amounts[capacity] ?? {} },
      flavor,
      bookings: booked,
    };
  });
}

/** Its whole size: what others have of it now, they may give back. */
function specOf({ name, type, total, attributes }: Pool, rank: number): NodeSpec {
  const capacity = total === null ? {} : { [`berth.dev/${type}`]: total };
  return {
    name: `pool/${name}`,
    labels: attributes,
    taints: [],
    cordoned: false,
    capacity,
    pool: { type, rank },
  };
}

function queuedOf({ size, pods, requests, timeLimit, reason, estimateReserved }: Group): QueuedGroup {
  return {
    size: size ?? pods,
    requests: readTotals(requests),
    timeLimitMs: timeLimit === null ? undefined : parseDuration(timeLimit),
    reason: reason ?? undefined,
    reserved: estimateReserved ?? false,
  };
}
