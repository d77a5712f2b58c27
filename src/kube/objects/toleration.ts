import type { V1Toleration } from "@kubernetes/client-node";
import type { Taint, Toleration } from "../../core/model/taints.ts";

/** An operator that Berth does not know tolerates nothing, so the pod is never placed wrongly. */
export function toleration({ key, operator, value = "", effect }: V1Toleration): Toleration[] {
  const base = { key: key || undefined, effect: (effect || undefined) as Taint["effect"] | undefined };
  if (operator === "Exists") return [base];
  if (operator === "Gt" || operator === "Lt") return [{ ...base, value, operator }];
  return !operator || operator === "Equal" ? [{ ...base, value }] : [];
}
