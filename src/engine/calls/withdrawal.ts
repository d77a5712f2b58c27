import { hasStarted } from "../group/dependants.ts";
import type { Group } from "../group/group.ts";
import type { Uses } from "../state/state.ts";

/** Why a group's workload could not be taken to another cluster as if it had never been here, if it could not. */
export function whyItStays({ dependants }: Uses<"dependants">, group: Group, by: string): string | undefined {
  const { attempt, facts, parts, request } = group;
  if (attempt || facts.attempt > 1 || facts.nodes?.length || hasStarted(group)) return "It has started.";
  // The answer to an earlier call may have been lost.
  if (facts.suspendedBy === by) return undefined;
  if (facts.suspendedBy !== undefined) return `It was suspended by ${facts.suspendedBy}.`;
  if (parts.length !== 1 || !parts[0]!.owns) return "It is not the whole of one workload.";
  if (facts.after?.length) return "It depends on other runs.";
  if (dependants.isAwaited(group)) return "Other runs depend on it.";
  return request.gate && `It does not wait for room. ${request.gate.message}`;
}
