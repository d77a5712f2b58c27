import { sum } from "../../src/core/base/collections.ts";
import { DAY } from "../../src/core/base/duration.ts";
import type { NodeSpec } from "../../src/core/model/specs.ts";
import { DEFAULT_SETTINGS, type Settings, type TenantSpec } from "../../src/engine/ports/settings.ts";
import { type Job, nodeOf, roleOf } from "../../src/sim/job.ts";
import { World } from "../../src/sim/world.ts";

export const GPU = "nvidia.com/gpu";
export const NODE_GPUS = 8;
export const WHOLE_NODE = roleOf({ [GPU]: NODE_GPUS });
/** Forecasts decide nothing. */
export const SETTINGS: Settings = { ...DEFAULT_SETTINGS, forecastDepth: 0 };

export function gpuNodes(count: number): NodeSpec[] {
  return Array.from({ length: count }, (_, i) => nodeOf(`node-${i}`, { [GPU]: NODE_GPUS }));
}

export function gpusOf({ pods }: Job): number {
  return sum(pods, ({ requests }) => requests[GPU] ?? 0);
}

export function tenantOf(name: string, rest: Partial<TenantSpec> = {}): TenantSpec {
  return { name, namespaces: [name], weight: 1, guaranteed: {}, limit: {}, ...rest };
}

/** @param tenants who share it by fair share */
export function worldOf(nodes: number, tenants?: readonly TenantSpec[]): World {
  const sharing = tenants && { tenants, fair: true, halfLifeMs: DAY };
  const world = new World(gpuNodes(nodes), { ...SETTINGS, sharing }).start();
  world.cluster.keepsFinishedJobs = false;
  return world;
}
