import type { DemandSpec } from "../../core/match/demand.ts";
import { isDevice, sumAmounts } from "../../core/model/amounts.ts";
import type { Pod } from "../../core/model/specs.ts";
import { makeRole, placeholder } from "../../core/model/specs.ts";
import type { Group } from "../group/group.ts";
import type { Terms } from "../group/terms.ts";

const MOST_PLACEHOLDERS = 1000;

/** Adds placeholders for what `minResources` asks beyond the pods that are known. */
export function withMinResources(spec: DemandSpec, { namespace }: Group, terms: Terms): DemandSpec {
  const { minResources, shared, hold } = terms;
  const [first] = spec.pods;
  if (!minResources || shared || hold !== undefined || !first) return spec;
  const have = sumAmounts(spec.pods.map(({ role }) => role.requests));
  const rest = Object.entries(minResources)
    .map(([name, amount]) => [name, amount - (have[name] ?? 0)] as const)
    .filter(([name, amount]) => amount > 0 && name !== "pods" && !name.startsWith("berth.dev/"));
  const measure = rest.find(([name]) => name === "cpu") ?? rest[0];
  if (!measure) return spec;
  // The pods to come are unknown. One for each device, or else pods as large as the first, is the best guess.
  const devices = rest.filter(([name]) => isDevice(name));
  const [name, amount] = measure;
  const guess =
    devices.length > 0
      ? Math.min(...devices.map(([, count]) => count))
      : amount / (first.role.requests[name] || amount);
  const count = Math.min(MOST_PLACEHOLDERS, Math.ceil(guess));
  const requests = Object.fromEntries(rest.map(([key, total]) => [key, Math.ceil(total / count)]));
  const tolerations = [...(first.role.nodeRules.tolerations ?? []), ...devices.map(([key]) => ({ key }))];
  const role = makeRole({ requests: { ...requests, pods: 1 }, perpetual: false, nodeRules: { tolerations } });
  return { ...spec, pods: [...spec.pods, ...new Array<Pod>(count).fill(placeholder(namespace, {}, role))] };
}
