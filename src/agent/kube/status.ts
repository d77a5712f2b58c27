import type { StatusUpdate } from "../../hub/dispatch/life.ts";
import { MOST } from "../../hub/limits.ts";
import { type Description, outcomeByConditions, outcomeByPhase } from "../../kube/kinds/kind.ts";
import { valueAt } from "../../kube/kinds/paths.ts";
import { ENDED } from "../../kube/kinds/suspension.ts";
import type { Kinds, KnownKind } from "../../kube/kinds/table.ts";
import { describeSafely } from "../../kube/workloads/owners.ts";
import { WITHDRAWN, type Workload } from "./workload.ts";
import type { Held } from "./workloads.ts";

/** Where controllers count their ready pods, and the words by which they say that a workload runs. */
const READY = /^(ready|readyReplicas)$/;
const RUNNING = /^(running|ready)$/i;
const STATE = /^(phase|state|jobDeploymentStatus)$/;

/** What the hub is to hear of a workload. */
export function statusUpdateFor({ place, workload }: Held, kinds: Kinds): StatusUpdate {
  const { metadata, status = {} } = workload;
  if (metadata.annotations?.[WITHDRAWN]) return { state: "withdrawn" };
  const kind = kindAt(place, kinds);
  const outcome = kind ? describeSafely(kinds, kind, workload).outcome : outcomeByConvention(workload);
  const suspended = kind?.suspension && valueAt(workload, kind.suspension.field) === true;
  const failed = (why: string | undefined): StatusUpdate => ({
    state: "failed",
    message: why?.slice(0, MOST.messageCharacters),
  });

  // Berth ends most kinds by suspending them, and they then reach no verdict of their own.
  const ended = metadata.annotations?.[ENDED];
  if (outcome === "Succeeded") return { state: "succeeded" };
  if (ended && (suspended || outcome)) return failed(ended);
  if (outcome === "Failed") return failed(causeIn(status));
  if (metadata.deletionTimestamp) return { state: "cancelled", message: "It was deleted in its cluster." };
  if (outcome) return { state: "cancelled", message: "It was stopped in its cluster." };
  // An AppWrapper's phase is Running as soon as its parts exist.
  const unready = status.conditions?.some((some) => some.type === "PodsReady" && some.status === "False");
  return { state: !suspended && !unready && runs(status) ? "running" : "queued" };
}

export function kindAt({ kind }: Held["place"], kinds: Kinds): KnownKind | undefined {
  return kinds.withId(kind.replace(/\/(?=[^/]*$)/, " "));
}

/** For a pod, or a kind that Berth does not read. */
function outcomeByConvention(workload: Workload): Description["outcome"] {
  return (
    outcomeByConditions(workload, ["Complete", "Completed", "Succeeded"], ["Failed"]) ??
    outcomeByPhase(workload.status?.phase, ["Succeeded"], ["Failed"])
  );
}

function causeIn({ conditions = [], message }: NonNullable<Workload["status"]>): string | undefined {
  return (
    conditions.find(({ type, status }) => status === "True" && type.startsWith("Fail"))?.message ?? message
  );
}

/** The table of kinds says when a workload has made pods, which may still be waiting. So this goes by convention. */
function runs(status: unknown): boolean {
  if (typeof status !== "object" || status === null) return false;
  if (valueAt(status, ["type"]) === "Running") return valueAt(status, ["status"]) === "True";
  return Object.entries(status).some(
    ([key, value]) =>
      (READY.test(key) && value > 0) ||
      (STATE.test(key) && typeof value === "string" && RUNNING.test(value)) ||
      runs(value),
  );
}
